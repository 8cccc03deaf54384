"""One task for each object that needs looking after, which calls its controller in a thread."""

import asyncio
import logging
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from reelcheck_operator.kube import Owner
from reelcheck_operator.runtime import health

logger = logging.getLogger(__name__)

_MAX_BACKOFF_POLLS = 12
# With many runs each is read less often, so that the operator stays within half a core.
_MAX_RUNS_AT_THE_FULL_RATE = 100
_THREADS = 4


class WorkQueue:
    def __init__(self, kind: str, step: Callable[[Owner], float], poll_seconds: float) -> None:
        """`step` returns the seconds until it is needed again: 0 to poll, infinity for never."""
        self._kind = kind
        self._step = step
        self._poll_seconds = poll_seconds
        self._tasks: dict[Owner, asyncio.Task[None]] = {}
        self._alarms: dict[Owner, asyncio.Event] = {}
        self._polling: set[Owner] = set()
        # Apart, so that a new Evaluation never queues behind the routine reading of old ones.
        self._urgent = ThreadPoolExecutor(_THREADS)
        self._routine = ThreadPoolExecutor(_THREADS)

    def wake(self, owner: Owner) -> None:
        """Look at once."""
        self.follow(owner)
        self._alarms[owner].set()

    def follow(self, owner: Owner) -> None:
        if owner not in self._tasks:
            self._alarms[owner] = asyncio.Event()
            self._tasks[owner] = asyncio.create_task(self._follow(owner))

    def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        for pool in (self._urgent, self._routine):
            pool.shutdown(wait=False, cancel_futures=True)

    async def _follow(self, owner: Owner) -> None:
        alarm, failures = self._alarms[owner], 0
        while True:
            pool = self._urgent if alarm.is_set() else self._routine
            alarm.clear()
            try:
                wait = await asyncio.get_running_loop().run_in_executor(pool, self._timed, owner)
                failures = 0
            except Exception as error:
                failures += 1
                wait = min(2**failures, _MAX_BACKOFF_POLLS) * self._poll_seconds
                logger.warning("%s/%s: will retry: %s", owner.namespace, owner.name, error)
            health.LOOKS.labels(self._kind, "error" if failures else "success").inc()
            if wait == math.inf and not alarm.is_set():
                del self._tasks[owner], self._alarms[owner]
                return
            if wait <= 0:
                self._polling.add(owner)
                wait = self._poll_seconds * max(1, len(self._polling) / _MAX_RUNS_AT_THE_FULL_RATE)
            if not alarm.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(alarm.wait(), wait)
            self._polling.discard(owner)

    def _timed(self, owner: Owner) -> float:
        with health.LOOK_SECONDS.labels(self._kind).time():
            return self._step(owner)
