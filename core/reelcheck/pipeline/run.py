"""The steps of a run, in order. A laptop, a cluster job and the tests all run these.

1. Take the lease on the Evaluation's name, so that no other driver does the same work.
2. Plan: pin the models, checksum the videos, split the questions, and store the plan.
3. Collect the answers that are not stored yet.
4. With a trigger, decide which questions go to the resolver, and collect again.
5. Seal the manifest, which names the one stored result that counts for each call.
6. Work out the results from the manifest, and write the report.

The store is the only state, so after a crash at any point the next run does only what is missing.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from reelcheck.collect.collector import Collector
from reelcheck.collect.executor import Executor
from reelcheck.collect.failures import require_few_failures
from reelcheck.errors import IntegrityError, PausedError, ReelcheckError, StoreError
from reelcheck.job.permissions import Permissions
from reelcheck.job.progress import Progress, UsedCheckpoint
from reelcheck.job.tracker import Tracker
from reelcheck.pipeline.finish import ReportInputs, finish_run, questions_to_escalate
from reelcheck.planning.prepare import PreparedRun, commit, prepare
from reelcheck.results.report import Report
from reelcheck.results.summary import Summary
from reelcheck.runs.fresh import finish_rounds
from reelcheck.runs.plan import Plan
from reelcheck.spec.evaluation import Evaluation
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.lease import Lease
from reelcheck.store.manifest import Entry, entries_to_bytes, seal_manifest


@dataclass(frozen=True)
class FinishedRun:
    """A run, the digest of the manifest behind its results, and its report."""

    run: Run
    manifest: str
    report: Report


def run_evaluation(
    evaluation: Evaluation,
    store: Store,
    executor: Executor,
    *,
    job: str = "command-line",
    permissions: Permissions | None = None,
    fresh: bool = False,
    on_progress: Callable[[Progress], None] = lambda _progress: None,
    on_warning: Callable[[str], None] = lambda _warning: None,
    on_finished: Callable[[FinishedRun], None] = lambda _finished: None,
) -> FinishedRun:
    """Run an Evaluation, or resume it.

    `job` names the progress object. `on_warning` gets the plan's warnings before anything is paid
    for; the report repeats those about the data. `fresh` asks the servers anew, or goes on doing so
    until a run has finished and `on_finished` has returned.
    """
    namespace = Namespace(store, evaluation.metadata.namespace)
    history = namespace.history(evaluation.metadata.name)
    tracker, shape = Tracker(history, job, on_progress), executor.pool_shape(evaluation.spec)

    def waiting(holder: str) -> None:
        message = f"Waiting for {holder}, which has this run, to finish or to fall silent for 30 s"
        tracker.enter("Waiting", message)

    with Lease(history.lease, waiting) as lease:
        try:
            started = time.monotonic()
            tracker.enter("Planning", "Reading the questions, and checksumming models and videos")
            prepared = prepare(
                evaluation, namespace, on_gpu=shape.gpus > 0, permissions=permissions, fresh=fresh
            )
            lease.check()
            run = commit(prepared, history)
            for warning in filter(None, [*prepared.warnings, shape.warning]):
                on_warning(warning)
            tracker.update(run=run.reference, checkpoints=used_checkpoints(prepared.plan))
            tracker.enter("Planning", "Finding the answers that are already stored")
            collector = Collector(evaluation.spec, prepared, namespace, run, executor, shape)
            with closing(collector):
                attempt = _Attempt(evaluation, namespace, run, executor, collector, tracker, lease)
                finished = attempt.complete(started)
            location = f"{run.results(finished.manifest).uri}/{layout.REPORT_HTML}"
            tracker.enter("Complete", report=location, results=Summary.of(finished.report))
        except Exception as error:
            reason = error.reason if isinstance(error, ReelcheckError) else "InternalError"
            with suppress(StoreError):
                paused = isinstance(error, PausedError)
                tracker.enter("Paused" if paused else "Failed", str(error), reason=reason)
            raise
        on_finished(finished)
        finish_rounds(history, prepared.plan)
        return finished


@dataclass(frozen=True)
class _Attempt:
    """Steps 3 to 6, for a run whose plan is stored."""

    evaluation: Evaluation
    namespace: Namespace
    run: Run
    executor: Executor
    collector: Collector
    tracker: Tracker
    lease: Lease

    def complete(self, started: float) -> FinishedRun:
        try:
            return self._collect_and_finish(started)
        except IntegrityError:
            # Records that an earlier manifest names are first opened by the last step.
            if not self.collector.records.forget_damaged():
                raise
        return self._collect_and_finish(started)

    def _collect_and_finish(self, started: float) -> FinishedRun:
        collector, prepared = self.collector, self.collector.records.prepared
        manifest = self._seal(prepared, self._collect())
        if prepared.plan.trigger:
            chosen = self.executor.call(questions_to_escalate, self.namespace, self.run, manifest)
            collector.replies.escalate(chosen)
            manifest = self._seal(prepared, self._collect(), collector.replies.spare_entries())
        spending = self.tracker.progress.spending
        inputs = ReportInputs(
            spec=self.evaluation.spec,
            series=prepared.series,
            baseline=prepared.baseline,
            videos=prepared.videos,
            calls=self.tracker.progress.calls,
            reused_replies=collector.replies.reused(collector.replies.planned),
            seconds=time.monotonic() - started,
            charged_usd=spending.charged_usd if spending else None,
            warnings=list(dict.fromkeys(prepared.warnings + collector.warnings)),
        )
        arguments = (self.namespace, self.run, manifest, inputs, self.executor.map)
        return FinishedRun(self.run, manifest, self.executor.call(finish_run, *arguments))

    def _collect(self) -> list[Entry]:
        self.tracker.enter("Scoring", "Starting the workers", **self.collector.progress())
        self.tracker.check()
        try:
            self.collector.collect(self._on_tick)
        finally:
            self.tracker.update(**self.collector.progress())
        self.tracker.enter("Checking", "Working out the results")
        return self.collector.records.entries() + self.collector.replies.entries()

    def _on_tick(self, progress: dict[str, Any]) -> None:
        self.lease.check()
        self.tracker.count(**progress)
        self.tracker.check()

    def _seal(
        self, prepared: PreparedRun, entries: list[Entry], spare: Sequence[Entry] = ()
    ) -> str:
        store = self.run.store
        store.put(layout.FAILURES, entries_to_bytes([entry for entry in entries if entry.failure]))
        listed_at = f"{store.uri}/{layout.FAILURES}"
        require_few_failures(prepared.plan, prepared.questions, entries, listed_at)
        self.lease.check()
        return seal_manifest(self.run, [*entries, *spare])


def used_checkpoints(plan: Plan) -> dict[str, UsedCheckpoint]:
    """The weights that each open model was pinned to, for the run's status."""
    pointers = {name: model.model for name, model in plan.sources.items() if model.pointer}
    return {
        m.name: UsedCheckpoint(path=m.source, digest=m.revision, pointer=pointers.get(m.name))
        for m in plan.models
    }
