"""Reading from Kueue's objects why a queued RayJob waits, and whether waiting can help."""

import re
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from reelcheck_operator.kube import Body, Kube, KubernetesError, Resource, true_conditions
from reelcheck_operator.launchers.launcher import Cause
from reelcheck_operator.launchers.ray_job import QUEUE_LABEL

_DEFAULT_QUEUE = "default"
# The reasons for which no amount of waiting admits a job. They count against the start deadline.
QUEUE_FAULTS = (
    *("KueueMissing", "QueueMissing", "QueueUnusable"),
    *("ResourceNotInQueue", "ExceedsQuota"),
)

_VERSIONS = ("kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1")
_WORKLOAD_WITHIN = timedelta(seconds=30)
# Unless a feature gate is on, Kueue's reason is `Pending` for all of these, and only its message
# tells them apart.
_UNCOVERED = re.compile(r"resource (\S+) unavailable in ClusterQueue")
_BUSY = re.compile(r"insufficient unused quota for \S+ in flavor ([^\s,;]+)")
_TOO_SMALL = re.compile(
    r"insufficient quota for \S+ in flavor ([^\s,;]+), [^;]*?> maximum capacity"
)
_UNSUITED = re.compile(r"untolerated taint .*? in flavor ([^\s,;]+)|flavor (\S+) doesn't match")
_MISCONFIGURED = re.compile(
    r"Queue \S+ (doesn't exist|not found)|doesn't match ClusterQueue selector|LimitRange"
)


def default_queue(kube: Kube, namespace: str) -> str | None:
    """Return the LocalQueue in which Kueue would put a job that names none, if there is one."""
    try:
        return _DEFAULT_QUEUE if _local_queue(kube, namespace, _DEFAULT_QUEUE) else None
    except KubernetesError as error:
        if error.refused:  # a Role that predates this look-up must not stop every job
            return None
        raise


def why_queued(kube: Kube, job: Body) -> Cause:
    """Return why a suspended RayJob has not been admitted."""
    metadata = job["metadata"]
    namespace, queue = metadata["namespace"], metadata.get("labels", {}).get(QUEUE_LABEL)
    workloads = _workloads(kube, namespace, metadata["uid"])
    if workloads is None:
        message = "The job is held for Kueue, which is not installed"
        return Cause("KueueMissing", f"{message}. Install it, or remove cluster.queue")
    if not queue:
        message = "The job was suspended, and names no queue. If Kueue manages every job here"
        return Cause("QueueMissing", f"{message}, set cluster.queue to a LocalQueue")
    if _local_queue(kube, namespace, queue) is None:
        message = f"This namespace has no LocalQueue {queue}. Create it, or correct cluster.queue"
        return Cause("QueueMissing", message)
    if workloads:
        return explain(max(workloads, key=lambda w: w["metadata"]["creationTimestamp"]), queue)
    if datetime.now(UTC) - datetime.fromisoformat(metadata["creationTimestamp"]) < _WORKLOAD_WITHIN:
        return Cause("Queued", f"Waiting for Kueue to put the job in the queue {queue}")
    message = "Kueue has made no Workload for the job. Check that it runs, that it manages this "
    return Cause(
        "KueueMissing", f"{message}namespace, and that its integrations have ray.io/rayjob"
    )


def explain(workload: Body, queue: str) -> Cause:
    """Return why this Workload waits, with Kueue's own words."""
    status, name = workload.get("status", {}), workload["metadata"]["name"]
    holding = true_conditions(status)
    quota: Body = next(
        (c for c in status.get("conditions", ()) if c["type"] == "QuotaReserved"), {}
    )
    said = "" if "QuotaReserved" in holding else quota.get("message", "")
    reason, message = _fault(said, quota.get("reason"), queue) or ("Queued", "")
    if workload.get("spec", {}).get("active") is False:
        reason = "QueueInactive"
        message = f"The Workload {name} is deactivated. Set its spec.active to true"
    elif "QuotaReserved" in holding:
        checks = [c for c in status.get("admissionChecks", ()) if c["state"] != "Ready"]
        said = "; ".join(
            f"{check['name']}: {check.get('message') or 'pending'}" for check in checks
        )
        awaited = "its admission checks" if checks else "Kueue to start it"
        message = f"The job has its quota in the queue {queue}, and waits for {awaited}"
    words = [message or f"Waiting for quota in Kueue's queue {queue}"]
    if evicted := holding.get("Evicted"):
        words.append(f"Kueue evicted it ({evicted['reason']}): {evicted.get('message', '')}")
    words += [f"Kueue says: {said}"] if said else []
    return Cause(reason, ". ".join(words))


def _fault(said: str, reason: str | None, queue: str) -> Cause | None:
    """Return the cause of a wait that other jobs' ending does not cure."""
    if uncovered := _UNCOVERED.search(said):
        message = f"The queue {queue} has no quota for {uncovered[1]}. Add it to the ClusterQueue"
        hint = ", or remove each `disk`" if uncovered[1] == "ephemeral-storage" else ""
        return Cause("ResourceNotInQueue", message + hint)
    for pod_set in said.split("couldn't assign flavors to pod set"):
        small = set(_TOO_SMALL.findall(pod_set))
        unsuited = {tainted or other for tainted, other in _UNSUITED.findall(pod_set)}
        if set(_BUSY.findall(pod_set)) - small - unsuited:
            continue  # one flavor will fit once it is free
        if small:
            message = f"The job needs more than all the quota of the queue {queue}"
            return Cause("ExceedsQuota", f"{message}. Lower workers.max, or the pods' sizes")
        if unsuited:
            message = f"No flavor of the queue {queue} suits the pods' nodeSelector and tolerations"
            return Cause("QueueUnusable", message)
    if reason == "Misconfigured" or _MISCONFIGURED.search(said):
        return Cause("QueueUnusable", f"The queue {queue} cannot admit the job as it is set up")
    if "is inactive" in said:
        return Cause("QueueInactive", f"The queue {queue} is stopped, or lacks a flavor or a check")
    return None


def _local_queue(kube: Kube, namespace: str, name: str) -> Body | None:
    kinds = (Resource(version, "LocalQueue", "localqueues") for version in _VERSIONS)
    return next(filter(None, (kube.get(kind, namespace, name) for kind in kinds)), None)


def _workloads(kube: Kube, namespace: str, job_uid: str) -> list[Body] | None:
    """Return the job's Workloads, or None if the cluster has no such kind."""
    for version in _VERSIONS:
        try:
            kind = Resource(version, "Workload", "workloads")
            return list(kube.list(kind, namespace, f"kueue.x-k8s.io/job-uid={job_uid}"))
        except KubernetesError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise
    return None
