"""Lending out hosts that may be slow to start, or never get a machine at all."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from reelcheck.collect.hosts import Host, WorkerLostError
from reelcheck.errors import ModelError

W = TypeVar("W")

# Long enough to be worth loading the models again.
IDLE_SECONDS = 300.0


class HostPool(Generic[W]):
    """Hosts start when work would wait, and stop when idle: in a cluster each may rent a GPU."""

    def __init__(self, hosts: Sequence[Host[W]], turns_each: int) -> None:
        self._turns_each = turns_each
        self._busy = dict.fromkeys(hosts, 0)
        self._starts: dict[Host[W], asyncio.Task[None]] = {}
        self._ready: list[Host[W]] = []
        self._dead: list[WorkerLostError] = []
        self._retirements: dict[Host[W], asyncio.TimerHandle] = {}
        self._waiting = 0
        self._changed = asyncio.Event()

    @property
    def starved(self) -> bool:
        return self._waiting > 0 and not self._ready

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Host[W]]:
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
            self._postpone_retirement(host)
            self._changed.set()

    async def _idlest(self) -> Host[W]:
        self._waiting += 1
        try:
            while not (free := [h for h in self._ready if self._busy[h] < self._turns_each]):
                if len(self._dead) == len(self._busy):
                    raise ModelError(f"no scorer can be started: {self._dead[-1]}")
                for host in self._busy:
                    if host not in self._starts:
                        self._starts[host] = asyncio.create_task(self._start(host))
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
            self._postpone_retirement(host)
        self._changed.set()

    def _postpone_retirement(self, host: Host[W]) -> None:
        if host in self._retirements:
            self._retirements[host].cancel()
        self._retirements[host] = asyncio.get_running_loop().call_later(
            IDLE_SECONDS, self._retire, host
        )

    def _retire(self, host: Host[W]) -> None:
        if host in self._ready and not self._busy[host]:
            self._ready.remove(host)
            del self._starts[host]
            host.stop()
