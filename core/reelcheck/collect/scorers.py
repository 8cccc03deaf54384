"""The scorers of a run: starting them, knowing which are idle, and dropping those that are lost."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Any

from reelcheck.collect.batches import Batch
from reelcheck.collect.scoring import ScoringWorker
from reelcheck.collect.workers import WorkerHandle, WorkerLostError
from reelcheck.errors import ReelcheckError
from reelcheck.video.fitting import Fitting

logger = logging.getLogger(__name__)

# So many scorers lost in a row, with nothing stored between them, is no bad luck.
_MAX_LOSSES_FOR_EACH_SCORER = 6

_CRASH_NOTE = (
    "\n  Before that, a scorer crashed with: {}\n  A crash can leave a process's GPU unusable. "
    "With --executor ray, a new process takes over, and only that clip's questions fail."
)

Scorer = WorkerHandle[ScoringWorker]


class Scorers:
    """Each scorer is starting, idle, or at work on a batch."""

    def __init__(
        self,
        new_scorer: Callable[[], Scorer],
        spawn: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]],
    ) -> None:
        self._new_scorer, self._spawn = new_scorer, spawn
        self.models: dict[Scorer, str] = {}  # the key of the model that each used last
        self._starting: dict[Scorer, asyncio.Task[None]] = {}
        self.idle: list[Scorer] = []
        self.loading: Counter[str] = Counter()  # how many scorers are loading each model
        self.fittings: dict[str, Fitting | None] = {}  # by the key of each model loaded so far
        self.losses_in_a_row = 0
        self.crash_note = ""

    @property
    def running(self) -> int:
        return len(self.models) - len(self._starting)

    def grow_to(self, count: int) -> None:
        while len(self.models) < count:
            scorer = self._new_scorer()
            self.models[scorer] = ""
            self._await_ready(scorer)

    def stop_spare(self, waiting: int) -> None:
        """Stop those that this many waiting batches do not need, so that GPUs scale away."""
        for scorer in self.idle[waiting:] + ([] if waiting else list(self._starting)):
            self._stop(scorer)

    def stop_all(self) -> None:
        for scorer in list(self.models):
            self._stop(scorer)

    async def load(self, scorer: Scorer, batch: Batch) -> None:
        """Have the scorer load the batch's model in a step of its own, so that it can be shown."""
        if self.models[scorer] != batch.role.key:
            self.loading[batch.role.name] += 1
            try:
                self.fittings[batch.role.key] = await scorer.run(ScoringWorker.load, batch)
            finally:
                self.loading -= Counter([batch.role.name])
            self.models[scorer] = batch.role.key

    def lose(self, scorer: Scorer, error: WorkerLostError, *, hopeless: bool) -> None:
        """Drop a lost scorer. While a result is within reach, crashes do not end the run."""
        logger.warning("A scorer was lost, and another takes its place: %s", error.details)
        self._stop(scorer)
        self.losses_in_a_row += 1
        self.crash_note = self.crash_note or _CRASH_NOTE.format(error)
        limit = _MAX_LOSSES_FOR_EACH_SCORER * (len(self.models) + 1)
        if hopeless and self.losses_in_a_row > limit:
            raise ReelcheckError(
                f"scorers keep failing, most recently with: {error}{self.crash_note}"
            )

    def check_idle(self) -> None:
        """Have each idle scorer show that it is alive before it gets another batch."""
        while self.idle:
            self._await_ready(self.idle.pop())

    def _await_ready(self, scorer: Scorer) -> None:
        async def check() -> None:
            try:
                await scorer.run(ScoringWorker.check_store)
            except WorkerLostError as error:
                del self._starting[scorer]
                self.lose(scorer, error, hopeless=True)
            else:
                del self._starting[scorer]
                self.idle.append(scorer)

        self._starting[scorer] = self._spawn(check())

    def _stop(self, scorer: Scorer) -> None:
        del self.models[scorer]
        if scorer in self.idle:
            self.idle.remove(scorer)
        if scorer in self._starting:
            self._starting.pop(scorer).cancel()
        scorer.stop()
