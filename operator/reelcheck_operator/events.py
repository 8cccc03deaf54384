"""Writing a status, with an Event for each condition that changed, for `kubectl describe`."""

import logging

from reelcheck_operator.api.conditions import Condition, Conditioned, Moment
from reelcheck_operator.kube import EVENTS, Body, Kube, KubernetesError, Owner, Resource

logger = logging.getLogger(__name__)

_MAX_MESSAGE_CHARACTERS = 1024
_ORDINARY_WAITS = (
    *("Starting", "WaitingForKubeRay", "WaitingForScorer", "ContainerCreating", "PodInitializing"),
    *("Resumed", "NotPassed"),
)


def record(
    kube: Kube, resource: Resource, body: Body, before: Conditioned, after: Conditioned, at: Moment
) -> bool:
    """False if the object has changed since it was read."""
    if after == before:
        return True
    if not kube.write_status(resource, body, after.model_dump(mode="json", exclude_none=True)):
        return False
    for condition in after.conditions:
        earlier = before.condition(condition.type)
        if earlier is None or _gist(earlier) != _gist(condition):
            _post(kube, resource, Owner.of(body), condition, at)
    return True


def _gist(condition: Condition) -> tuple[str, ...]:
    # While a job waits, the scheduler's message changes with every node.
    return condition.status, condition.reason, condition.message * (condition.status == "True")


def _post(kube: Kube, resource: Resource, owner: Owner, condition: Condition, at: Moment) -> None:
    bad = condition.status == "False" and condition.reason not in _ORDINARY_WAITS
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
