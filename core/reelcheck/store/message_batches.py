"""What the store knows of the batches that a name's runs have sent to Claude.

A batch has three objects, which are written in this order. Its intent comes before any money
is reserved. Its receipt has the vendor's id for it. Its settlement comes after its replies and
their costs are stored, and takes the place of the other two. A batch that the latest attempt could
not find or read is also marked as a loss, which lets `repair` give it up.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, TypeVar

from reelcheck.base import Schema
from reelcheck.errors import IntegrityError
from reelcheck.providers.tariffs import Tariff
from reelcheck.providers.types import Fault
from reelcheck.store.backends import keys_like
from reelcheck.store.checked import explained
from reelcheck.store.documents import Checksummed, find_document
from reelcheck.store.layout import RunHistory
from reelcheck.store.replies import StoredRequest

INTENT, RECEIPT, SETTLEMENT, LOSS = "intent", "receipt", "settlement", "loss"

D = TypeVar("D", bound=Checksummed)


class Intent(Checksummed):
    """All that is needed to find a batch and store its replies, whatever becomes of its spec."""

    id: str
    written_at: datetime
    sent_by: datetime
    """When its sender gives up, if the vendor has not answered."""
    after: datetime | None
    """When the workspace's newest batch before this one was created, by the vendor's clock."""
    server: str
    """The server that the spec named."""
    api_key_env: str | None
    account: str
    """A digest of the id, the server that was called and the key."""
    tariff: Tariff | None
    requests: list[StoredRequest]
    """The reservation of each is its custom id, which no other batch has."""

    @property
    def by_custom_id(self) -> dict[str, StoredRequest]:
        return {request.reservation or "": request for request in self.requests}


class Receipt(Checksummed):
    vendor_id: str


class Miss(Schema):
    """Why a request in a batch got no answer."""

    fault: Fault
    problem: str


class Settlement(Checksummed):
    settled_at: datetime
    misses: dict[str, Miss]
    """By the call's key. They limit how often a call is sent, over all the attempts of a run."""


class Listing(NamedTuple):
    """Our ids for a name's batches, from one listing of the store."""

    unsettled: list[str]
    with_settlement: list[str]


class BatchRecords:
    """The intents, receipts and settlements of a name. Only its lease's holder may change them."""

    def __init__(self, history: RunHistory) -> None:
        self.store = history.message_batches
        self.name = history.owner.name

    @property
    def way_out(self) -> str:
        return (
            f"To give the batch up, run `reelcheck repair {self.name} --abandon-batches`. Its "
            "calls are then sent, and paid for, again."
        )

    def listing(self) -> Listing:
        keys = keys_like(self.store, rf"[0-9a-f]{{32}}\.({INTENT}|{SETTLEMENT})\.json")
        intended, with_settlement = (
            [key[:32] for key in keys if key == key_of(key[:32], kind)]
            for kind in (INTENT, SETTLEMENT)
        )
        both = set(intended).intersection(with_settlement)  # `settle` was cut short
        settled = {id_ for id_ in both if self._sound(id_, SETTLEMENT, Settlement)}
        return Listing([id_ for id_ in intended if id_ not in settled], with_settlement)

    def open_ids(self) -> list[str]:
        """Return our ids for the batches that are not settled."""
        return self.listing().unsettled

    def intent(self, id_: str) -> Intent | None:
        with explained(self.way_out):
            return find_document(self.store, key_of(id_, INTENT), Intent)

    def intents(self, ids: Iterable[str]) -> Iterator[Intent]:
        """Yield the intents that these batches still have, one in memory at a time."""
        return filter(None, map(self.intent, ids))

    def vendor_id(self, id_: str) -> str | None:
        """Return the vendor's id for a batch, or None if it has to be sought in its list."""
        receipt = self._sound(id_, RECEIPT, Receipt)
        return receipt.vendor_id if receipt else None

    def settlements(self, ids: Iterable[str]) -> list[Settlement]:
        """Return the settlements of these batches, oldest first."""
        found = (self._sound(id_, SETTLEMENT, Settlement) for id_ in ids)
        return sorted(filter(None, found), key=lambda settlement: settlement.settled_at)

    def write_intent(self, intent: Intent) -> None:
        self.store.put(key_of(intent.id, INTENT), intent.to_bytes())

    def write_receipt(self, id_: str, vendor_id: str) -> None:
        self.store.put(key_of(id_, RECEIPT), Receipt(vendor_id=vendor_id).to_bytes())

    def is_lost(self, id_: str) -> bool:
        return self.store.get(key_of(id_, LOSS)) is not None

    def mark_lost(self, id_: str) -> None:
        self.store.put(key_of(id_, LOSS), Checksummed().to_bytes())

    def settle(self, id_: str, settlement: Settlement) -> None:
        self.store.put(key_of(id_, SETTLEMENT), settlement.to_bytes())
        self.delete(id_, INTENT, RECEIPT)

    def forget_settled(self) -> None:
        """Delete what is left of the settled batches, so that their misses are tried afresh."""
        for id_ in self.listing().with_settlement:
            if self._sound(id_, SETTLEMENT, Settlement):
                self.delete(id_, INTENT, RECEIPT)
            self.delete(id_, SETTLEMENT)

    def delete(self, id_: str, *kinds: str) -> None:
        for kind in kinds:
            self.store.delete(key_of(id_, kind))

    def _sound(self, id_: str, kind: str, document: type[D]) -> D | None:
        with suppress(IntegrityError):
            return find_document(self.store, key_of(id_, kind), document)
        return None


def key_of(id_: str, kind: str) -> str:
    return f"{id_}.{kind}.json"
