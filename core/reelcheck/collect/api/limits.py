"""Rate limits. Only the driver starts calls, so its limits hold for the whole cluster."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from reelcheck.calls.roles import Role
from reelcheck.providers.servers import named_server
from reelcheck.spec.models import ModelSource

MINUTE_SECONDS = 60.0
# A request has reached the server when its answer comes, or after this long at the latest.
_ARRIVAL_SECONDS = 10.0
_GROWTH_FOR_EACH_REPLY = 0.1


class _Allowance:
    """The requests or tokens that are left of a minute's limit. Callers are served in turn."""

    def __init__(self, limit: int) -> None:
        self._limit = self._left = limit
        self._turn = asyncio.Lock()
        self._returned = asyncio.Event()

    async def take(self, amount: int) -> None:
        async with self._turn:
            while self._left < min(amount, self._limit):  # a larger call has a minute to itself
                self._returned.clear()
                await self._returned.wait()
            self._left -= amount

    def give_back(self, amount: int) -> None:
        self._left += amount
        self._returned.set()


class RateLimiter:
    """One server's limits on concurrency, requests and tokens: the strictest of its models'."""

    def __init__(self, models: Sequence[ModelSource]) -> None:
        self.max_concurrency = min(model.max_concurrency for model in models)
        self._requests = _strictest(model.requests_per_minute for model in models)
        self._tokens = _strictest(model.tokens_per_minute for model in models)
        self._limit = float(self.max_concurrency)
        self._busy = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    @asynccontextmanager
    async def slot(self, tokens: int) -> AsyncIterator[None]:
        """Wait for room for one request, which must be passed to `count` once it is sent."""
        for allowance, amount in self._needs(tokens):
            await allowance.take(amount)
        self._waiting.append(admitted := asyncio.get_running_loop().create_future())
        self._admit()
        await admitted  # only a run that is ending cancels this
        try:
            yield
        finally:
            self._busy -= 1
            self._admit()

    def count(self, request: "asyncio.Future[Any]", tokens: int) -> None:
        """Give the request's place in the minute back when the server has surely forgotten it."""
        if not (needs := self._needs(tokens)):
            return

        def release() -> None:
            for allowance, amount in needs:
                allowance.give_back(amount)

        loop = asyncio.get_running_loop()
        latest = loop.call_later(_ARRIVAL_SECONDS + MINUTE_SECONDS, release)

        def on_answer(_: object) -> None:
            if loop.time() + MINUTE_SECONDS < latest.when():
                latest.cancel()
                loop.call_later(MINUTE_SECONDS, release)

        request.add_done_callback(on_answer)

    def slow_down(self) -> None:
        """Allow one request fewer after a 429 or an overload: as many as the server accepted.

        With few in flight, their number is hardly the cause, so one 429 takes half at most.
        """
        self._limit = max(1.0, self._limit / 2, min(self._limit, self._busy) - 1)

    def speed_up(self) -> None:
        self._limit = min(
            self.max_concurrency, self._limit + max(1 / self._limit, _GROWTH_FOR_EACH_REPLY)
        )

    def _needs(self, tokens: int) -> list[tuple[_Allowance, int]]:
        needs = (self._tokens, tokens), (self._requests, 1)
        return [(allowance, amount) for allowance, amount in needs if allowance]

    def _admit(self) -> None:
        while self._waiting and self._busy < int(self._limit):
            if not (admitted := self._waiting.popleft()).cancelled():
                self._busy += 1
                admitted.set_result(None)


def limiters_of(roles: Mapping[str, Role]) -> dict[str, RateLimiter]:
    """The limiter of each role. Roles on one server share one."""
    servers = defaultdict(list)
    for role in roles.values():
        servers[role.model.provider, named_server(role.model)].append(role)
    limiters: dict[str, RateLimiter] = {}
    for sharing in servers.values():
        limiter = RateLimiter([role.model for role in sharing])
        limiters |= {role.name: limiter for role in sharing}
    return limiters


def _strictest(limits: Iterable[int | None]) -> _Allowance | None:
    lowest = min(filter(None, limits), default=None)
    return _Allowance(lowest) if lowest else None
