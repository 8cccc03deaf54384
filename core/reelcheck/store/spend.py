"""The spending log: what all runs of an Evaluation's name have been charged.

The log is a series of numbered pages. Each gives amounts by reservation, and a later page overrides
an earlier one. A call is written first at its worst-case cost and later at its real cost, so a call
that never finished stays charged. Pages are created by conditional puts: a driver that has been
replaced finds its next page taken, and cannot reserve any more money.
"""

import math
import uuid
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Self

from pydantic import Field

from reelcheck.base import Schema, added_field
from reelcheck.errors import IntegrityError
from reelcheck.providers.types import Usage
from reelcheck.spec.models import ModelSource, Tier
from reelcheck.store.backends import Store, keys_like
from reelcheck.store.checked import explained
from reelcheck.store.documents import Checksummed, read_document
from reelcheck.store.layout import RunHistory, repair_advice
from reelcheck.store.lease import LeaseLostError
from reelcheck.store.reading import read_ahead

REPAIR = "repair"  # the writer of a page that has been rebuilt


class Metered(Schema):
    """The tokens behind a charge, from which it can be valued again at another price."""

    role: str
    provider: str
    model: str
    day: date
    usage: Usage
    price_factor: float = 1
    tier: Tier = added_field("standard")

    @classmethod
    def of(cls, role: str, model: ModelSource, usage: Usage, day: date, factor: float = 1) -> Self:
        source = {"role": role, "provider": model.provider, "model": model.model}
        return cls(**source, day=day, usage=usage, price_factor=factor)


class Page(Checksummed):
    writer: str
    usd: dict[str, float] = Field(default_factory=dict)
    metered: dict[str, Metered] = added_field({})
    total: float | None = added_field(None)
    """The sum of all charges up to and with this page, from which a lost page is repaired."""
    runs: dict[str, str] = added_field({})
    """The run that made each reservation, as NAME@DIGEST."""


class SpendingLog:
    """One driver's view of the log, with the dollars and tokens by reservation that it has read."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._writer = uuid.uuid4().hex
        self._pages = 0
        self._total = 0.0
        self.charges: dict[str, float] = {}
        self.metered: dict[str, Metered] = {}
        self.runs: dict[str, str] = {}  # by reservation; a new one is stored with its charge
        self.first_release: dict[str, str] = {}  # the writer of each reservation that it made
        self._catch_up()

    @classmethod
    def of(cls, history: RunHistory) -> "SpendingLog":
        """Read a name's log."""
        with explained(repair_advice(history.name)):
            return cls(history.spend)

    def charged_to(self, run: str) -> float:
        """Return the dollars of the calls that this NAME@DIGEST sent."""
        owners = self.runs.copy()  # a running job adds to it from another thread
        return math.fsum(self.charges.get(key, 0) for key in owners if owners[key] == run)

    @property
    def has_lost_runs(self) -> bool:
        """Whether a repair has restored a charge without the run that made it."""
        restored = (key for key, writer in self.first_release.items() if writer == REPAIR)
        return any(self.charges[key] for key in restored if key not in self.runs)

    def take_over(self) -> None:
        """Write an empty page, after which no earlier driver can append."""
        while not self._try_append({}, {}):
            self._catch_up()

    def append(self, usd: Mapping[str, float], metered: Mapping[str, Metered] = {}) -> None:
        """Write the next page, or raise `LeaseLostError` if another driver has taken it."""
        if not self._try_append(usd, metered):
            raise LeaseLostError("another driver has taken over this run; its replies are kept")

    def _try_append(self, usd: Mapping[str, float], metered: Mapping[str, Metered]) -> bool:
        total = self._total_after(usd)
        runs = {key: self.runs[key] for key in usd if key in self.runs}
        page = Page(
            writer=self._writer, usd=dict(usd), metered=dict(metered), total=total, runs=runs
        )
        key, content = _key(self._pages), page.to_bytes()
        # A put that won, lost its reply and was retried reports a loss.
        written = self._store.create(key, content) or self._store.get(key) == content
        if written:
            self._apply(page)
            self._total = total
        return written

    def _catch_up(self) -> None:
        for _, page in read_pages(self._store, self._pages):
            if isinstance(page, IntegrityError):
                raise IntegrityError(f"{page}, so what has been spent is unknown", page.uri)
            self._total = self._total_after(page.usd)
            if page.total is None:
                self.first_release |= {k: page.writer for k in page.usd if k not in self.charges}
            self.runs |= page.runs
            self._apply(page)

    def _apply(self, page: Page) -> None:
        self.charges |= page.usd
        for reservation in page.usd:
            self.metered.pop(reservation, None)
        self.metered |= page.metered
        self._pages += 1

    def _total_after(self, usd: Mapping[str, float]) -> float:
        return self._total + sum(amount - self.charges.get(key, 0) for key, amount in usd.items())


def read_pages(store: Store, start: int = 0) -> Iterator[tuple[str, Page | IntegrityError]]:
    """Yield each page's key, up to the last that exists, with the page or its damage."""
    last = max((int(name[:-5]) for name in keys_like(store, r"[0-9]{10}\.json")), default=-1)
    keys = map(_key, range(start, last + 1))
    return read_ahead(keys, lambda key: read_document(store, key, Page))


def _key(page: int) -> str:
    return f"{page:010d}.json"
