"""Records: local models' probabilities or texts, in immutable Parquet objects named by checksum."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa

from reelcheck import digests
from reelcheck.errors import IntegrityError
from reelcheck.store import parquet
from reelcheck.store.backends import Store, keys_like
from reelcheck.store.reading import read_ahead

# Below this share on the option letters, a model was not really choosing among them.
LOW_LETTER_MASS = 0.5


class Record(NamedTuple):
    """The result of one call. Its question id, model name and view are those of the run that made
    it. A generated reply has the last five fields, and no probabilities or letter mass."""

    key: str
    question_id: str
    model: str
    view: str
    options: Sequence[str]
    probabilities: Sequence[float] | None
    letter_mass: float | None
    frame_indices: Sequence[int]
    timestamps: Sequence[float]
    media_checksum: str
    model_source: str
    model_revision: str
    processor_revision: str
    precision: str
    frame_size: int | None
    prompt_checksum: str
    route: str
    parser_status: str
    warnings: Sequence[str]
    device: str
    software: str
    latency_seconds: float
    created_at: datetime
    cue: str | None = None  # None where the scorer did not say, as in release 0.1
    thinking: str | None = None  # with its tags; followed by `text`, it is all that was written
    text: str | None = None
    truncated: bool | None = None
    prompt_tokens: int | None = None
    output_tokens: int | None = None


class StoredKey(NamedTuple):
    """What is needed of a record to choose it for a call."""

    key: str
    created_at: int
    truncated: bool = False
    output_tokens: int | None = None


_TYPES = {
    "options": pa.list_(pa.string()),
    "probabilities": pa.list_(pa.float64()),
    "letter_mass": pa.float64(),
    "frame_indices": pa.list_(pa.int64()),
    "timestamps": pa.list_(pa.float64()),
    "frame_size": pa.int64(),
    "warnings": pa.list_(pa.string()),
    "truncated": pa.bool_(),
    "prompt_tokens": pa.int64(),
    "output_tokens": pa.int64(),
    "latency_seconds": pa.float64(),
    "created_at": pa.timestamp("us", "UTC"),
}
_SCHEMA = pa.schema((field, _TYPES.get(field, pa.string())) for field in Record._fields)


def with_cap(key: str, output_cap: int) -> str:
    """Return a generated reply's key. The cap stays legible, as a reply can serve other caps."""
    return f"{key}-{output_cap}"


def split_cap(key: str) -> tuple[str, int | None]:
    """Return a key without its output cap, and the cap if it has one."""
    call, _, cap = key.partition("-")
    return call, int(cap) if cap else None


def folder_of(model_key: str, clip_key: str) -> str:
    """Return the folder that holds one model's records on one clip."""
    return f"{digests.short(model_key)}/{digests.short(clip_key)}"


def folder_with(name: str) -> str:
    """Return the folder that holds this object."""
    return name.rpartition("/")[0]


def objects_in(store: Store, folder: str) -> list[str]:
    """Return the keys of the batches in a model's folder, or in that of a model on one clip."""
    keys = keys_like(store.at(folder), r"([0-9a-f]+/)?[0-9a-f]{64}\.parquet")
    return [f"{folder}/{key}" for key in keys]


def write_batch(store: Store, folder: str, records: Sequence[Record]) -> str:
    """Store the records as one object, and return its key."""
    content = parquet.to_bytes(pa.table(list(zip(*records, strict=True)), schema=_SCHEMA))
    key = f"{folder}/{digests.of_bytes(content)}.parquet"
    store.create(key, content)
    return key


def read_batches(
    store: Store, keys: Iterable[str], columns: Sequence[str]
) -> Iterator[tuple[str, list[dict[str, Any]] | IntegrityError]]:
    """Yield each object's key with these columns of its records, or with its damage."""
    return read_ahead(keys, lambda key: list(read_batch(store, key, columns).to_pylist()))


def read_keys(
    store: Store, objects: Iterable[str]
) -> Iterator[tuple[str, list[StoredKey] | IntegrityError]]:
    """Yield each object's key with its records' keys, or with its damage."""
    return read_ahead(objects, lambda name: keys_in(store, name))


def keys_in(store: Store, name: str) -> list[StoredKey]:
    """Return the keys of one object's records."""
    keys, times, *others = read_batch(store, name, StoredKey._fields).columns
    columns = [keys, times.cast(pa.int64()), *others]  # release 0.1 wrote no others
    return list(map(StoredKey, *(column.to_pylist() for column in columns)))


def read_batch(store: Store, key: str, columns: Sequence[str]) -> pa.Table:
    """Return these columns of one object, which is checked against the checksum in its name."""
    return parquet.read(store, key, PurePosixPath(key).stem, columns)
