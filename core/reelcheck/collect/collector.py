"""Getting a run's missing answers.

The API keys are tried first, and then scoring and paid calls run side by side. However that ends,
the work that has begun is stored first.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from reelcheck.collect.api.dispatch import ApiDispatcher
from reelcheck.collect.api.worker import ApiWorker
from reelcheck.collect.batch_scheduler import BatchScheduler
from reelcheck.collect.budget import Budget
from reelcheck.collect.executor import Executor
from reelcheck.collect.pool import PoolShape
from reelcheck.collect.record_index import RecordIndex
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.collect.reply_scheduler import ReplyScheduler
from reelcheck.collect.repricing import undercharge, undercharge_warnings
from reelcheck.collect.request_sizes import require_requests_fit
from reelcheck.errors import PausedError, ReelcheckError
from reelcheck.planning.prepare import PreparedRun
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.spend import SpendingLog

TICK_SECONDS = 0.5

OnTick = Callable[[dict[str, Any]], None]


class Collector:
    """Holds a run's two indexes and two schedulers. Close it when the run has ended."""

    def __init__(
        self,
        spec: EvaluationSpec,
        prepared: PreparedRun,
        namespace: Namespace,
        run: Run,
        executor: Executor,
        shape: PoolShape,
    ) -> None:
        history, deadline = namespace.history(run.name), spec.workers.decode_deadline_seconds
        self.records = RecordIndex(prepared, namespace)
        self.replies = ReplyIndex(prepared, history)
        require_requests_fit(self.replies, deadline)
        log = SpendingLog.of(history)
        if self.replies.unfinished or prepared.plan.trigger:
            log.take_over()  # from here on, a driver that was replaced can reserve nothing
        new_worker = partial(ApiWorker, self.replies.roles, history, run, deadline)
        workers = [executor.api_worker(new_worker, shape) for _ in range(shape.api_workers)]
        self._undercharge = undercharge(history, log, self.replies)
        budget = Budget(log, self.replies.paid, spec.spending_cap, self._undercharge)
        self.api = ApiDispatcher(self.replies, budget, workers)
        self._batches = BatchScheduler(executor, shape, namespace, run, deadline)
        self._questions = ReplyScheduler(self.replies, self.api, self._batches)
        self._activity = ""
        self._runner = asyncio.Runner()  # every round needs the same event loop

    @property
    def warnings(self) -> list[str]:
        warnings = self._questions.warnings + undercharge_warnings(self._undercharge)
        if damaged := len(self.records.damaged | self.replies.damaged):
            warnings.append(f"Damaged stored objects were ignored, and made again: {damaged}.")
        return warnings

    def progress(self) -> dict[str, Any]:
        """The fields of `Progress` that count calls and money."""
        records, replies = self.records, self.replies
        return {
            "models": records.calls | replies.calls,
            "total": records.planned.total() + replies.planned.total(),
            "latency": records.latencies.summary() | replies.latencies.summary(),
            "spending": self.api.spending,
            "disagreement": replies.disagreement,
        }

    def collect(self, on_tick: OnTick) -> None:
        """Get every answer that is due. An error from `on_tick`, given the progress, stops that."""
        try:
            self._runner.run(self._collect(on_tick))
        except ExceptionGroup as errors:
            raise gravest(errors) from None

    def close(self) -> None:
        self._runner.close()

    async def _collect(self, on_tick: OnTick) -> None:
        work, interrupted = asyncio.create_task(self._score_and_ask()), False
        try:
            await self._follow(work, on_tick)
        except (asyncio.CancelledError, KeyboardInterrupt):
            interrupted = True  # a batch can take minutes, and is free to repeat
            raise
        finally:
            work.cancel()
            await asyncio.wait([work])
            if self.api.in_flight or self._batches.in_flight:
                self._activity = "Stopping once the calls in progress are stored"
            ending = asyncio.create_task(self._finish(wait_for_batches=not interrupted))
            while not ending.done():
                with suppress(ReelcheckError):  # the run is ending already
                    await self._follow(ending, on_tick)
            ending.result()

    async def _score_and_ask(self) -> None:
        self._activity = "Trying the API keys"
        pause = await self._until_paused(self.api.check_keys(self.replies.roles_to_call()))
        self._activity = ""
        async with asyncio.TaskGroup() as tasks:
            serving = tasks.create_task(self._batches.serve())
            scored = [self._batches.submit(batch, self.records) for batch in self.records.batches()]
            pause = pause or await self._until_paused(self._questions.run_round())
            for batch in scored:
                await batch.wait()
            serving.cancel()
        if pause:
            raise pause

    async def _until_paused(self, asking: Awaitable[None]) -> Exception | None:
        """Return a pause for the budget or a quota, and do not raise it, so scoring goes on."""
        pause = None
        try:
            await asking
        except* PausedError as errors:
            pause = errors
            await self.api.finish()
        return pause

    async def _finish(self, *, wait_for_batches: bool) -> None:
        batches = asyncio.create_task(self._batches.finish(wait=wait_for_batches))
        try:
            await self.api.finish()
        finally:
            await batches

    async def _follow(self, task: asyncio.Task[None], on_tick: OnTick) -> None:
        """Report progress until the task ends, and raise what it raises."""
        while not (await asyncio.wait([task], timeout=TICK_SECONDS))[0]:
            progress = self.progress()
            progress["message"] = self._activity or self._batches.activity
            progress["waiting_for_scorer"] = self._batches.waiting_for_scorer
            await asyncio.to_thread(on_tick, progress)
        task.result()


def gravest(errors: ExceptionGroup[Exception]) -> Exception:
    """The one error to report from a group: a failure, if there is any, before a pause."""
    leaves = [gravest(e) if isinstance(e, ExceptionGroup) else e for e in errors.exceptions]
    return min(leaves, key=lambda error: isinstance(error, PausedError))
