"""The work queue, which reconciles each object again for as long as it needs it."""

import asyncio
import logging
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from reelcheck.errors import ReelcheckError
from reelcheck_operator.kube import Owner
from reelcheck_operator.runtime import health

logger = logging.getLogger(__name__)

_MAX_BACKOFF_POLLS = 12
# With many runs each is read less often, so that the operator stays within half a core.
_MAX_RUNS_AT_THE_FULL_RATE = 100
_THREADS = 4


class WorkQueue:
    """Keeps one task for each object, so that no object is reconciled twice at once.

    `step` reconciles an object, in a thread. It returns the seconds until it is needed again: 0 for
    the polling interval, and infinity for never. After an error it is retried with backoff.
    """

    def __init__(self, kind: str, step: Callable[[Owner], float], poll_seconds: float) -> None:
        self._kind = kind
        self._step = step
        self._poll_seconds = poll_seconds
        self._tasks: dict[Owner, asyncio.Task[None]] = {}
        self._wakeups: dict[Owner, asyncio.Event] = {}
        self._polling: set[Owner] = set()
        # Two pools, so that a new Evaluation never waits behind the polling of old ones.
        self._urgent = ThreadPoolExecutor(_THREADS)
        self._routine = ThreadPoolExecutor(_THREADS)

    def wake(self, owner: Owner) -> None:
        """Reconcile the object at once, ahead of the routine work."""
        self.follow(owner)
        self._wakeups[owner].set()

    def follow(self, owner: Owner) -> None:
        """Start reconciling the object, unless that is already happening."""
        if owner not in self._tasks:
            self._wakeups[owner] = asyncio.Event()
            self._tasks[owner] = asyncio.create_task(self._follow(owner))

    def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        for pool in (self._urgent, self._routine):
            pool.shutdown(wait=False, cancel_futures=True)

    async def _follow(self, owner: Owner) -> None:
        wakeup, failures = self._wakeups[owner], 0
        while True:
            pool = self._urgent if wakeup.is_set() else self._routine
            wakeup.clear()
            try:
                wait = await asyncio.get_running_loop().run_in_executor(pool, self._timed, owner)
                failures = 0
            except Exception as error:
                failures += 1
                wait = min(2**failures, _MAX_BACKOFF_POLLS) * self._poll_seconds
                # Only an error that we did not foresee needs its traceback.
                unforeseen = not isinstance(error, ReelcheckError)
                logger.warning(
                    "will retry: %s", error, extra=owner.log_fields(), exc_info=unforeseen
                )
            health.RECONCILES.labels(self._kind, "error" if failures else "success").inc()
            if wait == math.inf and not wakeup.is_set():
                del self._tasks[owner], self._wakeups[owner]
                return
            if wait <= 0:
                self._polling.add(owner)
                wait = self._poll_seconds * max(1, len(self._polling) / _MAX_RUNS_AT_THE_FULL_RATE)
            if not wakeup.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(wakeup.wait(), wait)
            self._polling.discard(owner)

    def _timed(self, owner: Owner) -> float:
        with health.RECONCILE_SECONDS.labels(self._kind).time():
            return self._step(owner)
