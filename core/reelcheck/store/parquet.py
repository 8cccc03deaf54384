"""Parquet objects that carry a format version."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest

import pyarrow as pa
import pyarrow.parquet as pq

from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_sealed

_VERSION_KEY = b"reelcheck.formatVersion"
_VERSION = b"1"
# A table of any length is written and read this many rows at a time, which take a few megabytes.
BATCH_ROWS = 2**15


def to_bytes(table: pa.Table) -> bytes:
    return parts_to_bytes(table.schema, [table])


def parts_to_bytes(schema: pa.Schema, parts: Iterable[pa.Table]) -> bytes:
    """Return one object with the rows of all the parts, of which only one is held at a time."""
    sink = io.BytesIO()  # unlike Arrow's stream, it hands over its bytes without a copy
    marked = schema.with_metadata({_VERSION_KEY: _VERSION})
    with pq.ParquetWriter(sink, marked, compression="zstd") as writer:
        for part in parts:
            writer.write_table(part)
    return sink.getvalue()


def from_bytes(
    content: bytes, uri: str, columns: Sequence[str] | None = None, encoded: Sequence[str] = ()
) -> pa.Table:
    """Return these columns, or all. Those that `encoded` names come dictionary-encoded."""
    with _opened(content, uri, encoded) as file:
        return file.read(columns=columns, use_threads=False)


def batches_in(
    content: bytes, uri: str, columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """Yield these columns, or all, in batches of `BATCH_ROWS` rows."""
    with _opened(content, uri) as file:
        yield from file.iter_batches(BATCH_ROWS, columns=columns, use_threads=False)


def read(
    store: Store, key: str, checksum: str | None = None, columns: Sequence[str] | None = None
) -> pa.Table:
    """Return a stored table that must exist, and that must match `checksum` if one is given."""
    return from_bytes(read_sealed(store, key, checksum), f"{store.uri}/{key}", columns)


def same_rows(stored: bytes, fresh: bytes, uri: str) -> bool:
    """Return whether two Parquet objects hold the same rows, in the same order.

    Their bytes depend on the version of pyarrow that wrote them. A column of nulls counts as
    absent, so that an optional column can be added.
    """
    if stored == fresh:
        return True
    pairs = zip_longest(batches_in(stored, uri), batches_in(fresh, uri))
    return all(_filled_columns(one) == _filled_columns(other) for one, other in pairs)


def _filled_columns(rows: pa.RecordBatch | None) -> dict[str, pa.Array]:
    if rows is None:
        return {}
    return {name: rows[name] for name in rows.column_names if rows[name].null_count < len(rows)}


@contextmanager
def _opened(content: bytes, uri: str, encoded: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        schema = file.schema_arrow
        version = (schema.metadata or {}).get(_VERSION_KEY, b"")
        if version.isdigit() and int(version) > int(_VERSION):
            raise NewerFormatError(f"{uri} was written by a newer Reelcheck; upgrade")
        if version != _VERSION:
            raise IntegrityError(f"{uri} is not in a format that this Reelcheck knows", uri)
        if encoded := [name for name in encoded if name in schema.names]:
            file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=encoded)
        yield file
    except (pa.ArrowException, OSError) as error:
        raise IntegrityError(f"{uri} is damaged: {error}", uri) from error
