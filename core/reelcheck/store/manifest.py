"""The manifest, which lists for each call of a run the stored answer that its results use.

A run may have millions of calls, so the rows travel as Arrow columns. Keys are the only column
whose values do not repeat, and are best read in batches.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from reelcheck import digests
from reelcheck.errors import IntegrityError
from reelcheck.store import layout, parquet
from reelcheck.store.documents import read_sealed

Rows = TypeVar("Rows", pa.Table, pa.RecordBatch)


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


SCHEMA = pa.schema((name, pa.string()) for name in Entry.__slots__)


def rows_of(entries: Sequence[Entry]) -> pa.Table:
    return pa.table({name: [getattr(e, name) for e in entries] for name in SCHEMA.names}, SCHEMA)


def entries_in(rows: pa.Table) -> Iterator[Entry]:
    for batch in rows.select(SCHEMA.names).to_batches(parquet.BATCH_ROWS):
        yield from map(Entry, *batch.to_pydict().values())


@dataclass(frozen=True)
class Manifest:
    """A manifest as it is stored, which takes about 40 bytes for each call."""

    content: bytes = field(repr=False)
    uri: str = ""

    @classmethod
    def of(cls, parts: Iterable[pa.Table | pa.RecordBatch]) -> "Manifest":
        """The manifest with these rows. Its bytes do not depend on how the rows were divided."""
        return cls(parquet.parts_to_bytes(SCHEMA, _in_even_parts(parts)))

    @classmethod
    def read(cls, run: layout.Run, digest: str) -> "Manifest":
        results = run.results(digest)
        content = read_sealed(results, layout.MANIFEST, digest)
        return cls(content, f"{results.uri}/{layout.MANIFEST}")

    def columns(self, *names: str) -> pa.Table:
        """These columns of every row, each dictionary-encoded and in one chunk."""
        table = _with_columns(parquet.from_bytes(self.content, self.uri, names, names), names)
        return pa.table({name: table[name].dictionary_encode().combine_chunks() for name in names})

    def batches(self, *names: str) -> Iterator[pa.RecordBatch]:
        """These columns, or else all, as plain strings and a few megabytes at a time."""
        names = names or tuple(SCHEMA.names)
        for batch in parquet.batches_in(self.content, self.uri, names):
            yield _with_columns(batch, names)

    def entries(self) -> Iterator[Entry]:
        return (entry for rows in self.batches() for entry in entries_in(pa.table(rows)))

    def failed(self) -> pa.Table:
        """The rows of the calls that failed."""
        has_any = any(rows["failure"].null_count < len(rows) for rows in self.batches("failure"))
        batches = self.batches() if has_any else ()
        return pa.Table.from_batches((b.filter(b["failure"].is_valid()) for b in batches), SCHEMA)

    def objects(self) -> list[str]:
        """The names of the objects that it picked."""
        return list(self.columns("object")["object"].chunk(0).dictionary.to_pylist())

    def picks(self) -> Iterator[list[tuple[str, str]]]:
        """Each key that has an object, with that object. They come sorted, a part at a time."""
        parts = (rows.drop_null()["key"] for rows in self.batches("key", "object"))
        keys = pa.chunked_array(list(parts), pa.string()).cast(pa.large_string()).combine_chunks()
        objects, order = self.columns("object")["object"].drop_null(), pc.sort_indices(keys)
        last = None
        for start in range(0, len(order), parquet.BATCH_ROWS):
            rows = order[start : start + parquet.BATCH_ROWS]
            picks = dict(
                zip(keys.take(rows).to_pylist(), objects.take(rows).to_pylist(), strict=True)
            )
            yield [pick for pick in picks.items() if pick[0] != last]
            last = next(reversed(picks))

    def seal(self, run: layout.Run) -> str:
        """Store the manifest, and return its digest, which names the results folder.

        A stored manifest with the same rows is kept even if another pyarrow wrote it, because its
        folder holds the decision. If several are the same, that of the newest report is taken.
        """
        digest, finished = digests.short(digests.of_bytes(self.content)), None
        with suppress(IntegrityError):
            finished = run.finished_manifest()
        for name in sorted(run.manifests(), key=lambda name: (name != finished, name != digest)):
            with suppress(IntegrityError):
                if self._has_the_rows_of(Manifest.read(run, name)):
                    return name
        run.results(digest).put(layout.MANIFEST, self.content)
        return digest

    def _has_the_rows_of(self, stored: "Manifest") -> bool:
        return parquet.same_rows(stored.content, self.content, stored.uri)


def _with_columns(rows: Rows, names: Sequence[str]) -> Rows:
    for name in set(names).difference(rows.column_names):  # release 0.1 wrote no `fault`
        rows = rows.append_column(name, pa.nulls(len(rows), pa.string()))
    return rows.select(list(names))


def _in_even_parts(parts: Iterable[pa.Table | pa.RecordBatch]) -> Iterator[pa.Table]:
    held = SCHEMA.empty_table()
    for part in parts:
        held = pa.concat_tables([held, pa.table(part).select(SCHEMA.names).cast(SCHEMA)])
        while len(held) > parquet.BATCH_ROWS:
            yield held[: parquet.BATCH_ROWS].combine_chunks()
            held = held[parquet.BATCH_ROWS :]
    yield held.combine_chunks()
