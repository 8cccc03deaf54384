"""What an Evaluation's status should be, as pure functions of what was observed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reelcheck.errors import ReelcheckError
from reelcheck.progress import Progress
from reelcheck_operator.launcher import Job
from reelcheck_operator.status import CallProgress, Condition, ConditionType, Status, Truth

# Kubernetes' convention for a condition's message is 32 KiB; the job's log has the rest.
MAX_MESSAGE_CHARACTERS = 8000


@dataclass(frozen=True)
class Moment:
    now: datetime
    generation: int


def needs_submission(status: Status, job: Job | None, progress: Progress | None) -> bool:
    return not status.finished and status.job is None and job is None and progress is None


def needs_resumption(status: Status, at: Moment) -> bool:
    """Any edit since the paused job was submitted, such as a higher budget, starts another."""
    return status.phase == "Paused" and at.generation > (status.job_generation or 0)


def at_rest(status: Status, at: Moment) -> bool:
    return status.finished or (status.phase == "Paused" and not needs_resumption(status, at))


def resumed(status: Status, at: Moment) -> Status:
    status = _condition(status, at, "Suspended", "False", "Resumed", "The spec has changed")
    return _with(status, at, phase="Pending", job=None)


def followed(
    status: Status, job_id: str, job: Job | None, progress: Progress | None, at: Moment
) -> Status:
    """`job` must have been read before `progress`, so that an ended job's last word is in it."""
    generation = (job and job.generation) or status.job_generation or at.generation
    status = _with(status, at, job=job_id, job_generation=generation)
    status = _condition(status, at, "Submitted", "True", "JobSubmitted", f"Ray job {job_id}")
    if progress:
        status = _with(status, at, run=progress.run, progress=_call_progress(progress))
        status = _with(status, at, spending=progress.spending or status.spending)
        if progress.phase == "Paused":
            message = progress.message[:MAX_MESSAGE_CHARACTERS]
            status = _condition(status, at, "Suspended", "True", progress.reason or "", message)
            return _with(status, at, phase="Paused", message=message)
        if progress.phase == "Complete":
            return _completed(status, progress, at)
        if progress.phase == "Failed":
            return failed(status, progress.reason or "RunFailed", progress.message, at)
    kept = "Its records are kept: delete this Evaluation and apply it again to resume."
    if job is None:
        return failed(status, "JobLost", f"Ray no longer knows the job. {kept}", at)
    if job.ended:
        reason = "JobStopped" if job.state == "STOPPED" else "JobFailed"
        return failed(
            status, reason, f"The Ray job ended early. {kept} Ray said: {job.message}", at
        )
    if progress is None:
        return _with(status, at, phase="Pending", message="Waiting for the Ray job to start")
    return _with(status, at, phase="Running", message=progress.message or progress.phase)


def hindered(status: Status, error: ReelcheckError, at: Moment) -> Status:
    """Ray or the store is out of reach. That says nothing about the run, so it is not failed."""
    if status.job is None:
        status = _condition(status, at, "Submitted", "False", error.reason, str(error))
    return _with(status, at, message=f"Retrying: {error}")


def failed(status: Status, reason: str, message: str, at: Moment) -> Status:
    message = message[:MAX_MESSAGE_CHARACTERS]
    status = _condition(status, at, "Failed", "True", reason, message)
    progress = status.progress and status.progress.model_copy(update={"seconds_left": None})
    return _with(status, at, phase="Failed", message=message, progress=progress)


def acknowledged(status: Status, at: Moment) -> Status:
    """`kubectl wait` ignores a condition that is older than the spec, as after editing workers."""
    current = {"observed_generation": at.generation}
    return _with(status, at, conditions=[c.model_copy(update=current) for c in status.conditions])


def _completed(status: Status, progress: Progress, at: Moment) -> Status:
    assert progress.results is not None
    verdict = progress.results.verdict
    outcomes: dict[bool | None, tuple[Truth, str]] = {
        True: ("True", "Passed"),
        False: ("False", "NotPassed"),
        None: ("Unknown", "NotEvaluated"),
    }
    status = _condition(status, at, "Complete", "True", "ReportWritten", progress.report or "")
    status = _condition(
        status, at, "TargetCheckPassed", *outcomes[progress.results.passed], verdict
    )
    return _with(
        status,
        at,
        phase="Complete",
        message=verdict,
        results=progress.results,
        report=progress.report,
    )


def _call_progress(progress: Progress) -> CallProgress | None:
    if not progress.total:
        return None
    return CallProgress(
        **dict(progress.calls),
        total=progress.total,
        percent=100 * progress.calls.done // progress.total,
        seconds_left=None if progress.seconds_left is None else round(progress.seconds_left),
        models=progress.models,
    )


def _condition(
    status: Status, at: Moment, kind: ConditionType, truth: Truth, reason: str, message: str
) -> Status:
    conditions = {condition.type: condition for condition in status.conditions}
    before = conditions.get(kind)
    conditions[kind] = Condition(
        type=kind,
        status=truth,
        reason=reason,
        message=message,
        observed_generation=at.generation,
        last_transition_time=before.last_transition_time
        if before and before.status == truth
        else at.now,
    )
    return _with(status, at, conditions=list(conditions.values()))


def _with(status: Status, at: Moment, **fields: Any) -> Status:
    return status.model_copy(update=fields | {"observed_generation": at.generation})
