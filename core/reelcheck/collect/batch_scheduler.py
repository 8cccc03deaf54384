"""The scheduler for open models, which takes each batch through a decoder and a scorer.

Batches wait in one queue, whether they are the panel's or routing's. The first few are decoded
ahead. A scorer is handed a batch only when it is idle, so a slow one simply takes fewer. Nothing is
run twice on speculation, and the store is consulted before a lost scorer's batch is repeated.

A probe must cost no answer and end no run. So when a batch with probes fails as a whole, its
answers are tried again alone, and then each probe. One that keeps failing is left out from then on.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from reelcheck.collect.batch_queue import BatchQueue, Job
from reelcheck.collect.batches import Batch, Decoded, decode
from reelcheck.collect.executor import Executor
from reelcheck.collect.failure_streaks import FailureStreaks
from reelcheck.collect.failures import ends_every_dataset
from reelcheck.collect.index import CallIndex
from reelcheck.collect.pool import LookAhead, PoolShape
from reelcheck.collect.scorers import Scorer, Scorers
from reelcheck.collect.scoring import ScoringWorker
from reelcheck.collect.workers import WorkerLostError
from reelcheck.errors import ModelError, ReelcheckError, VideoError
from reelcheck.runs.questions import Clip
from reelcheck.store.layout import Namespace, Run

logger = logging.getLogger(__name__)

MAX_TRIES = 3
# Routing's batches come as replies do, so scorers wait this long for more before they are stopped.
ROUTING_IDLE_SECONDS = 300.0
# A clip's routing calls are submitted one by one, and are worth a moment's wait to share a batch.
_GATHER_SECONDS = 0.05


class BatchScheduler:
    """Works through the submitted batches while `serve` runs. `finish` must follow."""

    def __init__(
        self,
        executor: Executor,
        shape: PoolShape,
        namespace: Namespace,
        run: Run,
        deadline: float,
        on_error: Callable[[CallIndex, ReelcheckError], None],
    ) -> None:
        """`on_error` is told of a fault that ends one index's run, and need not end the others."""
        self._on_error = on_error
        self._dropped: set[CallIndex] = set()
        self._executor, self.shape = executor, shape
        self._decoder_arguments = (namespace.records, deadline)
        new_worker = partial(ScoringWorker, namespace, run, shape)
        self._scorers = Scorers(partial(executor.scorer, new_worker, shape), self._spawn)
        self._look_ahead = LookAhead(shape)
        self._queue = BatchQueue(stock=shape.scorers)
        self._ahead: list[Job] = []  # decoding or decoded, in the queue's order
        self._changed = asyncio.Event()
        self._bad_clips: dict[tuple[CallIndex, Clip], str] = {}
        self._streaks = FailureStreaks(MAX_TRIES)
        self._keep_scorers_until = 0.0
        self.in_flight: set[asyncio.Task[None]] = set()

    @property
    def waiting_for_scorer(self) -> bool:
        return bool(self._ahead) and not self._scorers.running

    @property
    def activity(self) -> str:
        """What the batches are waiting for, or nothing once they are being scored."""
        if self.waiting_for_scorer:
            return f"Waiting for a scorer with {self.shape.description}"
        if self._scorers.loading:
            return f"Loading {', '.join(self._scorers.loading)}"
        has_begun = any(self._scorers.models.values())
        return "Decoding the first clips" if self._ahead and not has_begun else ""

    def submit_panel(self, work: Iterable[tuple[CallIndex, Iterator[Batch]]]) -> bool:
        """Queue each index's batches, and return whether there are any. `panel_scored` follows."""
        self._changed.set()
        return self._queue.add_panel(work)

    async def panel_scored(self) -> None:
        """Wait until all the calls given to `submit_panel` are stored or have failed."""
        await self._queue.wait_for_panel()

    def submit_routed(self, batch: Batch, index: CallIndex) -> asyncio.Event:
        """Queue a batch, and return an event that is set once its calls are stored or failed."""
        self._keep_scorers_until = time.monotonic() + ROUTING_IDLE_SECONDS
        job = self._queue.add_routed(batch, index)
        if job.batch is batch:  # it joined no other
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._changed.set)
        return job.done

    def drop(self, *indexes: CallIndex) -> None:
        """Give up the batches of these indexes that no scorer has begun."""
        self._dropped.update(indexes)
        for job in [job for job in self._ahead if job.index in indexes]:
            self._ahead.remove(job)
            if job.decoding:
                job.decoding.cancel()
            job.done.set()
        self._queue.drop(indexes)
        self._changed.set()

    async def serve(self) -> None:
        """Run until cancelled, or until a fault that ends the run."""
        async with asyncio.TaskGroup() as self._tasks:
            while True:
                self._changed.clear()
                self._decode_ahead()
                self._feed_scorers()
                self._resize_pool()
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await self._changed.wait()

    async def finish(self, *, wait: bool) -> None:
        """Stop every scorer. With `wait`, the batches that they have begun are stored first."""
        try:
            if wait:
                await asyncio.gather(*self.in_flight, return_exceptions=True)
        finally:
            self._scorers.stop_all()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._tasks.create_task(work)
        task.add_done_callback(lambda _: self._changed.set())
        return task

    def _decode_ahead(self) -> None:
        running = max(1, self._scorers.running)
        limit = self._look_ahead.limit(running, sum(j.frames is not None for j in self._ahead))
        while self._queue and len(self._ahead) < limit:
            self._queue.first.clip_bytes = self._queue.first.batch.bytes_to_allow
            sizes = (job.clip_bytes for job in (*self._ahead, self._queue.first))
            if not self._look_ahead.has_room(running, sizes):
                break
            job = self._queue.pop()
            if job.index in self._dropped:  # a scorer had it then, and was lost
                job.done.set()
            elif job.clip in self._bad_clips:
                self._end(job, self._bad_clips[job.clip])
            elif self._leave_out_failing_probes(job):
                self._ahead.append(job)
                job.decoding = self._spawn(self._decode(job))

    def _leave_out_failing_probes(self, job: Job) -> bool:
        """Fail the calls of the probes that are given up, and return whether any others remain."""
        for probe in job.batch.probes:
            if refusal := self._streaks.refusal(job.kind(probe)):
                self._end(Job(job.batch.by_probe()[probe], job.index), refusal)
                if not (others := [call for call in job.batch.calls if call.view.probe != probe]):
                    job.done.set()
                    return False
                job.batch = replace(job.batch, calls=others)
        return True

    def _feed_scorers(self) -> None:
        # A late clip holds the next model back, or a scorer would have to load its own twice.
        first = self._ahead[0].batch.role if self._ahead else None
        for job in [job for job in self._ahead if job.frames is not None]:
            role = job.batch.role
            if self._scorers.idle and first and (role.key == first.key or first.is_routed):
                self._ahead.remove(job)
                scorer = self._scorers.idle.pop()
                self.in_flight.add(task := asyncio.create_task(self._score(scorer, job)))
                task.add_done_callback(self._left_flight)
                self._spawn(self._supervise(task))

    def _resize_pool(self) -> None:
        waiting = len(self._queue) + len(self._ahead)
        self._scorers.grow_to(min(self.shape.scorers, waiting + len(self.in_flight)))
        if time.monotonic() >= self._keep_scorers_until:
            self._scorers.stop_spare(waiting)

    async def _decode(self, job: Job) -> None:
        fitting = self._scorers.fittings.get(job.batch.role.key)  # known once its model has loaded
        try:
            decoded, frames = await self._executor.decode(
                decode, self.shape, job.batch.for_decoding, *self._decoder_arguments, fitting
            )
        except WorkerLostError as error:
            logger.warning("A decoding task was lost: %s", error.details)
            decoded, frames = Decoded(f"its decoding task was lost: {error}"), None
        except ReelcheckError as error:
            self._fail(job, error)
            return
        if not job.batch.is_blind:
            self._look_ahead.decoding_seconds.append(decoded.seconds)
        job.index.adopt_new(job.batch, decoded.objects)
        if decoded.failure:
            if self._try_apart(job):
                self._ahead.remove(job)
                return
            missing = job.index.missing_part(job.batch)
            if not (missing or job.batch).has_only_probes:
                self._bad_clips[job.clip] = decoded.failure
        elif missing := job.index.missing_part(job.batch):
            job.batch, job.frames, job.clip_bytes = missing, frames, decoded.clip_bytes
            return
        self._ahead.remove(job)
        self._end(job, decoded.failure or "")

    async def _score(self, scorer: Scorer, job: Job) -> None:
        try:
            await self._score_on(scorer, job)
        except ReelcheckError as error:
            if self._scorers.models.get(scorer, job.batch.role.key) != job.batch.role.key:
                raise  # a model that cannot be loaded is of no use to any dataset
            if scorer in self._scorers.models and scorer not in self._scorers.idle:
                self._scorers.idle.append(scorer)
            self._scorers.losses_in_a_row = 0
            self._fail(job, error)

    async def _score_on(self, scorer: Scorer, job: Job) -> None:
        batch, frames, job.frames = job.batch, job.frames, None
        try:
            await self._scorers.load(scorer, batch)
            stored = await scorer.run(ScoringWorker.score, batch, frames)
        except ModelError as error:
            is_loaded = self._scorers.models.get(scorer) == batch.role.key
            cause = f"model {batch.role.name}: {error}"
            if not (is_loaded and batch.probes):
                raise ModelError(cause + self._scorers.crash_note) from error
            self._scorers.idle.append(scorer)
            if not self._try_apart(job):
                self._give_up(job, cause)
        except VideoError as error:  # frames that this model cannot take
            self._scorers.idle.append(scorer)
            if not self._try_apart(job):
                self._give_up(job, str(error))
        except WorkerLostError as error:
            self._retry(scorer, job, error)
        else:
            self._scorers.idle.append(scorer)
            self._scorers.losses_in_a_row, self._scorers.crash_note = 0, ""
            for probe in batch.probes:
                self._streaks.succeeded(job.kind(probe))
            if not batch.is_blind:
                self._look_ahead.scoring_seconds.append(stored.latency_seconds * len(batch.calls))
            for failure, part in batch.by_failure(stored.failures).items():
                if failure:
                    job.index.batch_failed(part, f"model {batch.role.name}: {failure}")
                else:
                    job.index.batch_stored(part, stored)
            job.done.set()

    async def _supervise(self, scoring: asyncio.Task[None]) -> None:
        """Pass a batch's error on to `serve`, but let the batch go on if `serve` is cancelled."""
        await asyncio.shield(scoring)

    def _left_flight(self, scoring: asyncio.Task[None]) -> None:
        self.in_flight.discard(scoring)
        if not scoring.cancelled():
            scoring.exception()  # marks it as seen, for a run that is ending

    def _retry(self, scorer: Scorer, job: Job, error: WorkerLostError) -> None:
        # Even after a plain exception the scorer is replaced, as CUDA's state may be spoilt.
        self._scorers.lose(scorer, error, hopeless=job.index.too_many_failed(job.batch.role.name))
        # Idle scorers may have died with the same node, and must not use up the batch's tries.
        self._scorers.check_idle()
        job.index.recover_batch(job.batch)
        if self._try_apart(job):
            return
        job.tries += 1
        if job.tries < MAX_TRIES and (missing := job.index.missing_part(job.batch)):
            job.batch = missing
            self._queue.add_again(job)
        else:
            self._give_up(job, f"scoring it failed {MAX_TRIES} times: {error}")

    def _try_apart(self, job: Job) -> bool:
        """If a job mixes answers and probes, or several probes, queue each and return True."""
        missing = job.index.missing_part(job.batch)
        if not missing or len(parts := missing.by_probe()) == 1:
            return False
        answers = Job(parts.pop(None), job.index) if None in parts else None
        probes = [Job(part, job.index) for part in parts.values()]
        self._queue.add_again(*([answers] if answers else probes))

        async def end_with_its_parts() -> None:
            if answers:
                await answers.done.wait()
                for part in probes:
                    if answers.failure:  # the clip is at fault, and no probe is to be blamed
                        self._end(part, answers.failure)
                    else:
                        self._queue.add_again(part)
                self._changed.set()
            for part in probes:
                await part.done.wait()
            job.done.set()

        self._spawn(end_with_its_parts())
        return True

    def _give_up(self, job: Job, cause: str) -> None:
        """End a job that a scorer failed on. If it is a probe's, that counts against the probe."""
        missing = job.index.missing_part(job.batch)
        for probe in missing.probes if missing else ():
            self._streaks.failed(job.kind(probe), cause)
        self._end(job, cause)

    def _fail(self, job: Job, error: ReelcheckError) -> None:
        if ends_every_dataset(error):
            raise error
        self._on_error(job.index, error)
        job.done.set()

    def _end(self, job: Job, cause: str) -> None:
        """End a job. Those of its calls that are not stored by now have failed."""
        if missing := job.index.missing_part(job.batch):
            shown = "no video" if missing.is_blind else missing.video.location
            logger.warning("Calls on %s have failed: %s", shown, cause)
            job.failure = cause
            if job.clip in self._bad_clips:
                job.index.batch_unreadable(missing, cause)
            else:
                job.index.batch_failed(missing, cause)
        job.done.set()
