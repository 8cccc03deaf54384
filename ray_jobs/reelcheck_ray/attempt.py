"""One attempt at a planned run: collect what is missing, seal the manifest, and finish."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import ray
from ray.exceptions import RayError

from reelcheck.collect.failures import require_few_failures
from reelcheck.collect.record_index import RecordIndex
from reelcheck.errors import IntegrityError, PausedError, ReelcheckError, StoreError
from reelcheck.job.progress import Phase, UsedCheckpoint
from reelcheck.job.tracker import Tracker
from reelcheck.pipeline.finish import ReportInputs, finish_run, questions_to_escalate
from reelcheck.planning.prepare import PreparedRun
from reelcheck.results.report import Calls, Report
from reelcheck.runs.plan import Plan
from reelcheck.spec.evaluation import Evaluation
from reelcheck.store import layout
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.lease import Lease
from reelcheck.store.manifest import Entry, entries_to_bytes, seal_manifest
from reelcheck_ray.collection import Collection
from reelcheck_ray.errors import result_of
from reelcheck_ray.replies import ReplyCollection
from reelcheck_ray.sizing import PoolShape
from reelcheck_ray.studies import as_tasks

T = TypeVar("T")


class Attempt:
    def __init__(
        self,
        evaluation: Evaluation,
        prepared: PreparedRun,
        namespace: Namespace,
        run: Run,
        shape: PoolShape,
        nodes: int,
        tracker: Tracker,
        lease: Lease,
    ) -> None:
        self._spec = evaluation.spec
        self._prepared, self._namespace, self._run = prepared, namespace, run
        self._shape, self._tracker, self._lease = shape, tracker, lease
        self._calls_apis = not all(model.is_local for model in self._spec.sources.values())
        self._ledger = RecordIndex(prepared, namespace, trust_sealed=True)
        self._collection: Collection | None = None
        history = namespace.history(run.name)
        self._new_stage = partial(ReplyCollection, self._spec, prepared, history, run, shape, nodes)
        self._stages = [self._new_stage()]

    def run(self, started: float) -> tuple[str, Report]:
        """The manifest's digest, and the report."""
        checkpoints = used_checkpoints(self._prepared.plan)
        self._enter("Scoring", run=self._run.reference, checkpoints=checkpoints)
        # APIs come first, so that a wrong key shows before hours of scoring, not after them.
        try:
            self._collect_replies()
        except PausedError:
            self._score()
            raise
        self._score()
        try:
            return self._finish(started)
        except IntegrityError:
            if not self._ledger.recheck():
                raise
        self._enter("Scoring", "Computing damaged records again")
        self._score()
        return self._finish(started)

    def _collect_replies(self) -> None:
        self._tracker.check()
        stage = self._stages[-1]
        try:
            stage.run(lambda: self._tick(stage.flow.waiting_for_scorer, stage.flow.message))
        finally:
            with suppress(StoreError):
                self._enter("Scoring")

    def _score(self) -> None:
        if self._spec.panel:
            self._tracker.check()
            self._collection = collection = Collection(
                self._ledger,
                self._namespace,
                self._run,
                self._shape,
                decode_deadline_seconds=self._spec.workers.decode_deadline_seconds,
                panel=self._spec.panel,
            )
            collection.run(lambda: self._tick(collection.waiting_for_resources))

    def _finish(self, started: float) -> tuple[str, Report]:
        self._enter("Checking", "Working out the results")
        entries = self._ledger.entries() + self._stages[0].account.entries()
        manifest = self._seal(entries)
        if self._prepared.plan.trigger:
            self._lease.check()
            chosen = _as_task(questions_to_escalate, self._namespace, self._run, manifest)
            self._stages.append(self._new_stage(chosen))
            self._enter("Scoring")
            self._collect_replies()
            self._enter("Checking", "Working out the results")
            account = self._stages[-1].account
            spare = account.stored_entries(self._prepared.questions)
            manifest = self._seal(entries + account.entries(), spare)

        warnings = self._prepared.warnings + [w for s in self._stages for w in s.flow.warnings]
        if damaged := {*self._ledger.damaged, *self._stages[0].account.damaged}:
            warnings.append(f"Damaged record objects were passed over: {len(damaged)}.")
        self._lease.check()
        inputs = ReportInputs(
            self._spec,
            self._prepared.series,
            self._prepared.baseline,
            self._prepared.videos,
            calls=self._tracker.progress.calls,
            seconds=time.monotonic() - started,
            charged_usd=self._stages[-1].flow.spending.charged_usd if self._calls_apis else None,
            warnings=list(dict.fromkeys(warnings)),
        )
        arguments = (self._namespace, self._run, manifest, inputs, as_tasks)
        return manifest, _as_task(finish_run, *arguments)

    def _seal(self, entries: Sequence[Entry], spare: Sequence[Entry] = ()) -> str:
        store, prepared = self._run.store, self._prepared
        store.put(layout.FAILURES, entries_to_bytes([entry for entry in entries if entry.failure]))
        listed_at = f"{store.uri}/{layout.FAILURES}"
        require_few_failures(prepared.plan, prepared.questions, entries, listed_at)
        return seal_manifest(self._run, [*entries, *spare])

    def _enter(self, phase: Phase, message: str = "", **fields: Any) -> None:
        self._tracker.enter(phase, message, **self._totals(), **fields)

    def _tick(self, waiting: bool, message: str = "") -> None:
        self._lease.check()
        if waiting:
            message = f"Waiting for a scorer with {self._shape.description}"
        self._tracker.count(message=message, waiting_for_scorer=waiting, **self._totals())
        self._tracker.check()

    def _totals(self) -> dict[str, Any]:
        models = dict(self._ledger.calls)
        latency = self._collection.latencies.summary() if self._collection else {}
        total = self._ledger.calls_for_each_model * len(models)
        for stage in self._stages:
            models |= {
                role: models.get(role, Calls()) + n for role, n in stage.account.calls.items()
            }
            latency |= stage.flow.latencies.summary()
            total += stage.account.planned.total()
        return {
            "models": models,
            "total": total,
            "spending": self._stages[-1].flow.spending if self._calls_apis else None,
            "disagreement": self._stages[0].flow.disagreement,
            "latency": latency,
        }


def _as_task(function: Callable[..., T], *arguments: object) -> T:
    """It reserves nothing, so that another run's scorers cannot keep it waiting."""
    task: Any = ray.remote(num_cpus=0)(function)
    try:
        return cast(T, result_of(task.remote(*arguments)))
    except RayError as error:
        raise ReelcheckError(f"the final task failed; the records are kept: {error}") from error


def used_checkpoints(plan: Plan) -> dict[str, UsedCheckpoint]:
    pointers = {name: model.model for name, model in plan.sources.items() if model.pointer}
    return {
        m.name: UsedCheckpoint(path=m.source, digest=m.revision, pointer=pointers.get(m.name))
        for m in plan.models
    }
