"""Where a worker's methods run. Ray's actors are one kind of host; this process is another."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Concatenate, Generic, ParamSpec, Protocol, TypeVar

W = TypeVar("W")
W_co = TypeVar("W_co", covariant=True)
T = TypeVar("T")
P = ParamSpec("P")

# Threads start only as they are needed, and the driver's limits keep them far fewer.
MAX_THREADS = 10_000


class WorkerLostError(Exception):
    """The worker died, with all that it held. Its host starts another."""


class Host(Protocol[W_co]):
    async def ready(self) -> None:
        """Start the worker and wait until it runs. `WorkerLostError` means that it never will."""

    async def run(
        self, method: Callable[Concatenate[W_co, P], T], *arguments: P.args, **named: P.kwargs
    ) -> T: ...

    def stop(self) -> None:
        """Free what the worker holds, until `ready` is called again."""


class ThreadHost(Generic[W]):
    def __init__(self, create: Callable[[], W]) -> None:
        self._worker = create()
        self._threads = ThreadPoolExecutor(MAX_THREADS)

    async def ready(self) -> None:
        pass

    def stop(self) -> None:
        pass

    async def run(
        self, method: Callable[Concatenate[W, P], T], *arguments: P.args, **named: P.kwargs
    ) -> T:
        work = partial(method, self._worker, *arguments, **named)
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)
