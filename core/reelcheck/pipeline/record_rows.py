"""The calls that local models answered, read from their records without a Python object each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.errors import IntegrityError
from reelcheck.parallel import ParallelMap, map_here
from reelcheck.pipeline.stored_answers import groups_by_object, parsed_text
from reelcheck.providers.types import Ending, Reply, Usage
from reelcheck.runs.answers import NO_ANSWERS, Row, end_of, from_rows, letters_at, with_schema
from reelcheck.runs.columns import filtered, highest, places_in, taken
from reelcheck.runs.plan import Plan
from reelcheck.stats.aurc import Ints
from reelcheck.store.backends import Store
from reelcheck.store.manifest import Manifest
from reelcheck.store.reading import read_ahead
from reelcheck.store.records import read_batch

# Fewer objects are read in a few seconds, which is what it takes to start tasks on a cluster.
FEWEST_OBJECTS_FOR_TASKS = 4000

_COPIED = ("letter_mass", "route", "device", "warnings", "cue")
_GENERATED = ("options", "thinking", "text", "truncated", "prompt_tokens", "output_tokens")


class _Group(NamedTuple):
    """Some objects, and the calls that the manifest says they answer."""

    objects: list[str]
    places: Ints  # of each call's object in `objects`
    keys: pa.Array


def record_rows(
    store: Store,
    plan: Plan,
    manifest: Manifest,
    objects: pa.DictionaryArray,
    rows: Ints,
    parallel_map: ParallelMap,
) -> tuple[Ints, pa.Table]:
    """Read the answers to these rows of the manifest, whose column of `objects` is given.

    Return the rows in the order of their objects, and their answers in that order. Each object is
    read once. One that is damaged, or lacks a call's key, raises `IntegrityError`.
    """
    if not len(rows):
        return rows, NO_ANSWERS
    parts = groups_by_object(objects, rows)
    groups = list(_with_keys(manifest, objects, parts))
    is_large = sum(len(group.objects) for group in groups) >= FEWEST_OBJECTS_FOR_TASKS
    found = (parallel_map if is_large else map_here)(partial(_read_group, store), plan, groups)
    return np.concatenate(parts), pa.concat_tables(list(found))


def _with_keys(
    manifest: Manifest, objects: pa.DictionaryArray, parts: Sequence[Ints]
) -> Iterator[_Group]:
    group_of = np.full(len(objects), -1, np.int32)
    for number, rows in enumerate(parts):
        group_of[rows] = number
    pieces = defaultdict(list)
    for batch in manifest.batches("key"):
        own, group_of = np.split(group_of, [len(batch)])
        for number in np.unique(own[own >= 0]).tolist():
            pieces[number].append(batch["key"].filter(own == number))
    for number, rows in enumerate(parts):
        keys = pa.concat_arrays(pieces.pop(number)).take(np.argsort(np.argsort(rows)))
        used, places = np.unique(objects.indices.take(rows), return_inverse=True)
        yield _Group(objects.dictionary.take(used).to_pylist(), places.astype(np.int16), keys)


def _read_group(store: Store, plan: Plan, group: _Group) -> pa.Table:
    columns = ["key", "probabilities", "latency_seconds", *_COPIED]
    columns += _GENERATED if plan.generating else ()
    tables = []
    for _, table in read_ahead(group.objects, lambda name: read_batch(store, name, columns)):
        if isinstance(table, IntegrityError):
            raise table
        tables.append(table)
    # Older records lack some columns.
    records = pa.concat_tables(tables, promote_options="default").combine_chunks()
    owners = np.repeat(np.arange(len(tables)), list(map(len, tables)))
    # Of two records of one call in an object, the later one counts.
    held = _addresses(owners, records["key"].chunk(0))[::-1]
    places = places_in(_addresses(group.places, group.keys), held)
    if (places < 0).any():
        lost = int(places.argmin())
        uri = f"{store.uri}/{group.objects[group.places[lost]]}"
        raise IntegrityError(f"{uri} has no record {group.keys[lost]}", uri)
    return _answers(taken(records, len(records) - 1 - places), plan)


def _addresses(objects: Ints, keys: pa.Array) -> pa.Array:
    """Name each call within its object. The manifest may have picked a reply of another cap."""
    uncapped = pc.list_element(pc.split_pattern(keys, "-", max_splits=1), 0)
    return pc.binary_join_element_wise(pa.array(objects).cast(pa.string()), uncapped, " ")


def _answers(records: pa.Table, plan: Plan) -> pa.Table:
    is_scored = np.asarray(records["probabilities"].is_valid())
    scored = filtered(records, is_scored)
    probabilities = scored["probabilities"].combine_chunks()
    chosen = highest(probabilities)[0]
    answers = with_schema(
        scored.select([name for name in _COPIED if name in records.column_names]),
        letter=letters_at(chosen),
        outcome=pc.if_else(chosen < 0, "unparseable", "answered"),
        probabilities=pc.if_else(chosen < 0, None, probabilities),
        seconds=scored["latency_seconds"],
    )
    if is_scored.all():
        return answers
    written = from_rows(_generated(row, plan) for row in filtered(records, ~is_scored).to_pylist())
    back = np.argsort(np.argsort(~is_scored, kind="stable"))
    return taken(pa.concat_tables([answers, written]), back)


def _generated(record: Row, plan: Plan) -> Row:
    usage = Usage(input=record["prompt_tokens"], output=record["output_tokens"])
    ending: Ending = "truncated" if record["truncated"] else "complete"
    reply = Reply(text=record["text"], ending=ending, model_version=None, usage=usage, raw=None)
    written = {"text": reply.text, "thinking": end_of(record["thinking"]), "usage": dict(usage)}
    copied = {name: record.get(name) for name in _COPIED} | {"seconds": record["latency_seconds"]}
    return parsed_text(reply, record["options"], plan) | written | copied
