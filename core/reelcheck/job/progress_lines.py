"""The lines in which a log tells a job's progress."""

import math
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from reelcheck.errors import BatchPendingError
from reelcheck.job.log import Level
from reelcheck.job.progress import BATCH_ENDED, DatasetProgress, Progress
from reelcheck.results.formatting import dollars

COUNT_EVERY_SECONDS = 30.0


class Line(NamedTuple):
    level: Level
    text: str
    is_routine: bool = False


class ProgressLines:
    """Gives a line for each change of step, and the counts of calls now and then."""

    def __init__(self) -> None:
        self._step: tuple[str, str] = ("", "")
        self._told: set[str] = set()
        self._counted_at = -math.inf

    @property
    def has_failed(self) -> bool:
        """Whether a line has said why the job ended without its results."""
        return self._step[0] in ("Failed", "Paused")

    def after(self, progress: Progress) -> Iterator[Line]:
        was_scoring, is_scoring = self._step[0] == "Scoring", progress.phase == "Scoring"
        is_due = time.monotonic() - self._counted_at >= COUNT_EVERY_SECONDS
        if was_scoring != is_scoring or (is_scoring and is_due):
            self._counted_at = time.monotonic()
            yield Line("INFO", _counts(progress), is_routine=was_scoring and is_scoring)
        for line in _facts(progress):
            if line.text not in self._told:
                self._told.add(line.text)
                yield line
        before, self._step = self._step, (progress.phase, progress.message)
        if self._step != before and progress.ended:
            yield _ending(progress)
        elif self._step != before and progress.message:
            yield Line("INFO", f"{progress.phase}: {progress.message}", was_scoring and is_scoring)


def _facts(progress: Progress) -> Iterator[Line]:
    if progress.run:
        yield Line("INFO", f"The run is {progress.run}")
    for model, used in progress.checkpoints.items():
        yield Line("INFO", f"The model {model} is {used.path} at {used.digest}")
    for name, dataset in progress.datasets.items():
        if dataset.phase in ("Complete", "Paused", "Failed"):
            ending = _ending(dataset)
            yield Line(ending.level, f"Dataset {name}: {ending.text}")


def _ending(progress: Progress | DatasetProgress) -> Line:
    if progress.phase == "Complete":
        return Line("INFO", f"Complete: the report is at {progress.report}")
    if progress.reason in (BatchPendingError.reason, BATCH_ENDED):
        return Line("INFO", f"{progress.reason}: {progress.message}")
    level: Level = "WARNING" if progress.phase == "Paused" else "ERROR"
    return Line(level, f"{progress.phase} ({progress.reason}): {progress.message}")


def _counts(progress: Progress) -> str:
    calls = progress.calls
    parts = [
        f"{calls.done} of {progress.total} calls are done: {calls.made} made, {calls.reused} "
        f"reused and {calls.failed} failed"
    ]
    if spending := progress.spending:
        retries = sum(spending.retries.values())
        parts += [f"{dollars(spending.charged_usd)} charged", f"{retries} API requests repeated"]
    if progress.seconds_left is not None:
        parts.append(f"{timedelta(seconds=round(progress.seconds_left))} left")
    return "; ".join(parts)
