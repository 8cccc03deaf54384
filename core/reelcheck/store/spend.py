"""The spending log: what all runs of an Evaluation's name have been charged.

The log is a series of numbered pages. Each gives amounts by reservation, and a later page overrides
an earlier one. A call is written first at its worst-case cost and later at its real cost, so a call
that never finished stays charged. Pages are created by conditional puts: a driver that has been
replaced finds its next page taken, and cannot reserve any more money.
"""

import uuid
from collections.abc import Mapping
from datetime import date
from typing import Self

from pydantic import Field

from reelcheck.base import Document, Schema, added_field
from reelcheck.errors import IntegrityError
from reelcheck.providers.types import Usage
from reelcheck.spec.models import ModelSource
from reelcheck.store.backends import Store, keys_like
from reelcheck.store.documents import read_document
from reelcheck.store.lease import LeaseLostError
from reelcheck.store.reading import read_ahead


class Metered(Schema):
    """The tokens behind a charge, from which it can be valued again at another price."""

    role: str
    provider: str
    model: str
    day: date
    usage: Usage
    price_factor: float = 1

    @classmethod
    def of(cls, role: str, model: ModelSource, usage: Usage, day: date, factor: float = 1) -> Self:
        source = {"role": role, "provider": model.provider, "model": model.model}
        return cls(**source, day=day, usage=usage, price_factor=factor)


class _Page(Document):
    writer: str
    usd: dict[str, float] = Field(default_factory=dict)
    metered: dict[str, Metered] = added_field({})


class SpendingLog:
    """One driver's view of the log, with the dollars and tokens by reservation that it has read."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._writer = uuid.uuid4().hex
        self._pages = 0
        self.charges: dict[str, float] = {}
        self.metered: dict[str, Metered] = {}
        self._catch_up()

    def take_over(self) -> None:
        """Write an empty page, after which no earlier driver can append."""
        while not self._try_append(_Page(writer=self._writer)):
            self._catch_up()

    def append(self, usd: Mapping[str, float], metered: Mapping[str, Metered] = {}) -> None:
        """Write the next page, or raise `LeaseLostError` if another driver has taken it."""
        page = _Page(writer=self._writer, usd=dict(usd), metered=dict(metered))
        if not self._try_append(page):
            raise LeaseLostError("another driver has taken over this run; its replies are kept")

    def _try_append(self, page: _Page) -> bool:
        key, content = _key(self._pages), page.to_bytes()
        # A put that won, lost its reply and was retried reports a loss.
        written = self._store.create(key, content) or self._store.get(key) == content
        self._pages += written
        return written

    def _catch_up(self) -> None:
        names = keys_like(self._store, r"[0-9]{10}\.json")
        last = max((int(name[:-5]) for name in names), default=-1)
        unread = map(_key, range(self._pages, last + 1))
        for _, page in read_ahead(unread, lambda key: read_document(self._store, key, _Page)):
            if isinstance(page, IntegrityError):
                raise IntegrityError(
                    f"{page}, so what has been spent is unknown. To count again from the stored "
                    f"replies, delete {self._store.uri}"
                )
            self.charges |= page.usd
            for reservation in page.usd:
                self.metered.pop(reservation, None)
            self.metered |= page.metered
            self._pages += 1


def _key(page: int) -> str:
    return f"{page:010d}.json"
