"""How an attempt ends, and what follows: a retry, a wait, a rest, or the end of the Evaluation.

A job that the operator wants gone is first asked to stop, since its calls in flight are already
paid for. The condition Stopping holds the cause until the job has ended or its time is up.
"""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from reelcheck.errors import BatchPendingError, StopRequestedError
from reelcheck.job.progress import BATCH_ENDED, FINAL_REASONS, BatchWait, Progress
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck_operator.api.conditions import BATCH_PENDING, Moment
from reelcheck_operator.api.status import KEPT_ATTEMPTS, EndedAttempt, Phase, Status
from reelcheck_operator.evaluations import batch_wait
from reelcheck_operator.evaluations.counts import without_rate
from reelcheck_operator.evaluations.findings import with_findings
from reelcheck_operator.evaluations.headline import final_message
from reelcheck_operator.launchers.launcher import (
    AUTOSCALER_DIED,
    HEAD_NODE_LOST,
    Cause,
    Job,
    longest_call_seconds,
)

# A driver that has written its final status gets this long to release its lease and exit.
EXIT_GRACE = timedelta(seconds=30)
START_DEADLINE = "StartDeadlineExceeded"
PROGRESS_DEADLINE = "ProgressDeadlineExceeded"
SPEC_CHANGED = Cause("SpecChanged", "The spec has changed")

_SUSPENDED = Cause("SuspendedBySpec", "spec.suspend is set")
_DELETED = Cause("Deleted", "The Evaluation is being deleted")
# A stop for one of these reasons counts as a failure.
_FAULTS = (START_DEADLINE, PROGRESS_DEADLINE, AUTOSCALER_DIED, HEAD_NODE_LOST)
# For a job whose spec can no longer be read for its timeouts. The job normally ends long before.
_UNKNOWN_CALL_SECONDS = 3600
_MAX_RETRY_SECONDS = 360
_MAX_ATTEMPT_CHARACTERS = 1000


def pays(spec: EvaluationSpec) -> bool:
    """Return whether the spec's job can make calls that cost money."""
    return not all(model.is_local for model in spec.sources.values())


@dataclass(frozen=True)
class Endings:
    """The transitions that end an attempt, for one spec at one moment."""

    spec: EvaluationSpec
    at: Moment
    retry_seconds: float = 10
    deleted: bool = False

    def between_jobs(self, status: Status) -> Status:
        """Suspend or resume an Evaluation that has no job."""
        if self.deleted or self.spec.suspend:
            return self._halted(status, "Suspended", _DELETED if self.deleted else _SUSPENDED)
        if status.phase == "Suspended" or (status.phase == "Paused" and self._outdated(status)):
            return self._resumed(status)
        return status

    def _outdated(self, status: Status) -> Cause | None:
        """Return how the user has deleted, suspended or edited what the job was given."""
        if self.deleted or self.spec.suspend:
            return _DELETED if self.deleted else _SUSPENDED
        return SPEC_CHANGED if self.at.generation > (status.job_generation or math.inf) else None

    def _cause_to_stop(self, status: Status) -> Cause | None:
        """A request to stop cannot be taken back, so its cause stands even if the edit is."""
        stopping = status.condition("Stopping")
        return Cause(stopping.reason, stopping.message) if stopping else self._outdated(status)

    def _has_elapsed(self, time: datetime | None, seconds: float | None) -> bool:
        return bool(time and seconds and (self.at.now - time).total_seconds() >= seconds)

    def _stop(self, status: Status, cause: Cause, *, drain: bool) -> Status:
        """End the job: at once, or with `drain` once it has had time to finish its slowest call."""
        draining = drain and _draining(status, cause, longest_call_seconds(self.spec), self.at)
        return draining or self._stopped(status, cause)

    def _stopped(self, status: Status, cause: Cause) -> Status:
        if cause.reason not in _FAULTS or self._outdated(status):
            return self.between_jobs(self._without_job(status, cause))
        # With no answer stored, the cause is more likely a mistake than a shortage of nodes.
        # Release 0.1's status has no `storedCalls`.
        stored = status.stored_calls or (status.progress and status.progress.made)
        if cause.reason == START_DEADLINE and not (stored or status.has_sent_batches):
            return failed(status, *cause, self.at)
        return self._retried(status, cause)

    def _ended_by_driver(self, status: Status, progress: Progress, job: Job | None) -> Status:
        """Apply a final status other than Complete that the driver wrote."""
        cause = Cause(progress.reason or "RunFailed", progress.message)
        of_batches = cause.reason in (BatchPendingError.reason, BATCH_ENDED)
        if (spared := status.results_by_dataset) and not (of_batches or status.waits_for_batch):
            status = with_findings(status, spared, self.at, of_all=False)
        if cause.reason in FINAL_REASONS:
            return failed(status.without_conditions("Started"), *cause, self.at)
        if asked := self._cause_to_stop(status):
            return self._stopped(status, asked)
        if progress.phase == "Failed":
            if job and job.ended and job.trouble:  # a dying head may let its driver fail first
                cause = Cause(job.trouble.reason, f"{job.trouble.message} Then: {cause.message}")
            return self._retried(status, cause)
        if cause.reason == BATCH_ENDED:
            return batch_wait.wait_ended(self._without_job(status, cause), cause, self.at)
        if cause.reason == BatchPendingError.reason:
            return self._waiting_for_batch(status, cause, progress.batch_wait)
        if cause.reason == StopRequestedError.reason:  # by an operator that then lost its status
            return self._without_job(status, cause)
        return self._halted(self._without_job(status, cause), "Paused", cause)

    def _ended_without_status(self, status: Status, job: Job | None) -> Status:
        """Handle a job that ended or vanished before it wrote a final status."""
        if job and job.state == "INVALID":
            return failed(status, "JobInvalid", f"KubeRay refused the job: {job.message}", self.at)
        if asked := self._cause_to_stop(status):
            return self._stopped(status, asked)
        if job is None:
            return self._retried(status, Cause("JobLost", f"The job {status.job} is gone."))
        reason = "JobStopped" if job.state == "STOPPED" else "JobFailed"
        ended = Cause(reason, f"The job {status.job} ended early. {job.message}")
        return self._retried(status, job.trouble or ended)

    def _retried(self, status: Status, cause: Cause) -> Status:
        """Count a failure, and schedule a retry unless `backoffLimit` is used up."""
        if (pods := status.condition("PodsHealthy")) and pods.message not in cause.message:
            cause = Cause(cause.reason, f"{cause.message} Before that: {pods.message}")
        if batch_wait.may_look_again(status, self.at):
            failure = f"The last look at the vendor's batches failed: {cause.message}"
            return self._waiting_for_batch(status, Cause(cause.reason, failure), None)
        status = self._without_job(status, cause).updated(failures=status.failures + 1)
        limit = self.spec.backoff_limit
        if status.failures > limit:
            message = f"Gave up at backoffLimit ({limit}); the records are kept. {cause.message}"
            return failed(status, cause.reason, message, self.at)
        wait = min(self.retry_seconds * 2 ** (status.failures - 1), _MAX_RETRY_SECONDS)
        message = f"Retry {status.failures} of {limit} follows in {wait:g} s. {cause.message}"
        status = status.with_condition(self.at, "Submitted", "False", cause.reason, message)
        return status.updated(message=message, retry_time=self.at.now + timedelta(seconds=wait))

    def _waiting_for_batch(self, status: Status, cause: Cause, wait: BatchWait | None) -> Status:
        status = self._without_job(status, cause)
        return batch_wait.waiting(status, cause.message, wait, self.at, self.retry_seconds)

    def _without_job(self, status: Status, cause: Cause) -> Status:
        status = _idle(status, cause, self.at).without_conditions("Started", "Observed")
        return status.updated(phase="Pending", message=cause.message)

    def _halted(self, status: Status, phase: Phase, cause: Cause) -> Status:
        """Enter the phase Suspended or Paused, which only an edit of the spec ends."""
        status = status.without_conditions("Started", "Submitted")
        status = status.with_condition(self.at, "Suspended", "True", *cause)
        return status.updated(phase=phase, message=cause.message, start_time=None, retry_time=None)

    def _resumed(self, status: Status) -> Status:
        message = SPEC_CHANGED.message
        status = status.with_condition(self.at, "Suspended", "False", "Resumed", message)
        return status.updated(phase="Pending")

    def _completed(self, status: Status, progress: Progress) -> Status:
        status = status.updated(results=progress.results, report=progress.report)
        written, results = Cause("ReportWritten", progress.report or ""), status.results_by_dataset
        status = status.with_condition(self.at, "Complete", "True", *written)
        status = with_findings(status, results, self.at)
        message = final_message(results)
        if self.spec.trackers and progress.message:
            status = status.with_condition(self.at, "Tracked", "False", "NotSent", progress.message)
            message = f"{progress.message} {message}"
        elif self.spec.trackers:
            status = status.with_condition(self.at, "Tracked", "True", "Sent", "")
        status = _idle(status, written, self.at)
        return status.updated(phase="Complete", message=message, completion_time=self.at.now)


def failed(status: Status, reason: str, message: str, at: Moment) -> Status:
    """Return the status of an Evaluation that has failed."""
    status = _idle(status, Cause(reason, message), at).without_conditions(BATCH_PENDING)
    status = status.with_condition(at, "Failed", "True", reason, message)
    return status.updated(phase="Failed", message=message, completion_time=at.now, retry_time=None)


def refused(status: Status, cause: Cause, at: Moment, *, drain: bool) -> Status:
    """Fail an Evaluation whose spec cannot be read, with `drain` once its job has stopped."""
    draining = drain and _draining(status, cause, _UNKNOWN_CALL_SECONDS, at)
    return draining or failed(status, *cause, at)


def _draining(status: Status, cause: Cause, longest_call: float, at: Moment) -> Status | None:
    """Return the status of a job that is storing its calls, or None if its time is up."""
    asked = status.stop_time or at.now
    if not status.job or at.now - asked >= timedelta(seconds=longest_call) + EXIT_GRACE:
        return None
    status = status.with_condition(at, "Stopping", "True", *cause)
    return status.updated(stop_time=asked, message="Stopping once the work in flight is stored")


def _idle(status: Status, cause: Cause, at: Moment) -> Status:
    """Drop the job, if there is one, and keep why it ended."""
    if status.job:
        message = cause.message[:_MAX_ATTEMPT_CHARACTERS]
        ended = EndedAttempt(job=status.job, time=at.now, reason=cause.reason, message=message)
        status = status.updated(ended_attempts=[*status.ended_attempts, ended][-KEPT_ATTEMPTS:])
    status = without_rate(status).without_conditions("Stopping", "PodsHealthy")
    return status.updated(job=None, stop_time=None, last_progress_time=None)
