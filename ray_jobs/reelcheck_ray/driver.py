"""The one pipeline: plan, collect, seal the manifest, and run the final task."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import ray
from ray.exceptions import RayError

from reelcheck.errors import PausedError, ReelcheckError, StoreError
from reelcheck.failures import require_few_failures
from reelcheck.finish import Wishes, finish_run, questions_to_escalate
from reelcheck.planning.ledger import Ledger
from reelcheck.planning.permissions import Permissions
from reelcheck.planning.plan import Plan
from reelcheck.planning.prepare import Prepared, commit, prepare
from reelcheck.progress import Phase, Progress, UsedCheckpoint
from reelcheck.report.schema import Calls, Origin, Report
from reelcheck.spec import Evaluation, EvaluationSpec
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.lease import Lease
from reelcheck.store.manifest import Entry, entries_to_bytes, seal_manifest
from reelcheck.summary import Summary
from reelcheck_ray.collection import Collection
from reelcheck_ray.replies import ReplyCollection
from reelcheck_ray.results import result_of
from reelcheck_ray.sizing import PoolShape, pool_shape, require_room
from reelcheck_ray.studies import as_tasks
from reelcheck_ray.tracker import Tracker

T = TypeVar("T")


@dataclass(frozen=True)
class Finished:
    run: Run
    manifest: str
    report: Report


def run_evaluation(
    evaluation: Evaluation,
    store: Store,
    *,
    job: str = "command-line",
    permissions: Permissions | None = None,
    watcher: Callable[[Progress], None] = lambda _progress: None,
    embedded: bool = False,
) -> Finished:
    """Run or resume on the Ray cluster that this process has joined."""
    if embedded and any(model.is_local for model in evaluation.spec.sources.values()):
        require_room(pool_shape(evaluation.spec.workers, _nodes()), _nodes())
    namespace = Namespace(store, evaluation.metadata.namespace)
    history = namespace.history(evaluation.metadata.name)
    tracker = Tracker(history, job, watcher)

    def waiting(holder: str) -> None:
        tracker.enter("Waiting", f"Driver {holder} has this run; waiting until it ends or lapses")

    with Lease(history.lease, waiting) as lease:
        try:
            return _run(evaluation, namespace, permissions, tracker, lease)
        except Exception as error:
            reason = error.reason if isinstance(error, ReelcheckError) else "InternalError"
            with suppress(StoreError):
                tracker.enter(
                    "Paused" if isinstance(error, PausedError) else "Failed",
                    str(error),
                    reason=reason,
                )
            raise


def _run(
    evaluation: Evaluation,
    namespace: Namespace,
    permissions: Permissions | None,
    tracker: Tracker,
    lease: Lease,
) -> Finished:
    started = time.monotonic()
    tracker.enter("Planning", "Pinning models and checksumming videos")
    spec, history = evaluation.spec, namespace.history(evaluation.metadata.name)
    shape = pool_shape(spec.workers, _nodes())
    prepared = prepare(evaluation, namespace, on_gpu=shape.gpus > 0, permissions=permissions)
    lease.check()
    run = commit(prepared, history)
    for warning in prepared.warnings:  # while stopping the run still saves something
        print(f"Warning: {warning}", file=sys.stderr)

    ledger = Ledger(prepared, namespace)
    stages = [ReplyCollection(spec, prepared, history, run, shape, len(_nodes()))]
    calls_apis = not all(model.is_local for model in spec.sources.values())
    collection = _panel_collection(spec, ledger, namespace, run, shape)
    starved = f"Waiting for a scorer with {shape.description}"

    def tick(waiting: bool, message: str = "") -> None:
        lease.check()
        tracker.count(
            message=starved if waiting else message, waiting_for_scorer=waiting, **totals()
        )
        tracker.check()

    def totals() -> dict[str, Any]:
        models, latency = dict(ledger.calls), collection.latencies.summary() if collection else {}
        total = ledger.calls_for_each_model * len(prepared.plan.scored_models)
        for stage in stages:
            models |= {
                role: models.get(role, Calls()) + n for role, n in stage.account.calls.items()
            }
            latency |= stage.flow.latencies.summary()
            total += stage.account.planned.total()
        return {
            "models": models,
            "total": total,
            "spending": stages[-1].flow.spending if calls_apis else None,
            "disagreement": stages[0].flow.disagreement,
            "latency": latency,
        }

    def enter(phase: Phase, message: str = "", **fields: Any) -> None:
        tracker.enter(phase, message, **totals(), **fields)

    def collect_replies(stage: ReplyCollection) -> None:
        tracker.check()
        try:
            stage.run(lambda: tick(stage.flow.waiting_for_scorer, stage.flow.message))
        finally:
            with suppress(StoreError):
                enter("Scoring")

    # APIs come first, so that a wrong key shows before hours of scoring, not after them.
    paused = None
    enter("Scoring", run=run.reference, checkpoints=_checkpoints(prepared.plan))
    try:
        collect_replies(stages[0])
    except PausedError as error:
        paused = error
    if collection:
        tracker.check()
        collection.run(lambda: tick(collection.waiting_for_resources))
    if paused:
        raise paused

    enter("Checking", "Working out the results")
    entries = ledger.entries() + stages[0].account.entries()
    manifest = _seal(prepared, run, entries)
    if prepared.plan.trigger:
        lease.check()
        chosen = _as_task(questions_to_escalate, namespace, run, manifest)
        stages.append(ReplyCollection(spec, prepared, history, run, shape, len(_nodes()), chosen))
        enter("Scoring")
        collect_replies(stages[1])
        enter("Checking", "Working out the results")
        account = stages[1].account
        spare = account.stored_entries(prepared.questions)
        manifest = _seal(prepared, run, entries + account.entries(), spare)

    warnings = prepared.warnings + [text for stage in stages for text in stage.flow.warnings]
    if damaged := {*ledger.damaged, *stages[0].account.damaged}:
        warnings.append(f"Damaged record objects were passed over: {len(damaged)}.")
    lease.check()
    attempt = Origin(
        calls=tracker.progress.calls,
        seconds=time.monotonic() - started,
        charged_usd=stages[-1].flow.spending.charged_usd if calls_apis else None,
        warnings=list(dict.fromkeys(warnings)),
    )
    wishes = Wishes.of(evaluation, prepared)
    report = _as_task(finish_run, namespace, run, manifest, attempt, wishes, as_tasks)
    location = f"{run.results(manifest).uri}/{layout.REPORT_HTML}"
    tracker.enter("Complete", report=location, results=Summary.of(report))
    return Finished(run, manifest, report)


def _as_task(function: Callable[..., T], *arguments: object) -> T:
    """It reserves nothing, so that another run's scorers cannot keep it waiting."""
    task: Any = ray.remote(num_cpus=0)(function)
    try:
        return cast(T, result_of(task.remote(*arguments)))
    except RayError as error:
        raise ReelcheckError(f"the final task failed; the records are kept: {error}") from error


def _panel_collection(
    spec: EvaluationSpec, ledger: Ledger, namespace: Namespace, run: Run, shape: PoolShape
) -> Collection | None:
    if spec.panel is None:
        return None
    deadline = spec.workers.decode_deadline_seconds
    return Collection(
        ledger, namespace, run, shape, decode_deadline_seconds=deadline, panel=spec.panel
    )


def _checkpoints(plan: Plan) -> dict[str, UsedCheckpoint]:
    pointers = {name: model.model for name, model in plan.sources.items() if model.pointer}
    return {
        m.name: UsedCheckpoint(path=m.source, digest=m.revision, pointer=pointers.get(m.name))
        for m in plan.models
    }


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _seal(
    prepared: Prepared, run: Run, entries: Sequence[Entry], spare: Sequence[Entry] = ()
) -> str:
    run.store.put(layout.FAILURES, entries_to_bytes([entry for entry in entries if entry.failure]))
    listed_at = f"{run.store.uri}/{layout.FAILURES}"
    require_few_failures(prepared.plan, prepared.questions, entries, listed_at)
    return seal_manifest(run, [*entries, *spare])
