"""Parquet objects that carry a format version."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_sealed

_VERSION_KEY = b"reelcheck.formatVersion"
_VERSION = b"1"


def to_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(
        table.replace_schema_metadata({_VERSION_KEY: _VERSION}), sink, compression="zstd"
    )
    return bytes(sink.getvalue())


def from_bytes(content: bytes, uri: str, columns: Sequence[str] | None = None) -> pa.Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        version = (file.schema_arrow.metadata or {}).get(_VERSION_KEY, b"")
        if version.isdigit() and int(version) > int(_VERSION):
            raise NewerFormatError(f"{uri} was written by a newer Reelcheck; upgrade")
        if version != _VERSION:
            raise IntegrityError(f"{uri} is not in a format that this Reelcheck knows", uri)
        return file.read(columns=columns, use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise IntegrityError(f"{uri} is damaged: {error}", uri) from error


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
    one, other = (from_bytes(content, uri) for content in (stored, fresh))
    return _filled_columns(one) == _filled_columns(other)


def _filled_columns(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return {name: table[name] for name in table.column_names if table[name].null_count < len(table)}
