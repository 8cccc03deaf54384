"""Keeping a run's progress object, and whoever watches, up to date."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from reelcheck.errors import (
    BatchPendingError,
    PausedError,
    StopRequestedError,
    StoreError,
    reason_of,
)
from reelcheck.job.progress import BatchWait, Phase, Progress, stop_requested, write_progress
from reelcheck.results.report import Calls
from reelcheck.store.layout import RunHistory

_WRITE_EVERY_SECONDS = 2.0
# Time left follows the rate over this many of the latest updates.
_RATE_WINDOW = 64


class Tracker:
    """Writes a job's progress to the store every few seconds, and passes it to its watchers."""

    def __init__(self, history: RunHistory, job: str, watcher: Callable[[Progress], None]) -> None:
        self._history = history
        self._job = job
        self.watchers = [watcher]
        self._written_at = 0.0
        self._stopping = False
        self._marks: deque[tuple[float, int]] = deque(maxlen=_RATE_WINDOW)
        self.progress = Progress(phase="Planning", updated_at=datetime.now(UTC))

    def enter(self, phase: Phase, message: str = "", **fields: Any) -> None:
        """Start a phase, and write the progress at once."""
        self._marks.clear()
        idle = {"seconds_left": None, "calls_per_second": None, "waiting_for_scorer": False}
        self.update(phase=phase, message=message, **idle, **fields)
        self._write()

    def end_with(self, error: Exception) -> None:
        """Write why the job ends without results, unless the store is down."""
        phase: Phase = "Paused" if isinstance(error, PausedError) else "Failed"
        wait = None
        if isinstance(error, BatchPendingError):
            wait = BatchWait(since=error.since, look_again=error.look_again)
        with suppress(StoreError):
            self.enter(phase, str(error), reason=reason_of(error), batch_wait=wait)

    def count(self, models: dict[str, Calls], message: str = "", **fields: Any) -> None:
        """Update the counts of calls, and with them the rate and the time left."""
        calls = sum(models.values(), Calls())
        # The first mark waits for the first result, so that loading is not taken for the rate.
        if calls.made > (self._marks[-1][1] if self._marks else self.progress.calls.made):
            self._marks.append((time.monotonic(), calls.made))
        rate = self._calls_per_second()
        left = rate and (fields.get("total", self.progress.total) - calls.done) / rate
        self.update(
            models=models, message=message, calls_per_second=rate, seconds_left=left, **fields
        )
        if time.monotonic() - self._written_at >= _WRITE_EVERY_SECONDS:
            with suppress(StoreError):  # workers say so if records cannot be stored either
                self._write()

    def check(self) -> None:
        """Raise if a stop had been asked for when progress was last written."""
        if self._stopping:
            raise StopRequestedError(
                "The job was asked to stop, and has stored the work that it had begun."
            )

    def _calls_per_second(self) -> float | None:
        if len(self._marks) < 2:
            return None
        (first_time, first_made), (last_time, last_made) = self._marks[0], self._marks[-1]
        # Once the next result is overdue the rate falls, so that a stalled run does not look fast.
        usual_gap = (last_time - first_time) / (len(self._marks) - 1)
        return (last_made - first_made) / (
            max(last_time, time.monotonic() - usual_gap) - first_time
        )

    def update(self, **fields: Any) -> None:
        self.progress = self.progress.model_copy(update=fields | {"updated_at": datetime.now(UTC)})
        for watcher in self.watchers:
            watcher(self.progress)

    def _write(self) -> None:
        self._written_at = time.monotonic()
        write_progress(self._history, self._job, self.progress)
        self._stopping = self._stopping or stop_requested(self._history, self._job)
