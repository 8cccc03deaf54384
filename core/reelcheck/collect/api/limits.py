"""Rate limits. Only the driver starts calls, so its limits hold for the whole cluster."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from reelcheck.spec.models import ModelSource

MINUTE_SECONDS = 60.0
# A request has reached the server when its answer comes, or after this long at the latest.
_ARRIVAL_SECONDS = 10.0
_GROWTH_FOR_EACH_REPLY = 0.1


class RateLimiter:
    """One server's limits on concurrency and requests a minute: the strictest of its models'."""

    def __init__(self, models: Sequence[ModelSource]) -> None:
        self.max_concurrency = min(model.max_concurrency for model in models)
        rates = [model.requests_per_minute for model in models if model.requests_per_minute]
        self._minute = asyncio.Semaphore(min(rates)) if rates else None
        self._limit = float(self.max_concurrency)
        self._busy = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Wait for room for one request, which must be passed to `count` once it is sent."""
        if self._minute:
            await self._minute.acquire()
        self._waiting.append(admitted := asyncio.get_running_loop().create_future())
        self._admit()
        await admitted  # only a run that is ending cancels this
        try:
            yield
        finally:
            self._busy -= 1
            self._admit()

    def count(self, request: "asyncio.Future[Any]") -> None:
        """Give the request's place in the minute back when the server has surely forgotten it."""
        if (minute := self._minute) is None:
            return
        loop = asyncio.get_running_loop()
        latest = loop.call_later(_ARRIVAL_SECONDS + MINUTE_SECONDS, minute.release)

        def on_answer(_: object) -> None:
            if loop.time() + MINUTE_SECONDS < latest.when():
                latest.cancel()
                loop.call_later(MINUTE_SECONDS, minute.release)

        request.add_done_callback(on_answer)

    def slow_down(self) -> None:
        """Allow one request fewer after a 429, which leaves as many as the server accepted.

        With few in flight, their number is hardly the cause, so one 429 takes half at most.
        """
        self._limit = max(1.0, self._limit / 2, min(self._limit, self._busy) - 1)

    def speed_up(self) -> None:
        self._limit = min(
            self.max_concurrency, self._limit + max(1 / self._limit, _GROWTH_FOR_EACH_REPLY)
        )

    def _admit(self) -> None:
        while self._waiting and self._busy < int(self._limit):
            if not (admitted := self._waiting.popleft()).cancelled():
                self._busy += 1
                admitted.set_result(None)
