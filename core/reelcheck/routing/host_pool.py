"""Lending out hosts that may be slow to start, or never get a machine at all."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from reelcheck.errors import ModelError
from reelcheck.routing.hosts import Host, WorkerLostError

W = TypeVar("W")


class HostPool(Generic[W]):
    """No host starts before one is asked for: in a cluster, starting it may rent a GPU."""

    def __init__(self, hosts: Sequence[Host[W]], turns_each: int) -> None:
        self._turns_each = turns_each
        self._busy = dict.fromkeys(hosts, 0)
        self._starts: dict[Host[W], asyncio.Task[None]] = {}
        self._ready: list[Host[W]] = []
        self._dead: list[WorkerLostError] = []
        self._waiting = 0
        self._changed = asyncio.Event()

    @property
    def starved(self) -> bool:
        return self._waiting > 0 and not self._ready

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Host[W]]:
        if not self._starts:
            self._starts = {host: asyncio.create_task(self._start(host)) for host in self._busy}
        host = await self._idlest()
        self._busy[host] += 1
        try:
            yield host
        except WorkerLostError:
            if host in self._ready:
                self._ready.remove(host)
                self._starts[host] = asyncio.create_task(self._start(host))
            raise
        finally:
            self._busy[host] -= 1
            self._changed.set()

    async def _idlest(self) -> Host[W]:
        self._waiting += 1
        try:
            while not (free := [h for h in self._ready if self._busy[h] < self._turns_each]):
                if len(self._dead) == len(self._busy):
                    raise ModelError(f"no scorer can be started: {self._dead[-1]}")
                self._changed.clear()
                await self._changed.wait()
        finally:
            self._waiting -= 1
        return min(free, key=self._busy.__getitem__)

    async def _start(self, host: Host[W]) -> None:
        try:
            await host.ready()
        except WorkerLostError as error:
            self._dead.append(error)
        else:
            self._ready.append(host)
        self._changed.set()
