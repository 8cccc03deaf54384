"""What an edit of the spec does: nothing to the job, a new job, or a new start after a failure."""

from reelcheck import digests
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck_operator.api.conditions import BATCH_PENDING, Moment
from reelcheck_operator.api.status import SpecDigests, Status
from reelcheck_operator.evaluations import batch_wait
from reelcheck_operator.launchers.launcher import Cause

# Of the fields that can be edited, a job is given the first, and the operator keeps to the second.
_OF_THE_JOB = {"workers", "budget_usd", "cluster", "trackers"}
_LIMITS = {
    *("backoff_limit", "start_deadline_seconds"),
    *("progress_deadline_seconds", "active_deadline_seconds"),
}
_OF_A_FAILURE = (
    *("Failed", "Submitted", "Started", "Observed", BATCH_PENDING),
    *("TargetCheckPassed", "Regressed", "NotWorse"),
)
_EDITED = Cause("Resumed", "The spec has changed, so the next job does more than look")
INVALID_SPEC = SpecDigests(job="", limits="")


def spec_digests(spec: EvaluationSpec) -> SpecDigests:
    """Defaults are left out, so that a new field in a later release looks like no edit."""

    def digest(fields: set[str], *more: object) -> str:
        given = spec.model_dump(mode="json", include=fields, exclude_defaults=True)
        return digests.short(digests.of_values(given, *more))

    routing_budget = spec.routing and spec.routing.budget_usd
    return SpecDigests(job=digest(_OF_THE_JOB, routing_budget), limits=digest(_LIMITS))


def after_edit(status: Status, now: SpecDigests, at: Moment) -> Status:
    """Bring a status that describes an earlier generation of the spec up to this one."""
    before = status.spec_digests
    if before and at.generation != status.observed_generation:
        if status.phase == "Failed" and now != before:
            status = status.without_conditions(*_OF_A_FAILURE).updated(
                phase="Pending", failures=0, start_time=None, completion_time=None
            )
        if status.waits_for_batch and now.job != before.job:  # a budget may allow more work
            status = batch_wait.wait_ended(status, _EDITED, at)
        job_was_current = status.job and status.job_generation == status.observed_generation
        if job_was_current and now.job == before.job:
            status = status.updated(job_generation=at.generation)
    return status.updated(spec_digests=now).with_generation(at)
