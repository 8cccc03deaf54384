"""The one pipeline: plan, collect, seal the manifest, and run the final task."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import ray

from reelcheck.errors import PausedError, ReelcheckError, StoreError
from reelcheck.job.permissions import Permissions
from reelcheck.job.progress import Progress
from reelcheck.job.tracker import Tracker
from reelcheck.planning.prepare import commit, prepare
from reelcheck.results.report import Report
from reelcheck.results.summary import Summary
from reelcheck.spec.evaluation import Evaluation
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.lease import Lease
from reelcheck_ray.attempt import Attempt
from reelcheck_ray.sizing import pool_shape, require_room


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
    history = namespace.history(evaluation.metadata.name)
    shape = pool_shape(evaluation.spec.workers, _nodes())
    prepared = prepare(evaluation, namespace, on_gpu=shape.gpus > 0, permissions=permissions)
    lease.check()
    run = commit(prepared, history)
    for warning in prepared.warnings:  # while stopping the run still saves something
        print(f"Warning: {warning}", file=sys.stderr)

    attempt = Attempt(evaluation, prepared, namespace, run, shape, len(_nodes()), tracker, lease)
    manifest, report = attempt.run(started)
    location = f"{run.results(manifest).uri}/{layout.REPORT_HTML}"
    tracker.enter("Complete", report=location, results=Summary.of(report))
    return Finished(run, manifest, report)


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]
