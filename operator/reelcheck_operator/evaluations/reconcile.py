"""Computing an Evaluation's next status from what was observed. Nothing here has side effects.

An Evaluation runs as a series of jobs, one for each attempt. The job's driver writes its progress,
and at last its final status, to the store. That final status outranks whatever Ray says of the job.
"""

from dataclasses import dataclass

from reelcheck.errors import ReelcheckError
from reelcheck.job.progress import Progress
from reelcheck_operator.api.conditions import Truth
from reelcheck_operator.api.status import Status
from reelcheck_operator.evaluations.batch_wait import may_look_again, with_batches_sent
from reelcheck_operator.evaluations.counts import with_progress, without_rate
from reelcheck_operator.evaluations.endings import (
    EXIT_GRACE,
    PROGRESS_DEADLINE,
    START_DEADLINE,
    Endings,
    failed,
    pays,
)
from reelcheck_operator.launchers.kueue import QUEUE_FAULTS
from reelcheck_operator.launchers.launcher import (
    AUTOSCALER_DIED,
    HEAD_NODE_LOST,
    Cause,
    Job,
    attempt_of,
)

# A driver that scores writes its progress every two seconds.
_SILENCE_SECONDS = 30


@dataclass(frozen=True)
class ObservedState:
    """What the launcher and the store say about one job.

    Read `job` before `progress`, so that an ended job's final status cannot be missed.
    """

    name: str
    job: Job | None
    progress: Progress | None
    obstacle: Cause | None = None

    @property
    def exists(self) -> bool:
        return bool(self.job or self.progress)

    @property
    def waiting(self) -> bool:
        """Whether the job has yet to start work.

        A job that Kueue has admitted again still shows the progress of its earlier cluster.
        """
        if self.job is None or self.job.ended:
            return False
        return self.job.state != "RUNNING" or not self.progress or self.progress.waiting_for_scorer

    @property
    def working(self) -> bool:
        """Whether the job may have calls in flight, or be about to exit by itself."""
        running = self.job is not None and self.job.state == "RUNNING"
        phase = self.progress and self.progress.phase
        return running and phase not in (None, "Waiting", "Planning")


class Reconciler(Endings):
    """The status transitions for one spec at one moment. Each returns a new status."""

    def wants_job(self, status: Status) -> bool:
        """Return whether a job should be submitted now."""
        due = status.retry_time is None or status.retry_time <= self.at.now
        return status.phase == "Pending" and status.job is None and due

    def adopted(self, status: Status, observed: ObservedState) -> Status:
        """Record the observed job as the present attempt."""
        if status.since("Suspended", "True"):
            status = self._resumed(status)
        status = status.without_conditions("Started")
        status = status.with_condition(self.at, "Submitted", "True", "JobSubmitted", observed.name)
        return status.updated(
            job=observed.name,
            attempts=attempt_of(observed.name),
            job_generation=(observed.job and observed.job.generation) or self.at.generation,
            retry_time=None,
        )

    def followed(self, status: Status, observed: ObservedState) -> Status:
        """Bring the status up to date with the job's state and progress."""
        job, progress = observed.job, observed.progress
        status = status.without_conditions("Observed")
        if status.job != observed.name:
            status = self.adopted(status, observed)
        advanced = False
        if progress:
            before, status = status.progress, with_progress(status, progress)
            advanced = bool(progress.total) and progress.calls.done > (before.done if before else 0)
            status = with_batches_sent(status, progress, self.at)
        if progress and progress.ended:
            if job and not job.ended and self.at.now - progress.updated_at <= EXIT_GRACE:
                return status.updated(last_progress_time=self.at.now)
            if progress.phase == "Complete":
                return self._completed(self._running(status, ""), progress)
            return self._ended_by_driver(status, progress, job)
        if job is None or job.ended:
            return self._ended_without_status(status, job)
        if advanced:
            status = self._running(status, "").updated(last_progress_time=self.at.now)
        status = self._with_state(status, job, observed)
        if lost := self._lost_with_its_node(job, progress):
            return self._stopped(status, self._cause_to_stop(status) or lost)
        if cause := self._cause_to_stop(status):
            return self._stop(status, cause, drain=observed.working)
        if cause := self._stall(status, observed):
            return self._stop(status, cause, drain=observed.working and pays(self.spec))
        return status

    def unreachable(self, status: Status, error: ReelcheckError) -> Status:
        """Record that Ray or the store cannot be reached. The run itself may be fine."""
        if status.job is None:
            status = self.between_jobs(status)
            if status.phase != "Pending":
                return status
            status = status.with_condition(self.at, "Submitted", "False", error.reason, str(error))
            status = self._waiting(status, "False", Cause(error.reason, str(error)))
            return status.updated(message=f"Retrying: {error}")
        status = status.with_condition(self.at, "Observed", "False", error.reason, str(error))
        if cause := self._cause_to_stop(status):
            status = self._stop(status, cause, drain=True)
        lost_since = status.since("Observed", "False")
        if self._has_elapsed(lost_since, self.spec.progress_deadline_seconds) and not cause:
            lost = Cause(error.reason, f"The job cannot be followed: {error}")
            return self._retried(status, lost)
        return status.updated(message=f"Retrying: {error}") if status.job else status

    def within_deadlines(self, status: Status, observed: ObservedState | None = None) -> Status:
        """Apply the active deadline and the start deadline. An unobserved job may be working."""
        if not status.active:
            return status
        exiting = bool(observed and observed.progress and observed.progress.ended)
        drain = exiting or (pays(self.spec) and (observed is None or observed.working))
        limit = self.spec.active_deadline_seconds
        # A look that waits for its pod must not fail the run, and so strand its batch.
        if self._has_elapsed(status.start_time, limit) and not may_look_again(status, self.at):
            late = Cause(
                "DeadlineExceeded", f"Not finished within activeDeadlineSeconds ({limit})."
            )
            status = self._stop(status, late, drain=drain)
            return status if status.job else failed(status, *late, self.at)
        limit, started = self.spec.start_deadline_seconds, status.condition("Started")
        watched = not (status.condition("Observed") or status.condition("Stopping"))
        if started and watched and self._has_elapsed(status.since("Started", "False"), limit):
            message = f"Not started within startDeadlineSeconds ({limit}). {started.message}"
            return self._stop(status, Cause(START_DEADLINE, message), drain=drain)
        return status

    def _with_state(self, status: Status, job: Job, observed: ObservedState) -> Status:
        """Say whether a job that is alive is queued, starting or working."""
        progress, started = observed.progress, status.condition("Started")
        if job.trouble:
            status = status.with_condition(self.at, "PodsHealthy", "False", *job.trouble)
        else:
            status = status.without_conditions("PodsHealthy")
        if job.state == "QUEUED":
            cause = observed.obstacle or Cause("Queued", "Waiting in Kueue's queue")
            if cause.reason in QUEUE_FAULTS:
                return self._waiting(status, "False", cause)
            return self._waiting(status, "Unknown", cause).updated(start_time=None)
        if started and started.reason in QUEUE_FAULTS:  # mended, so the pods get their full time
            status = status.without_conditions("Started")
        if progress and not observed.waiting:
            trouble = f". {job.trouble.message}" if job.trouble else ""
            return self._running(status, (progress.message or progress.phase) + trouble)
        cause = Cause("Starting", "Waiting for the job to start")
        if progress and progress.waiting_for_scorer:
            cause = Cause("WaitingForScorer", progress.message)
        return self._waiting(status, "False", observed.obstacle or cause)

    def _lost_with_its_node(self, job: Job, progress: Progress | None) -> Cause | None:
        """A node may be cut off only from Kubernetes, so its driver must be silent too."""
        silent = progress is None or self._has_elapsed(progress.updated_at, _SILENCE_SECONDS)
        lost = job.trouble and job.trouble.reason == HEAD_NODE_LOST
        return job.trouble if lost and silent else None

    def _stall(self, status: Status, observed: ObservedState) -> Cause | None:
        """Return why the job will get no further, if that is so."""
        if observed.obstacle and observed.obstacle.reason == AUTOSCALER_DIED:
            return observed.obstacle
        limit = self.spec.progress_deadline_seconds
        if not self._has_elapsed(status.last_progress_time, limit):
            return None
        message = f"No call finished within progressDeadlineSeconds ({limit}): {status.message}"
        return Cause(PROGRESS_DEADLINE, message)

    def _waiting(self, status: Status, truth: Truth, cause: Cause) -> Status:
        status = self._with_started(without_rate(status), truth, cause)
        return status.updated(phase="Pending", message=cause.message, last_progress_time=None)

    def _running(self, status: Status, message: str) -> Status:
        status = self._with_started(status, "True", Cause("JobRunning", status.job or ""))
        last_progress = status.last_progress_time or self.at.now
        return status.updated(phase="Running", message=message, last_progress_time=last_progress)

    def _with_started(self, status: Status, truth: Truth, cause: Cause) -> Status:
        """Set the condition Started, and start the clock of the active deadline."""
        status = status.with_condition(self.at, "Started", truth, *cause)
        return status.updated(start_time=status.start_time or self.at.now)
