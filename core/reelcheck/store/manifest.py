"""The manifest: for each call of a run, the one record that stands for it, or why none does."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from reelcheck import digests
from reelcheck.store import layout, parquet
from reelcheck.store.documents import read_sealed


@dataclass(frozen=True, slots=True)
class Entry:
    question_id: str
    model: str
    view: str
    key: str
    object: str | None
    failure: str | None


def entries_to_bytes(entries: Sequence[Entry]) -> bytes:
    columns = {f: pa.array([getattr(e, f) for e in entries], pa.string()) for f in Entry.__slots__}
    return parquet.to_bytes(pa.table(columns))


def seal_manifest(run: layout.Run, entries: Sequence[Entry]) -> str:
    """Store the manifest in a results folder named by its digest, and return that."""
    content = entries_to_bytes(entries)
    digest = digests.short(digests.of_bytes(content))
    if run.results(digest).get(layout.MANIFEST) != content:
        run.results(digest).put(layout.MANIFEST, content)
    return digest


def read_manifest(run: layout.Run, digest: str) -> list[Entry]:
    results = run.results(digest)
    content = read_sealed(results, layout.MANIFEST, digest)
    rows = parquet.from_bytes(content, f"{results.uri}/{layout.MANIFEST}").to_pylist()
    return [Entry(**row) for row in rows]
