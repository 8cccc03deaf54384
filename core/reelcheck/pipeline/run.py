"""The steps of a run, in order. A laptop, a cluster job and the tests all run these.

1. Take the lease on the Evaluation's name, so that no other driver does the same work.
2. Plan: pin the models, checksum the videos, split the questions, and store the plan.
3. Collect the answers that are not stored yet.
4. With a trigger, decide which questions go to the resolver, and collect again.
5. Seal the manifest, which names the one stored result that counts for each call.
6. Work out the results from the manifest, and write the report.
7. Send the results to the trackers that lack them.

A suite takes all its datasets through each of steps 2 to 6 together, and then writes its index.
The store is the only state, so after a crash at any point the next run does only what is missing.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from reelcheck.collect.executor import Executor
from reelcheck.collect.failures import failure_warnings
from reelcheck.errors import StoreError, StoreUnsuitableError
from reelcheck.job.driver_log import DriverLog
from reelcheck.job.log import drop_old_logs
from reelcheck.job.permissions import Permissions
from reelcheck.job.progress import Progress
from reelcheck.job.tracker import Tracker
from reelcheck.pipeline.attempt import Attempt, FinishedRun
from reelcheck.pipeline.suite import FinishedSuite, finish_suite, suite_error
from reelcheck.results.summary import Summary
from reelcheck.runs.fresh import finish_rounds
from reelcheck.spec.evaluation import Evaluation
from reelcheck.store.backends import Store
from reelcheck.store.layout import Namespace, RunHistory
from reelcheck.store.lease import Lease
from reelcheck.trackers.clients import require_usable
from reelcheck.trackers.send import Outgoing, send_results

Finished = FinishedRun | FinishedSuite


def run_evaluation(
    evaluation: Evaluation,
    store: Store,
    executor: Executor,
    *,
    job: str = "command-line",
    permissions: Permissions | None = None,
    fresh: bool = False,
    log: DriverLog | None = None,
    on_progress: Callable[[Progress], None] = lambda _progress: None,
    on_warning: Callable[[str], None] = lambda _warning: None,
    on_finished: Callable[[Finished], None] = lambda _finished: None,
) -> Finished:
    """Run an Evaluation, or resume it.

    `job` names the progress object. Without an open `log`, the run keeps one of its own from the
    time that it has the lease. `on_warning` gets the plan's warnings before anything is paid for;
    the report repeats those about the data. Last, it gets one for each tracker that failed.
    `fresh` asks the servers anew, or goes on doing so until a run has finished and `on_finished`
    has returned. If only some datasets of a suite finish, `on_finished` gets the suite, and then
    the error of the others is raised.
    """
    namespace = Namespace(store, evaluation.metadata.namespace)
    history = namespace.history(evaluation.metadata.name)
    tracker = Tracker(history, job, on_progress)

    with ExitStack() as stack:
        if log:
            tracker.watchers.append(log.follow)
        lease = _take_lease(history, tracker, stack)
        if not log:
            log = stack.enter_context(DriverLog(namespace, history.name, f"{job}-{lease.epoch}"))
            tracker.watchers.append(log.follow)
        with suppress(StoreError):  # the next attempt tries again
            drop_old_logs(namespace, history.name, evaluation.metadata.series)

        def warn(warning: str) -> None:
            log.add("WARNING", warning)
            on_warning(warning)

        attempt = Attempt(evaluation, namespace, executor, tracker, lease)
        try:
            if trackers := evaluation.spec.trackers:
                require_usable(trackers, in_cluster=permissions is not None)
            attempt.complete(permissions, warn, fresh=fresh)
            _log_results(attempt, log)
            unsent = _send_to_trackers(attempt, in_cluster=permissions is not None)
            for warning in unsent:
                warn(warning)
            finished = _conclude(attempt, " ".join(unsent), on_finished)
        except Exception as error:
            for fault in dict.fromkeys([error, *(m.error for m in attempt.members if m.error)]):
                log.add_traceback(fault)
            tracker.update(datasets=attempt.datasets(error))
            tracker.end_with(error)
            raise
        on_finished(finished)
        calls = attempt.members[0].calls
        assert calls
        finish_rounds(history, calls.prepared.plan)
        return finished


def _take_lease(history: RunHistory, tracker: Tracker, stack: ExitStack) -> Lease:
    def waiting(holder: str) -> None:
        message = f"Waiting for {holder}, which has this run, to finish or to fall silent for 30 s"
        tracker.enter("Waiting", message)

    try:
        return stack.enter_context(Lease(history.lease, waiting))
    except StoreUnsuitableError as error:
        tracker.end_with(error)
        raise


def _log_results(attempt: Attempt, log: DriverLog) -> None:
    for report in (member.finished.report for member in attempt.members if member.finished):
        for warning in failure_warnings(report.failures):
            log.add("WARNING", warning)
        log.add("INFO", f"{report.run}: {report.verdict}")


def _send_to_trackers(attempt: Attempt, *, in_cluster: bool) -> list[str]:
    """Send every finished result, and return the warnings.

    This comes before the run is marked as complete, since the operator then ends the job.
    """
    if not (trackers := attempt.evaluation.spec.trackers):
        return []

    def on_sending(message: str) -> None:
        attempt.lease.check()
        attempt.tracker.enter("Checking", message)

    results = [
        Outgoing(member.evaluation, done.run, done.manifest, done.report)
        for member in attempt.members
        if (done := member.finished)
    ]
    return list(send_results(trackers, results, in_cluster=in_cluster, on_sending=on_sending))


def _conclude(attempt: Attempt, unsent: str, on_finished: Callable[[Finished], None]) -> Finished:
    """Mark the Evaluation as complete, or raise what kept it from that.

    The message of a complete job says what its trackers lack.
    """
    tracker, members = attempt.tracker, attempt.members
    if not attempt.evaluation.spec.datasets:
        if members[0].error:
            raise members[0].error
        run = members[0].finished
        assert run
        results = Summary.of(run.report)
        tracker.enter("Complete", unsent, report=run.report_location, results=results)
        return run
    if any(member.finished for member in members):
        suite = finish_suite(attempt.namespace, attempt.evaluation.metadata.name, members)
        tracker.update(run=suite.reference, report=suite.report_location)
        if all(member.finished for member in members):
            tracker.enter("Complete", unsent, datasets=attempt.datasets())
            return suite
        on_finished(suite)
    raise suite_error(members)
