"""The one pipeline: plan, collect, seal the manifest, and run the final task."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import ray
from ray.exceptions import RayError

from reelcheck.collected import require_few_failures
from reelcheck.errors import ReelcheckError, StoreError
from reelcheck.finish import finish_run
from reelcheck.planning.ledger import Ledger
from reelcheck.planning.permissions import Permissions
from reelcheck.planning.prepare import Prepared, commit, prepare
from reelcheck.progress import Progress, Summary
from reelcheck.report.schema import Report
from reelcheck.spec import Evaluation
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.lease import Lease
from reelcheck.store.manifest import entries_to_bytes, seal_manifest
from reelcheck_ray.collection import Collection, result_of
from reelcheck_ray.sizing import pool_shape, require_room
from reelcheck_ray.tracker import Tracker

# It reserves nothing, so that another run's scorers cannot keep it waiting.
_finish_run = ray.remote(num_cpus=0)(finish_run)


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
    if embedded:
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
                tracker.enter("Failed", str(error), reason=reason)
            raise


def _run(
    evaluation: Evaluation,
    namespace: Namespace,
    permissions: Permissions | None,
    tracker: Tracker,
    lease: Lease,
) -> Finished:
    tracker.enter("Planning", "Pinning models and checksumming videos")
    spec = evaluation.spec
    shape = pool_shape(spec.workers, _nodes())
    prepared = prepare(evaluation, namespace, on_gpu=shape.gpus > 0, permissions=permissions)
    lease.check()
    run = commit(prepared, namespace.history(evaluation.metadata.name))

    ledger = Ledger(prepared, namespace)
    total = ledger.calls_for_each_model * len(spec.panel.models)
    tracker.enter("Scoring", run=run.reference, total=total, models=ledger.calls)
    collection = Collection(
        ledger,
        namespace,
        run,
        shape,
        decode_deadline_seconds=spec.workers.decode_deadline_seconds,
        panel=spec.panel,
    )
    wanted = f"{shape.gpus:g} GPU" if shape.gpus else f"{shape.threads} CPUs"

    def tick() -> None:
        lease.check()
        starved = collection.waiting_for_resources
        tracker.count(ledger.calls, f"Waiting for a scorer with {wanted}" if starved else "")

    collection.run(tick)

    tracker.enter("Checking", "Running the target check", models=ledger.calls)
    manifest = _seal(prepared, run, ledger)
    warnings = list(prepared.warnings)
    if ledger.damaged:
        warnings.append(f"Damaged record objects were passed over: {len(set(ledger.damaged))}.")
    lease.check()
    try:
        report = result_of(
            _finish_run.remote(namespace, run, manifest, tracker.progress.calls, warnings)
        )
    except RayError as error:
        raise ReelcheckError(f"the final task failed; the records are kept: {error}") from error
    location = f"{run.results(manifest).uri}/{layout.REPORT_HTML}"
    tracker.enter("Complete", report=location, results=Summary.of(report))
    return Finished(run, manifest, report)


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _seal(prepared: Prepared, run: Run, ledger: Ledger) -> str:
    entries = ledger.entries()
    run.store.put(layout.FAILURES, entries_to_bytes([entry for entry in entries if entry.failure]))
    listed_at = f"{run.store.uri}/{layout.FAILURES}"
    require_few_failures(prepared.plan, prepared.questions, entries, listed_at)
    return seal_manifest(run, entries)
