"""What an Evaluation's status should be, as pure functions of what was observed."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from reelcheck.errors import ReelcheckError
from reelcheck.job.progress import Progress
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck_operator.api.conditions import MAX_MESSAGE_CHARACTERS, Moment, Truth
from reelcheck_operator.api.status import CallProgress, Status
from reelcheck_operator.launchers.launcher import Job, Obstacle, attempt_of

# Another attempt would end the same way. A model that is unusable may only have failed to download.
_FINAL_REASONS = ("InvalidInput", "TooManyFailures", "StoredDataChanged", "NewerFormat")
_MAX_RETRY_SECONDS = 360
# A driver that has said its last word gets this long to let go of its lease and exit.
EXIT = timedelta(seconds=30)


@dataclass(frozen=True)
class ObservedState:
    """`job` must have been read before `progress`, so that an ended job's last word is in it."""

    name: str
    job: Job | None
    progress: Progress | None
    obstacle: Obstacle | None = None

    @property
    def exists(self) -> bool:
        return bool(self.job or self.progress)

    @property
    def waiting(self) -> bool:
        """A job that Kueue has let in again still shows the progress of its earlier cluster."""
        if self.job is None or self.job.state not in ("PENDING", "RUNNING"):
            return False
        return self.job.state == "PENDING" or not self.progress or self.progress.waiting_for_scorer


@dataclass(frozen=True)
class Reconciler:
    spec: EvaluationSpec
    at: Moment
    retry_seconds: float = 10

    def outdated(self, status: Status) -> bool:
        """Only `suspend`, the budget and the workers can be edited, and each needs a new job."""
        return self.spec.suspend or self.at.generation > (status.job_generation or math.inf)

    def between_jobs(self, status: Status) -> Status:
        if self.spec.suspend:
            return self._resting(status, "Suspended", "SuspendedBySpec", "spec.suspend is set")
        if status.phase == "Suspended" or (status.phase == "Paused" and self.outdated(status)):
            return self._resumed(status)
        return status

    def wants_job(self, status: Status) -> bool:
        due = status.retry_time is None or status.retry_time <= self.at.now
        return status.phase == "Pending" and status.job is None and due

    def adopted(self, status: Status, seen: ObservedState) -> Status:
        if status.since("Suspended", "True"):
            status = self._resumed(status)
        status = status.without("Started")
        return status.noting(self.at, "Submitted", "True", "JobSubmitted", seen.name).but(
            job=seen.name,
            attempts=attempt_of(seen.name),
            job_generation=(seen.job and seen.job.generation) or self.at.generation,
            retry_time=None,
        )

    def followed(self, status: Status, seen: ObservedState) -> Status:
        job, progress, status = seen.job, seen.progress, status.without("Observed")
        if status.job != seen.name:
            status = self.adopted(status, seen)
        advanced = False
        if progress:
            before, status = status.progress, _counted(status, progress)
            advanced = bool(progress.total) and progress.calls.done > (before.done if before else 0)
        gone = job is None or job.ended
        if progress and progress.ended:
            if gone or self.at.now - progress.updated_at > EXIT:
                return self._ended_by_driver(status, progress)
            return status.but(last_progress_time=self.at.now)
        if job is None or job.ended:
            return self._ended_without_a_word(status, job)
        if advanced:
            status = self._running(status, "").but(last_progress_time=self.at.now)
        if job.state == "QUEUED":
            queue = self.spec.cluster and self.spec.cluster.queue
            message = f"Waiting in Kueue's queue {queue}; `kubectl describe workloads` says why"
            status = self._waiting(status, "Unknown", "Queued", message).but(start_time=None)
        elif progress is None or seen.waiting:
            cause = Obstacle("Starting", "Waiting for the job to start")
            if progress and progress.waiting_for_scorer:
                cause = Obstacle("WaitingForScorer", progress.message)
            cause = seen.obstacle or cause
            status = self._waiting(status, "False", cause.reason, cause.message)
        else:
            status = self._running(status, progress.message or progress.phase)
        if self.outdated(status):
            return self._stopping(status, job, progress)
        return self._unless_stalled(status)

    def hindered(self, status: Status, error: ReelcheckError) -> Status:
        """Ray or the store is out of reach. That says nothing about the run itself."""
        if status.job is None:
            status = self.between_jobs(status)
            if status.phase != "Pending":
                return status
            status = status.noting(self.at, "Submitted", "False", error.reason, str(error))
            status = self._waiting(status, "False", error.reason, str(error))
            return status.but(message=f"Retrying: {error}")
        status = status.noting(self.at, "Observed", "False", error.reason, str(error))
        if self.outdated(status):
            status = status.but(stop_time=status.stop_time or self.at.now)
            if self._drained(status):
                return self._replaced(status)
        if self._older(status.since("Observed", "False"), self.spec.progress_deadline_seconds):
            return self._retried(status, error.reason, f"The job cannot be followed: {error}")
        return status.but(message=f"Retrying: {error}")

    def within_deadlines(self, status: Status) -> Status:
        if status.phase not in ("Pending", "Running"):
            return status
        limit = self.spec.active_deadline_seconds
        if self._older(status.start_time, limit):
            message = f"Not finished within activeDeadlineSeconds ({limit})."
            return failed(status, "DeadlineExceeded", message, self.at)
        limit, started = self.spec.start_deadline_seconds, status.condition("Started")
        in_sight = not status.condition("Observed")
        if started and in_sight and self._older(status.since("Started", "False"), limit):
            message = f"Not started within startDeadlineSeconds ({limit}). {started.message}"
            return failed(status, "StartDeadlineExceeded", message, self.at)
        return status

    def _older(self, time: datetime | None, seconds: float | None) -> bool:
        return bool(time and seconds and (self.at.now - time).total_seconds() >= seconds)

    def _resumed(self, status: Status) -> Status:
        status = status.noting(self.at, "Suspended", "False", "Resumed", "The spec has changed")
        return status.but(phase="Pending")

    def _waiting(self, status: Status, truth: Truth, reason: str, message: str) -> Status:
        return (
            _without_rate(status)
            .noting(self.at, "Started", truth, reason, message)
            .but(
                phase="Pending",
                message=message[:MAX_MESSAGE_CHARACTERS],
                start_time=status.start_time or self.at.now,
                last_progress_time=None,
            )
        )

    def _running(self, status: Status, message: str) -> Status:
        return status.noting(self.at, "Started", "True", "JobRunning", status.job or "").but(
            phase="Running",
            message=message,
            start_time=status.start_time or self.at.now,
            last_progress_time=status.last_progress_time or self.at.now,
        )

    def _stopping(self, status: Status, job: Job, progress: Progress | None) -> Status:
        """The controller has asked the driver to stop. What it has in flight is paid for."""
        status = status.but(stop_time=status.stop_time or self.at.now)
        working = progress and progress.phase in ("Scoring", "Checking") and job.state == "RUNNING"
        if working and not self._drained(status):
            return status.but(message="Stopping once the work in flight is stored")
        return self._replaced(status)

    def _drained(self, status: Status) -> bool:
        """Open models take no timeout, and so count with the default."""
        longest_call = max(model.timeout_seconds for model in self.spec.sources.values())
        return self._older(status.stop_time, longest_call + EXIT.total_seconds())

    def _replaced(self, status: Status) -> Status:
        return self.between_jobs(self._without_job(status).but(message="The spec has changed"))

    def _unless_stalled(self, status: Status) -> Status:
        limit = self.spec.progress_deadline_seconds
        if not self._older(status.last_progress_time, limit):
            return status
        message = f"No call finished within progressDeadlineSeconds ({limit}): {status.message}"
        return self._retried(status, "ProgressDeadlineExceeded", message)

    def _ended_by_driver(self, status: Status, progress: Progress) -> Status:
        reason = progress.reason or "RunFailed"
        if progress.phase == "Complete":
            return self._completed(self._running(status, ""), progress)
        if reason in _FINAL_REASONS:
            return failed(status.without("Started"), reason, progress.message, self.at)
        if self.outdated(status):
            return self._replaced(status)
        if progress.phase == "Failed":
            return self._retried(status, reason, progress.message)
        return self._resting(self._without_job(status), "Paused", reason, progress.message)

    def _ended_without_a_word(self, status: Status, job: Job | None) -> Status:
        if job and job.state == "INVALID":
            return failed(status, "JobInvalid", f"KubeRay refused the job: {job.message}", self.at)
        if self.outdated(status):
            return self._replaced(status)
        if job is None:
            return self._retried(status, "JobLost", f"The job {status.job} is gone.")
        reason = "JobStopped" if job.state == "STOPPED" else "JobFailed"
        return self._retried(status, reason, f"The job {status.job} ended early. {job.message}")

    def _retried(self, status: Status, reason: str, message: str) -> Status:
        status = self._without_job(status).but(failures=status.failures + 1)
        limit = self.spec.backoff_limit
        if status.failures > limit:
            message = f"Gave up at backoffLimit ({limit}); the records are kept. {message}"
            return failed(status, reason, message, self.at)
        wait = min(self.retry_seconds * 2 ** (status.failures - 1), _MAX_RETRY_SECONDS)
        message = f"Retry {status.failures} of {limit} follows in {wait:g} s. {message}"
        return status.noting(self.at, "Submitted", "False", reason, message).but(
            message=message[:MAX_MESSAGE_CHARACTERS],
            retry_time=self.at.now + timedelta(seconds=wait),
        )

    def _without_job(self, status: Status) -> Status:
        return _idle(status).without("Started", "Observed").but(phase="Pending")

    def _resting(self, status: Status, phase: str, reason: str, message: str) -> Status:
        status = status.without("Started", "Submitted")
        return status.noting(self.at, "Suspended", "True", reason, message).but(
            phase=phase, message=message[:MAX_MESSAGE_CHARACTERS], start_time=None, retry_time=None
        )

    def _completed(self, status: Status, progress: Progress) -> Status:
        results = progress.results
        assert results is not None
        outcomes: dict[bool | None, tuple[Truth, str]] = {
            True: ("True", "Passed"),
            False: ("False", "NotPassed"),
            None: ("Unknown", "NotEvaluated"),
        }
        if regression := results.regression:
            findings: dict[bool | None, tuple[Truth, str]] = {
                True: ("True", "WorseThanBaseline"),
                False: ("False", "NoDropFound"),
                None: ("Unknown", "NoBaseline"),
            }
            status = status.noting(
                self.at, "Regressed", *findings[regression.regressed], regression.verdict
            )
        return (
            _idle(status)
            .noting(self.at, "Complete", "True", "ReportWritten", progress.report or "")
            .noting(self.at, "TargetCheckPassed", *outcomes[results.passed], results.verdict)
            .but(
                phase="Complete",
                message=results.verdict,
                results=results,
                report=progress.report,
                completion_time=self.at.now,
            )
        )


def failed(status: Status, reason: str, message: str, at: Moment) -> Status:
    return (
        _idle(status)
        .noting(at, "Failed", "True", reason, message)
        .but(
            phase="Failed",
            message=message[:MAX_MESSAGE_CHARACTERS],
            completion_time=at.now,
            retry_time=None,
        )
    )


def _idle(status: Status) -> Status:
    return _without_rate(status).but(job=None, stop_time=None, last_progress_time=None)


def _without_rate(status: Status) -> Status:
    no_rate = {"seconds_left": None, "calls_per_second": None}
    progress = status.progress and status.progress.model_copy(update=no_rate)
    return status.but(progress=progress)


def _counted(status: Status, progress: Progress) -> Status:
    """A new job keeps its predecessor's figures until it has planned its own."""
    if not progress.total:
        return status
    calls = CallProgress(
        **dict(progress.calls),
        total=progress.total,
        percent=100 * progress.calls.done // progress.total,
        calls_per_second=progress.calls_per_second,
        seconds_left=None if progress.seconds_left is None else round(progress.seconds_left),
        models=progress.models,
        latency=progress.latency,
        disagreement=progress.disagreement,
    )
    return status.but(
        run=progress.run,
        checkpoints=progress.checkpoints,
        progress=calls,
        spending=progress.spending,
    )
