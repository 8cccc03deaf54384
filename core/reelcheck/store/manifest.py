"""The manifest, which lists for each call of a run the stored answer that its results use."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from reelcheck import digests
from reelcheck.errors import IntegrityError
from reelcheck.store import layout, parquet
from reelcheck.store.documents import read_sealed


@dataclass(frozen=True, slots=True)
class Entry:
    """One call, with the object that holds its answer or else the reason why it failed."""

    question_id: str
    model: str
    view: str
    key: str
    object: str | None
    failure: str | None
    fault: str | None = None  # "video" if the call failed because its video could not be read


def entries_to_bytes(entries: Sequence[Entry]) -> bytes:
    columns = {f: pa.array([getattr(e, f) for e in entries], pa.string()) for f in Entry.__slots__}
    return parquet.to_bytes(pa.table(columns))


def seal_manifest(run: layout.Run, entries: Sequence[Entry]) -> str:
    """Store the manifest, and return its digest, which names the results folder.

    A stored manifest with the same rows is kept even if another pyarrow wrote it, because its
    folder holds the decision. If several are the same, that of the newest report is taken.
    """
    content = entries_to_bytes(entries)
    digest = digests.short(digests.of_bytes(content))
    finished = None
    with suppress(IntegrityError):
        finished = run.finished_manifest()
    for candidate in sorted(run.manifests(), key=lambda name: (name != finished, name != digest)):
        results = run.results(candidate)
        with suppress(IntegrityError):
            stored = read_sealed(results, layout.MANIFEST, candidate)
            if parquet.same_rows(stored, content, f"{results.uri}/{layout.MANIFEST}"):
                return candidate
    run.results(digest).put(layout.MANIFEST, content)
    return digest


def read_manifest(run: layout.Run, digest: str) -> list[Entry]:
    return list(map(Entry, *_columns(run, digest, Entry.__slots__)))


def read_picks(run: layout.Run, digest: str) -> dict[str, str]:
    """Return the object that the manifest picked for each key. Failed calls are left out."""
    pairs = zip(*_columns(run, digest, ("key", "object")), strict=True)
    return {key: name for key, name in pairs if name}


def _columns(run: layout.Run, digest: str, names: Sequence[str]) -> list[Any]:
    table = parquet.read(run.results(digest), layout.MANIFEST, digest, list(names))
    # Going through numpy is many times faster, and equal strings then share their memory.
    # The first release wrote no `fault`.
    return [table[name].to_numpy().tolist() for name in names if name in table.column_names]
