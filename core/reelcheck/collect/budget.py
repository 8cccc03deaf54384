"""The budget is a hard cap: a call's worst case is stored as spent before the call is sent."""

import asyncio
import math
import uuid
from collections.abc import Mapping

from reelcheck.errors import BudgetReachedError
from reelcheck.spec.evaluation import SpendingCap
from reelcheck.store.spend import Metered, SpendingLog


class Budget:
    """Reserves money for calls, and settles each reservation when its cost is known."""

    def __init__(
        self,
        log: SpendingLog,
        paid: Mapping[str, float],
        cap: SpendingCap | None,
        undercharge: float = 0,
    ) -> None:
        """Start from the log. `paid` has the costs of stored replies, which the log may lack."""
        self.cap = cap
        self._log = log
        self._unwritten = {key: usd for key, usd in paid.items() if log.charges.get(key) != usd}
        self._metered: dict[str, Metered] = {}
        self._held: dict[str, float] = {}
        self._settled = asyncio.Event()
        self._writing = asyncio.Lock()
        self.charged = math.fsum((log.charges | self._unwritten).values()) + undercharge

    async def reserve(self, usd: float, metered: Metered | None = None, run: str = "") -> str:
        """Wait for room and return a reservation. Its call may be sent only after a `write`."""
        await self._wait_for_room(usd)
        reservation = uuid.uuid4().hex
        if run:
            self._log.runs[reservation] = run
        if usd:
            self._held[reservation] = usd
            self._note(reservation, usd, metered)
        return reservation

    async def set_aside(self, usd: float) -> None:
        """Wait for room for a call in a batch. It counts as spent, as no call can wait for it.

        Nothing is stored until the money is given to a reservation by `assign`.
        """
        await self._wait_for_room(usd)
        self.charged += usd

    def put_back(self, usd: float) -> None:
        """Free money that was set aside for calls that were not sent."""
        self.charged = max(0.0, self.charged - usd)

    def assign(self, reservation: str, usd: float, metered: Metered | None, run: str) -> None:
        """Have the next `write` store a reservation, even of nothing, from what is set aside."""
        self._log.runs[reservation] = run
        self._note(reservation, usd, metered)

    def pause_if_spent(self, usd: float) -> None:
        """Raise if a call of this worst case does not fit, and none in flight could make room."""
        if self.cap and not self._held and not self._fits(usd):
            raise BudgetReachedError(
                f"${self.charged:.2f} of {self.cap.field} (${self.cap.usd:g}) is spent, and the "
                f"next call could cost ${usd:.2f}. Nothing is lost: raise the budget to go on."
            )

    def settle(self, reservation: str, usd: float | None, metered: Metered | None = None) -> None:
        """Charge a call's cost. With None the cost is unknown, and the worst case stays."""
        held = self._held.pop(reservation, 0.0)
        self.charged += held if usd is None else usd
        if usd is not None and usd != held:
            self._note(reservation, usd, metered)
        self._settled.set()

    async def write(self) -> None:
        """Store the new reservations and costs. Callers that wait together share one page."""
        async with self._writing:
            page, self._unwritten = self._unwritten, {}
            metered, self._metered = self._metered, {}
            try:
                if page:
                    await asyncio.to_thread(self._log.append, page, metered)
            except BaseException:
                self._metered |= {k: v for k, v in metered.items() if k not in self._unwritten}
                self._unwritten = page | self._unwritten  # or the others would take it as written
                raise

    async def _wait_for_room(self, usd: float) -> None:
        while not self._fits(usd):
            self.pause_if_spent(usd)
            self._settled.clear()
            await self._settled.wait()

    def _note(self, reservation: str, usd: float, metered: Metered | None) -> None:
        self._unwritten[reservation] = usd
        self._metered.pop(reservation, None)
        if metered:
            self._metered[reservation] = metered

    def _fits(self, usd: float) -> bool:
        committed = self.charged + sum(self._held.values())
        return self.cap is None or not usd or committed + usd <= self.cap.usd
