"""Replies: models' text answers, each an immutable JSON object named by key and checksum."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from pydantic import Field

from reelcheck import digests
from reelcheck.base import Document, added_field
from reelcheck.errors import IntegrityError, StoreError
from reelcheck.providers.types import Reply
from reelcheck.store.backends import Store, keys_like
from reelcheck.store.documents import read_document
from reelcheck.store.reading import read_ahead
from reelcheck.store.spend import Metered

_WAITS_SECONDS = (1, 2, 4, 8, 15, *[30] * 19)  # ten minutes


class StoredRequest(Document):
    """What a model was asked. The question id is that of the run that first asked."""

    key: str
    role: str
    slot: str
    question_id: str
    provider: str
    model: str
    server: str | None = None
    """The base URL that answered. None for an open model."""
    output_cap: int | None = added_field(None)
    """The most tokens that the reply could have. None if no text was asked for."""
    prompt: str
    options: tuple[str, ...]
    """The options in the order that the model saw them."""
    media_checksum: str
    frame_indices: tuple[int, ...] = ()
    timestamps: tuple[float, ...] = ()
    reservation: str | None = None
    worst_case_usd: float | None = Field(default=None, alias="worstCaseUSD")


class StoredReply(StoredRequest):
    """A reply with its request and cost."""

    cost_usd: float | None = Field(default=None, alias="costUSD")
    latency_seconds: float
    created_at: datetime
    reply: Reply

    @property
    def metered(self) -> Metered | None:
        """The tokens that the reply was charged for, if the server counted them."""
        if self.reply.usage is None:
            return None
        return Metered(
            role=self.role,
            provider=self.provider,
            model=self.model,
            day=self.created_at.date(),
            usage=self.reply.usage,
            price_factor=self.reply.price_factor,
            tier=self.reply.tier,
        )


def write_reply(store: Store, stored: StoredReply) -> str:
    """Store the reply, and return its name. It is paid for, so a failing store is retried for ten
    minutes."""
    content = stored.to_bytes()
    name = f"{stored.key}/{digests.short(digests.of_bytes(content))}.json"
    for seconds in _WAITS_SECONDS:
        with suppress(StoreError):
            store.create(name, content)
            return name
        time.sleep(seconds)
    store.create(name, content)
    return name


def names_in(store: Store) -> list[str]:
    """Return the names of the replies in a store, or in the folder of one key."""
    return keys_like(store, r"([^/]+/)?[0-9a-f]{16}\.json")


def key_of(name: str) -> str:
    """Return the key of the call that a reply's name belongs to."""
    return name.partition("/")[0]


def read_replies(
    store: Store, names: Iterable[str]
) -> Iterator[tuple[str, StoredReply | IntegrityError]]:
    """Yield each name with its reply, or with its damage."""
    return read_ahead(names, lambda name: read_reply(store, name))


def read_reply(store: Store, name: str) -> StoredReply:
    checksum = name.partition("/")[2].removesuffix(".json")
    stored = read_document(store, name, StoredReply, checksum)
    if stored.key != key_of(name):
        raise IntegrityError(f"{store.uri}/{name} answers another call", f"{store.uri}/{name}")
    return stored


def read_sealed_replies(store: Store, names: Iterable[str]) -> Iterator[tuple[str, StoredReply]]:
    """Yield each name with its reply, and raise at the first that is damaged."""
    for name, stored in read_replies(store, names):
        if isinstance(stored, IntegrityError):
            raise stored
        yield name, stored
