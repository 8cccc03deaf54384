"""Writing a status, with an Event for each condition that changed, for `kubectl describe`."""

import logging

from reelcheck_operator.api.conditions import POD_STARTING, Condition, Moment, ResourceStatus
from reelcheck_operator.kube import EVENTS, Body, Kube, KubernetesError, Owner, Resource

logger = logging.getLogger(__name__)

_MAX_MESSAGE_CHARACTERS = 1024
# A condition that is False for one of these reasons is no cause for a Warning event.
_NORMAL_REASONS = ("Starting", "WaitingForKubeRay", "WaitingForScorer", "Resumed", "NotPassed")


def record(kube: Kube, resource: Resource, body: Body, after: ResourceStatus, at: Moment) -> bool:
    """Write the status and post its Events. Return False if the object changed meanwhile."""
    before = after.of(body)
    if after == before:
        return True
    if not kube.write_status(resource, body, after.model_dump(mode="json", exclude_none=True)):
        return False
    for condition in after.conditions:
        earlier = before.condition(condition.type)
        if earlier is None or _event_key(earlier) != _event_key(condition):
            _post(kube, resource, Owner.of(body), condition, at)
    return True


def _event_key(condition: Condition) -> tuple[str, ...]:
    """Return the parts of a condition whose change deserves an Event.

    The message counts only while the condition holds: as a job waits, the scheduler rewords its
    message whenever a node changes.
    """
    message = condition.message if condition.status == "True" else ""
    return condition.status, condition.reason, message


def _post(kube: Kube, resource: Resource, owner: Owner, condition: Condition, at: Moment) -> None:
    bad = condition.status == "False" and condition.reason not in (*_NORMAL_REASONS, *POD_STARTING)
    event = {
        "metadata": {"generateName": f"{owner.name}-", "namespace": owner.namespace},
        "involvedObject": owner.reference(resource) | {"namespace": owner.namespace},
        "type": "Warning" if bad or condition.type == "Failed" else "Normal",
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
        logger.warning("%s/%s: cannot post an event: %s", owner.namespace, owner.name, error)
