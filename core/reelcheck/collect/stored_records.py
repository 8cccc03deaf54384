"""Finding out which keys the stored objects of records hold."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reelcheck.calls.answers import holds_under
from reelcheck.collect.keys import Keys, from_text
from reelcheck.errors import InputError, IntegrityError
from reelcheck.parallel import ParallelMap, map_here
from reelcheck.planning.prepare import PreparedRun
from reelcheck.runs.history import finished_runs
from reelcheck.store import records
from reelcheck.store.backends import Store
from reelcheck.store.layout import Namespace
from reelcheck.store.manifest import Manifest

# A few seconds of reading, which is worth starting a task for.
_OBJECTS_FOR_A_TASK = 512


class Holdings(NamedTuple):
    """Some objects, and the keys that they serve. Where a key comes twice, the first counts."""

    names: Sequence[str]
    keys: Keys
    holders: NDArray[np.int32]  # for each key, its object's place in `names`
    damaged: Sequence[str] = ()


def open_objects(
    store: Store, names: Iterable[str], caps: Collection[int], parallel_map: ParallelMap = map_here
) -> Iterator[Holdings]:
    """Read the keys that these objects serve under these output caps, the oldest record first.

    Records with one key are in one folder, so each folder is left to one task.
    """
    shares: list[list[str]] = [[]]
    for _, in_folder in groupby(sorted(names), key=records.folder_with):
        if len(shares[-1]) >= _OBJECTS_FOR_A_TASK:
            shares.append([])
        shares[-1] += in_folder
    return (parallel_map if len(shares) > 1 else map_here)(_read_keys, (store, caps), shares)


def earlier_picks(
    prepared: PreparedRun, namespace: Namespace, listed: Collection[str]
) -> Iterator[Holdings]:
    """What this run's manifest, or else the last of its series, took from the listed objects."""
    with suppress(IntegrityError, InputError):  # the oldest records are then taken
        manifest = _earlier_manifest(prepared, namespace)
        for rows in manifest.batches("key", "object") if manifest else ():
            objects = (picked := rows.drop_null())["object"].dictionary_encode()
            names, holders = objects.dictionary.to_pylist(), objects.indices.to_numpy()
            kept = np.array([name in listed for name in names], bool)[holders]
            keys = picked["key"].to_numpy(zero_copy_only=False)[kept]
            yield Holdings(names, from_text(keys.tolist()), holders[kept])


def _earlier_manifest(prepared: PreparedRun, namespace: Namespace) -> Manifest | None:
    run = namespace.history(prepared.plan.name).run(prepared.digest)
    if digest := run.finished_manifest():
        return Manifest.read(run, digest)
    for last in finished_runs(namespace.history(prepared.series))[:1]:
        return Manifest.read(namespace.find_run(last.reference), last.manifest)
    return None


def _read_keys(shared: tuple[Store, Collection[int]], names: Sequence[str]) -> Holdings:
    (store, caps), damaged = shared, []
    keys, ages, holders = [from_text([])], [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    for place, (name, found) in enumerate(records.read_keys(store, names)):
        if isinstance(found, IntegrityError):
            damaged.append(name)
            continue
        served = [(key, record.created_at) for record in found for key in _served_by(record, caps)]
        keys.append(from_text([key for key, _ in served]))
        ages.append(np.array([age for _, age in served], np.int64))
        holders.append(np.full(len(served), place, np.int32))
    order = np.argsort(np.concatenate(ages), kind="stable")  # so a tie goes to the first name
    return Holdings(names, np.concatenate(keys)[order], np.concatenate(holders)[order], damaged)


def _served_by(record: records.StoredKey, caps: Collection[int]) -> list[str]:
    """A generated reply serves each output cap under which it would have ended the same."""
    call, asked_with = records.split_cap(record.key)
    if asked_with is None:
        return [call]
    return [
        records.with_cap(call, cap)
        for cap in caps
        if holds_under(cap, asked_with, truncated=record.truncated, tokens=record.output_tokens)
    ]
