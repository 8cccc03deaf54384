"""Getting the missing answers of a run, or of all the runs of a suite.

The API keys are tried first, and then scoring and paid calls run side by side. Open models take
turns, and each scores every dataset before the next is loaded. Paid calls go dataset by dataset,
under one budget. However that ends, the work that has begun is stored first.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import chain
from typing import Any

from reelcheck.collect.api.dispatch import ApiDispatcher
from reelcheck.collect.api.worker import ApiWorker
from reelcheck.collect.batch_scheduler import BatchScheduler
from reelcheck.collect.budget import Budget
from reelcheck.collect.executor import Executor
from reelcheck.collect.failures import ends_every_dataset, probe_failure_warnings
from reelcheck.collect.index import CallIndex
from reelcheck.collect.message_batches.outstanding import Outstanding
from reelcheck.collect.message_batches.sender import MessageBatchSender
from reelcheck.collect.message_batches.settle import settle_ended
from reelcheck.collect.pool import PoolShape
from reelcheck.collect.record_index import RecordIndex, missing_batches
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.collect.reply_scheduler import ReplyScheduler
from reelcheck.collect.repricing import undercharge, undercharge_warnings
from reelcheck.collect.request_sizes import require_requests_fit
from reelcheck.errors import (
    BudgetReachedError,
    InputError,
    IntegrityError,
    PausedError,
    QuotaReachedError,
    ReelcheckError,
    StoreError,
)
from reelcheck.job.latency import Latencies
from reelcheck.job.progress import Disagreement
from reelcheck.planning.prepare import PreparedRun
from reelcheck.results.report import Calls
from reelcheck.runs.cards import key_of, read_card
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.spend import SpendingLog

TICK_SECONDS = 0.5
_STOPPING = "Stopping once the calls in progress are stored"

OnTick = Callable[[dict[str, Any]], None]


class RunCalls:
    """One run's two indexes, and the error that has stopped it, if any."""

    api: ApiDispatcher
    sender: MessageBatchSender
    questions: ReplyScheduler

    def __init__(
        self, prepared: PreparedRun, run: Run, records: RecordIndex, replies: ReplyIndex
    ) -> None:
        self.prepared, self.run = prepared, run
        self.records, self.replies = records, replies
        self.error: Exception | None = None
        self.asking: asyncio.Task[None] | None = None

    @property
    def has_failed(self) -> bool:
        """Whether it has an error other than a pause, through which scoring goes on."""
        return bool(self.error) and not isinstance(self.error, PausedError)

    @property
    def models(self) -> dict[str, Calls]:
        return self.records.calls | self.replies.calls

    @property
    def calls(self) -> Calls:
        return sum(self.models.values(), Calls())

    @property
    def total(self) -> int:
        return self.records.planned.total() + self.replies.planned.total()

    async def finish_paid_calls(self) -> None:
        """Wait for what has been sent, and store what it cost."""
        try:
            await self.sender.finish()
        finally:
            await self.api.finish()


class Collector:
    """Holds each run's calls, and the scorers and budget that they share. Close it at the end."""

    def __init__(
        self,
        spec: EvaluationSpec,
        runs: Sequence[tuple[PreparedRun, Run]],
        namespace: Namespace,
        executor: Executor,
        shape: PoolShape,
        on_collected: Callable[[str], None] = lambda _message: None,
    ) -> None:
        """This first collects the vendor's batches that have ended, and tells `on_collected`."""
        deadline = spec.workers.decode_deadline_seconds
        self.runs: list[RunCalls] = []
        self._latencies = Latencies()
        history = namespace.history(runs[0][1].name).owner
        log = self.log = SpendingLog.of(history)
        collected = settle_ended(history, log, spec.sources.values(), on_collected)
        for prepared, run in runs:
            records = RecordIndex(prepared, namespace, executor.map)
            known = self.runs[0].replies if self.runs else None
            begun = _first_attempt(prepared, run, namespace)
            own_history = namespace.history(run.name)
            replies = ReplyIndex(prepared, own_history, known, collected.answers, begun)
            calls = RunCalls(prepared, run, records, replies)
            calls.records.latencies = calls.replies.latencies = self._latencies
            self.runs.append(calls)
            try:
                require_requests_fit(calls.replies, deadline)
            except InputError as error:
                calls.error = error
        first = self.runs[0]
        if any(c.replies.unfinished or c.prepared.plan.trigger for c in self.runs if not c.error):
            log.take_over()  # from here on, a driver that was replaced can reserve nothing
        self._outstanding = Outstanding(history, collected)
        self._undercharge = undercharge(history, log, first.replies)
        budget = Budget(log, first.replies.stored.paid, spec.spending_cap, self._undercharge)
        self._batches = BatchScheduler(
            executor, shape, namespace, first.run, deadline, self._on_batch_error
        )
        for calls in self.runs:
            new_worker = partial(ApiWorker, calls.replies.roles, history, calls.run, deadline)
            workers = [executor.api_worker(new_worker, shape) for _ in range(shape.api_workers)]
            sibling = None if calls is first else first.api
            calls.api = ApiDispatcher(calls.replies, budget, workers, sibling)
            calls.sender = MessageBatchSender(calls.replies, calls.api, budget, self._outstanding)
            calls.questions = ReplyScheduler(calls.replies, calls.api, self._batches, calls.sender)
        collected.count_in(first.api.traffic)
        self._ran_its_course = False
        self._activity = ""
        self._runner = asyncio.Runner()  # every round needs the same event loop

    def warnings(self, calls: RunCalls) -> list[str]:
        warnings = calls.questions.warnings + undercharge_warnings(self._undercharge)
        warnings += self._outstanding.warnings
        if damaged := len(calls.records.damaged | calls.replies.damaged):
            warnings.append(f"Damaged stored objects were ignored, and made again: {damaged}.")
        if calls.prepared.plan.probes and calls.calls.failed:
            entries = chain(calls.records.failed_entries(), calls.replies.entries())
            probes = calls.records.planned_probes.total() + calls.replies.planned_probes.total()
            warnings += probe_failure_warnings(entries, probes)
        return warnings

    def progress(self) -> dict[str, Any]:
        """The fields of `Progress` that count calls and money, over all the runs."""
        models: dict[str, Calls] = {}
        for name, count in (item for calls in self.runs for item in calls.models.items()):
            models[name] = models.get(name, Calls()) + count
        disagreement: Counter[str] = Counter()
        for calls in self.runs:
            disagreement.update(dict(calls.replies.disagreement or {}))
        # While the others go on, what a failed run has left is no longer ahead.
        goes_on = not all(calls.has_failed for calls in self.runs)
        return {
            "models": models,
            "total": sum(c.calls.done if c.has_failed and goes_on else c.total for c in self.runs),
            "latency": self._latencies.summary(),
            "spending": self.runs[0].api.spending,
            "disagreement": Disagreement(**disagreement) if disagreement else None,
            "last_batch_at": self._outstanding.last_sent_at,
        }

    def collect(self, runs: Sequence[RunCalls], on_tick: OnTick) -> None:
        """Get every answer that is due for these runs.

        A fault of one run, or a pause, becomes that run's `error`. Any other is raised, as is an
        error from `on_tick`, which is given the progress.
        """
        self._ran_its_course = False
        try:
            self._runner.run(self._collect(runs, on_tick))
        except ExceptionGroup as errors:
            raise gravest(errors) from None
        if pending := self._outstanding.pending:
            # Their results free the money that is held for them, and somebody must come for them.
            for calls in runs:
                if isinstance(calls.error, BudgetReachedError | QuotaReachedError):
                    calls.error = pending
        self._ran_its_course = not any(isinstance(c.error, PausedError) for c in self.runs)

    def close(self) -> None:
        self._runner.close()
        if self._ran_its_course:  # running again then tries the failed calls again, as on any tier
            with suppress(StoreError):
                self._outstanding.records.forget_settled()

    async def _collect(self, runs: Sequence[RunCalls], on_tick: OnTick) -> None:
        work, interrupted = asyncio.create_task(self._score_and_ask(runs)), False
        try:
            await self._follow(work, on_tick)
        except (asyncio.CancelledError, KeyboardInterrupt):
            interrupted = True  # a batch can take minutes, and is free to repeat
            raise
        finally:
            work.cancel()
            await asyncio.wait([work])
            if self._batches.in_flight or any(calls.api.in_flight for calls in runs):
                self._activity = _STOPPING
            ending = asyncio.create_task(self._finish(runs, wait_for_batches=not interrupted))
            while not ending.done():
                with suppress(ReelcheckError):  # the run is ending already
                    await self._follow(ending, on_tick)
            ending.result()

    async def _score_and_ask(self, runs: Sequence[RunCalls]) -> None:
        self._activity, checked = "Trying the API keys", None
        for calls in runs:
            if await self._check_keys(calls):
                checked = calls
                break
        self._activity = ""
        async with asyncio.TaskGroup() as tasks:
            serving = tasks.create_task(self._batches.serve())
            is_scoring = self._submit_batches(runs)
            for calls in runs:
                if calls is checked or await self._check_keys(calls):
                    await self._ask(calls, calls.questions.run_round())
                await calls.finish_paid_calls()
            while is_scoring:
                await self._batches.panel_scored()
                # A call that two runs share was left to the first, which may have failed.
                for calls in runs:
                    calls.records.adopt_from(c.records for c in runs if c is not calls)
                is_scoring = len(runs) > 1 and self._submit_batches(runs)
            serving.cancel()

    def _submit_batches(self, runs: Sequence[RunCalls]) -> bool:
        """Queue the missing calls to open models, and return whether there are any."""
        live = [calls.records for calls in runs if not calls.has_failed]
        return self._batches.submit_panel(missing_batches(live))

    async def _check_keys(self, calls: RunCalls) -> bool:
        """Try the keys that a run needs, and return whether it may go on to its paid calls."""
        if not calls.error:
            calls.replies.catch_up()
            await self._ask(calls, calls.api.check_keys(calls.replies.roles_to_call()))
        return not calls.error

    async def _ask(self, calls: RunCalls, asking: Coroutine[Any, Any, None]) -> None:
        """Await a run's paid calls, and keep their error from ending the scoring or other runs."""
        task = calls.asking = asyncio.create_task(asking)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            await asyncio.wait([task])
        if error := None if task.cancelled() else task.exception():
            error = gravest(error) if isinstance(error, ExceptionGroup) else error
            if not isinstance(error, ReelcheckError) or ends_every_dataset(error):
                raise error
            self._stop(calls, error)

    def _on_batch_error(self, index: CallIndex, error: ReelcheckError) -> None:
        self._stop(next(c for c in self.runs if index in (c.records, c.replies)), error)

    def _stop(self, calls: RunCalls, error: ReelcheckError) -> None:
        if not calls.has_failed:
            calls.error = error
        if calls.has_failed:
            self._batches.drop(calls.records, calls.replies)
            if calls.asking:
                calls.asking.cancel()
        if all(other.has_failed for other in self.runs):
            self._activity = _STOPPING

    async def _finish(self, runs: Sequence[RunCalls], *, wait_for_batches: bool) -> None:
        batches = asyncio.create_task(self._batches.finish(wait=wait_for_batches))
        try:
            await asyncio.gather(*(calls.finish_paid_calls() for calls in runs))
        finally:
            await batches

    async def _follow(self, task: asyncio.Task[None], on_tick: OnTick) -> None:
        """Report progress until the task ends, and raise what it raises."""
        while not (await asyncio.wait([task], timeout=TICK_SECONDS))[0]:
            progress = self.progress()
            progress["message"] = (
                self._activity or self._batches.activity or self._outstanding.activity
            )
            progress["waiting_for_scorer"] = self._batches.waiting_for_scorer
            await asyncio.to_thread(on_tick, progress)
        task.result()


def _first_attempt(prepared: PreparedRun, run: Run, namespace: Namespace) -> datetime | None:
    """When an unfinished run on the batch tier began. Such a run always takes several attempts."""
    if any(model.tier == "batch" for model in prepared.plan.sources.values()):
        with suppress(IntegrityError):
            card = read_card(namespace.listing, key_of(run.reference))
            return card.date if card and not run.finished_manifest() else None
    return None


def gravest(errors: ExceptionGroup[Exception]) -> Exception:
    """The one error to report from a group: a failure, if there is any, before a pause."""
    leaves = [gravest(e) if isinstance(e, ExceptionGroup) else e for e in errors.exceptions]
    return min(leaves, key=lambda error: isinstance(error, PausedError))
