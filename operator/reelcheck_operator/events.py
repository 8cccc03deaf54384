"""Writing a status, and telling what changed: in Events for `kubectl describe`, and in the log."""

import logging
from collections.abc import Iterator

from reelcheck.job.progress import BATCH_ENDED
from reelcheck_operator.api.conditions import (
    BATCH_SENT,
    POD_STARTING,
    SUMMARIES,
    Condition,
    Moment,
    ResourceStatus,
)
from reelcheck_operator.api.schedule_spec import ScheduleStatus
from reelcheck_operator.api.status import Status
from reelcheck_operator.kube import EVENTS, Body, Kube, KubernetesError, Owner, Resource

logger = logging.getLogger(__name__)

_MAX_MESSAGE_CHARACTERS = 1024
# A condition that is False for one of these reasons is no cause for a Warning event.
_NORMAL_REASONS = (
    *("Starting", "WaitingForKubeRay", "WaitingForScorer"),
    *("Resumed", "NotPassed", BATCH_SENT, BATCH_ENDED),
)


def record(kube: Kube, resource: Resource, body: Body, after: ResourceStatus, at: Moment) -> bool:
    """Write the status and tell its changes. Return False if the object changed meanwhile."""
    before = after.of(body)
    if after == before:
        return True
    if not kube.write_status(resource, body, after.model_dump(mode="json", exclude_none=True)):
        return False
    owner, changed = Owner.of(body), list(_changed_conditions(before, after))
    about = _about(resource, owner, before, after)
    for step in _steps(before, after):
        logger.info("%s", step, extra=about | {"reason": _reason(after, changed)})
    # One fault often sets several conditions, at once or one after the other. That it has become
    # the end of the run is news all the same.
    posted = {_cause(c) for c in before.conditions if c.type not in SUMMARIES and _is_bad(c)}
    posted -= {_cause(c) for c in changed if c.type == "Failed"}
    for condition in changed:
        level = logging.WARNING if _is_bad(condition) else logging.INFO
        facts = {"condition": condition.type, "status": condition.status}
        message = condition.message or f"{condition.type} is {condition.status}"
        logger.log(level, "%s", message, extra=about | facts | {"reason": condition.reason})
        if _cause(condition) not in posted:
            posted.add(_cause(condition))
            _post(kube, resource, owner, condition, at)
    return True


def _changed_conditions(before: ResourceStatus, after: ResourceStatus) -> Iterator[Condition]:
    for condition in after.conditions:
        earlier = before.condition(condition.type)
        is_new = earlier is None or _event_key(earlier) != _event_key(condition)
        if is_new and condition.type not in SUMMARIES:
            yield condition


def _steps(before: ResourceStatus, after: ResourceStatus) -> Iterator[str]:
    """Yield a sentence for each change that need not show in any condition."""
    if isinstance(before, Status) and isinstance(after, Status):
        if after.phase != before.phase:
            yield f"The phase goes from {before.phase} to {after.phase}"
        if after.failures != before.failures:
            yield f"The count of failures goes from {before.failures} to {after.failures}"
        if before.job and after.job != before.job:
            yield f"The job {before.job} has ended"
    if isinstance(before, ScheduleStatus) and isinstance(after, ScheduleStatus):
        yield from (f"The run {run} is active" for run in after.active if run not in before.active)
        yield from (f"The run {run} has ended" for run in before.active if run not in after.active)
    for condition in before.conditions:
        if condition.type not in SUMMARIES and after.condition(condition.type) is None:
            yield f"The condition {condition.type} ({condition.reason}) is gone"


def _about(
    resource: Resource, owner: Owner, before: ResourceStatus, after: ResourceStatus
) -> dict[str, str | None]:
    """Return the fields of a log line about this object."""
    about = owner.log_fields(kind=resource.kind)
    if isinstance(before, Status) and isinstance(after, Status):
        about |= {"job": after.job or before.job, "phase": after.phase}
    return about


def _reason(status: ResourceStatus, changed: list[Condition]) -> str | None:
    summary = status.condition("Ready")
    return summary.reason if summary else next((c.reason for c in reversed(changed)), None)


def _cause(condition: Condition) -> tuple[bool, str, str]:
    return _is_bad(condition), condition.reason, condition.message


def _is_bad(condition: Condition) -> bool:
    if condition.type in ("Failed", "Regressed"):
        return condition.status == "True"
    return condition.status == "False" and condition.reason not in (*_NORMAL_REASONS, *POD_STARTING)


def _event_key(condition: Condition) -> tuple[str, ...]:
    """Return the parts of a condition whose change deserves an Event.

    The message counts only while the condition holds: as a job waits, the scheduler rewords its
    message whenever a node changes.
    """
    message = condition.message if condition.status == "True" else ""
    return condition.status, condition.reason, message


def _post(kube: Kube, resource: Resource, owner: Owner, condition: Condition, at: Moment) -> None:
    event = {
        "metadata": {"generateName": f"{owner.name}-", "namespace": owner.namespace},
        "involvedObject": owner.reference(resource) | {"namespace": owner.namespace},
        "type": "Warning" if _is_bad(condition) else "Normal",
        "reason": condition.reason,
        "message": condition.message[:_MAX_MESSAGE_CHARACTERS],
        "source": {"component": "reelcheck-operator"},
        "firstTimestamp": at.now.isoformat(),
        "lastTimestamp": at.now.isoformat(),
        "count": 1,
    }
    try:
        kube.create(EVENTS, event)
    except KubernetesError as error:
        logger.warning("cannot post an event: %s", error, extra=owner.log_fields())
