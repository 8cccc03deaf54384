"""Replies: one immutable JSON object each, named by its call's key and its own checksum."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from pydantic import Field

from reelcheck import digests
from reelcheck.errors import IntegrityError
from reelcheck.providers.types import Reply
from reelcheck.schema import Document
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_document
from reelcheck.store.reading import read_ahead


class StoredReply(Document):
    """The question's id is that of the run that first asked."""

    key: str
    role: str
    slot: str
    question_id: str
    provider: str
    model: str
    prompt: str
    options: tuple[str, ...]
    """In the order that the model saw."""
    media_checksum: str
    frame_indices: tuple[int, ...] = ()
    timestamps: tuple[float, ...] = ()
    reservation: str | None = None
    cost_usd: float | None = Field(default=None, alias="costUSD")
    latency_seconds: float
    created_at: datetime
    reply: Reply


def write_reply(store: Store, stored: StoredReply) -> str:
    content = stored.to_bytes()
    name = f"{stored.key}/{digests.short(digests.of_bytes(content))}.json"
    store.create(name, content)
    return name


def key_of(name: str) -> str:
    return name.partition("/")[0]


def read_replies(
    store: Store, names: Iterable[str]
) -> Iterator[tuple[str, StoredReply | IntegrityError]]:
    def read(name: str) -> StoredReply:
        checksum = name.partition("/")[2].removesuffix(".json")
        stored = read_document(store, name, StoredReply, checksum)
        if stored.key != key_of(name):
            raise IntegrityError(f"{store.uri}/{name} answers another call")
        return stored

    return read_ahead(names, read)


def read_sealed_replies(store: Store, names: Iterable[str]) -> Iterator[tuple[str, StoredReply]]:
    for name, stored in read_replies(store, names):
        if isinstance(stored, IntegrityError):
            raise stored
        yield name, stored
