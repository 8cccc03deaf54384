"""Looking at a RayJob's pods, since KubeRay takes five minutes to notice a lost head."""

import logging
from datetime import UTC, datetime, timedelta
from functools import cached_property

from reelcheck_operator.api.conditions import POD_STARTING
from reelcheck_operator.kube import EVENTS, PODS, Body, Kube, KubernetesError
from reelcheck_operator.launchers import pod_trouble
from reelcheck_operator.launchers.launcher import HEAD_NODE_LOST, Cause
from reelcheck_operator.launchers.ray_job import JOB_LABEL

logger = logging.getLogger(__name__)

# A pod that starts later than this after a loss is not taken for the replacement.
_REPLACED_WITHIN = timedelta(minutes=10)


class JobPods:
    """The pods of one RayJob at one moment."""

    def __init__(self, kube: Kube, job: Body) -> None:
        self._kube, self._status = kube, job.get("status", {})
        self._namespace, self._name = job["metadata"]["namespace"], job["metadata"]["name"]
        self._now = datetime.now(UTC)

    @cached_property
    def pods(self) -> list[Body]:
        return self._list(cached=True)

    def lost_head(self) -> Cause | None:
        """Return why a cluster that had a head has no living one."""
        if None in self._endings_of_heads():
            return None
        self.pods = self._list(cached=False)  # a cache that lags must not end a job
        if None in (heads := self._endings_of_heads()):
            return None
        cause = next(filter(None, heads), None) or self._gone_head()
        return Cause(f"Head{cause.reason.removeprefix('Pod')}", cause.message)

    def trouble(self) -> Cause | None:
        """Return what has befallen a pod that had started, the head before any other."""
        for pod in self.pods:
            cause = pod_trouble.ending(pod) or pod_trouble.ailment(pod, self._now)
            if cause and cause.reason == "NodeLost" and pod_trouble.is_head(pod):
                return Cause(HEAD_NODE_LOST, cause.message)
            # An idle worker that the autoscaler removes also ends with no known cause.
            if cause and cause.reason != "PodLost":
                return cause
        if self.pods and all(map(pod_trouble.is_ready, self.pods)):
            return None
        cause = self._latest_loss()
        return cause if cause and cause.reason != "PodLost" else None

    def obstacle(self) -> Cause | None:
        """Return why a pod has not started. One that is merely starting comes last."""
        if any(map(pod_trouble.ending, self.pods)) and (cause := self.trouble()):
            return cause
        ailing = [c for pod in self.pods if (c := pod_trouble.ailment(pod, self._now))]
        found = ailing + [cause for pod in self.pods for cause in pod_trouble.obstacles(pod)]
        stuck = next((cause for cause in found if cause.reason not in POD_STARTING), None)
        return stuck or self._latest_loss() or next(iter(found), None)

    def _list(self, *, cached: bool) -> list[Body]:
        listed = self._kube.list(PODS, self._namespace, f"{JOB_LABEL}={self._name}", cached=cached)
        return sorted(listed, key=lambda pod: not pod_trouble.is_head(pod))

    def _endings_of_heads(self) -> list[Cause | None]:
        return [pod_trouble.ending(pod) for pod in self.pods if pod_trouble.is_head(pod)]

    def _gone_head(self) -> Cause:
        deleted = self._deleted_pods()
        known = self._status.get("rayClusterStatus", {}).get("head", {}).get("podName")
        named = [name for name, event in deleted.items() if event["reason"] == "DeletedHeadPod"]
        if not (name := named[-1] if named else known):
            return Cause("PodLost", f"The head pod of {self._name} is gone.")
        return pod_trouble.past_ending(name, self._events(name), deleted.get(name))

    def _latest_loss(self) -> Cause | None:
        """KubeRay deletes a dead pod at once, so that only Events say what happened to it."""
        if not (deleted := self._deleted_pods()):
            return None
        name, event = deleted.popitem()
        age = self._now - datetime.fromisoformat(event["metadata"]["creationTimestamp"])
        if age > _REPLACED_WITHIN:
            return None
        return pod_trouble.past_ending(name, self._events(name), event)

    def _deleted_pods(self) -> dict[str, Body]:
        cluster = self._status.get("rayClusterName")
        return pod_trouble.deleted_pods(self._events(cluster)) if cluster else {}

    def _events(self, name: str) -> list[Body]:
        """Events only add detail, so a failure to read them must not hide a loss."""
        try:
            fields = f"involvedObject.name={name}"
            return list(self._kube.list(EVENTS, self._namespace, fields=fields))
        except KubernetesError as error:
            about = {"namespace": self._namespace, "job": self._name}
            logger.warning("cannot read the Events of %s: %s", name, error, extra=about)
            return []
