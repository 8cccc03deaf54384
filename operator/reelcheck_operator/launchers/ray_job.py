"""Building the RayJob for one attempt, with a cluster that is sized from the spec."""

import json
import math
import re
from collections.abc import Mapping

from reelcheck.job.request import HELPER_RESOURCE, JobOrder
from reelcheck.spec.cluster import Cluster, replicas_on
from reelcheck.spec.evaluation import GROUP, EvaluationSpec, Workers
from reelcheck_operator.kube import EVALUATION_LABEL, EVALUATIONS, Body, Owner
from reelcheck_operator.launchers.launcher import longest_call_seconds
from reelcheck_operator.launchers.pod_settings import PodSettings
from reelcheck_operator.launchers.pod_template import AUTOSCALER_CONTAINER, POD_IP, PodMaker

JOB_LABEL = f"{GROUP}/job"
GENERATION_ANNOTATION = f"{GROUP}/generation"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
# Only the operator may retry, so KubeRay must not replace a lost head.
_NO_HEAD_RESTART = "ray.io/disable-provisioned-head-restart"
_IDLE_SECONDS = 60
# For the driver to notice that it must stop, and to store the last replies.
_STOPPING_SECONDS = 90
_MAX_INT32 = 2**31 - 1
# By these labels, deployment tools decide what to prune, and Kueue, KubeRay and the operator's
# Service decide what is theirs.
_CLAIMING_LABEL = re.compile(
    r"app\.kubernetes\.io/(name|instance|managed-by|created-by)"
    r"|(.+\.)?(argoproj\.io|fluxcd\.io|helm\.sh|k14s\.io|applyset\.kubernetes\.io"
    r"|kueue\.x-k8s\.io|ray\.io)/.+"
)


def ray_job(
    owner: Owner,
    order: JobOrder,
    generation: int,
    settings: PodSettings,
    labels: Mapping[str, str] | None = None,
    default_queue: str | None = None,
) -> Body:
    """Return the RayJob's metadata and spec: a head, CPU workers, and GPU workers if needed.

    `labels` are the Evaluation's own, which the RayJob and its pods inherit. A job that names
    no queue is built for `default_queue`, as Kueue would put it there and refuse an autoscaler.
    A job that only looks at its batches has nothing but a head.
    """
    spec = order.evaluation.spec
    given = spec.cluster or Cluster()
    cluster = given.model_copy(update={"queue": given.queue or default_queue})
    inherited = {k: v for k, v in (labels or {}).items() if not _CLAIMING_LABEL.fullmatch(k)}
    identity = {EVALUATION_LABEL: owner.name, JOB_LABEL: order.job}
    pods = PodMaker(owner.namespace, inherited, identity, cluster, settings)
    workers = _with_defaults(spec.workers, cluster)
    groups = [] if order.only_look else [_cpu_group(pods, workers)]
    has_scorers = not order.only_look and any(model.is_local for model in spec.sources.values())
    if has_scorers:
        groups.append(_gpu_group(pods, workers, spec))
    # Kueue reserves a job's whole size, and many of its versions refuse autoscaling.
    autoscaled = has_scorers and not cluster.queue
    head: Body = {"rayStartParams": {"num-cpus": "0"}, "template": pods.head(autoscaled=autoscaled)}
    if settings.ipv6:
        _use_ipv6(head, groups)
    cluster_spec: Body = {
        "rayVersion": settings.ray_version,
        "authOptions": {"mode": "token"},
        "enableInTreeAutoscaling": autoscaled,
        "headGroupSpec": head,
        "workerGroupSpecs": groups,
    }
    if autoscaled:
        groups[-1] |= {"replicas": 0, "minReplicas": 0}
        options = {"version": "v2", "idleTimeoutSeconds": _IDLE_SECONDS}
        cluster_spec["autoscalerOptions"] = options | AUTOSCALER_CONTAINER
    evaluation = order.evaluation.model_copy(
        update={"spec": spec.model_copy(update={"workers": workers, "cluster": None})}
    )
    queue = {QUEUE_LABEL: cluster.queue} if cluster.queue else {}
    annotations = {GENERATION_ANNOTATION: str(generation), _NO_HEAD_RESTART: "true"}
    deadline = job_deadline(spec)
    return {
        "metadata": owner.child_metadata(
            EVALUATIONS, order.job, labels=inherited | identity | queue, annotations=annotations
        ),
        "spec": {
            "entrypoint": order.model_copy(update={"evaluation": evaluation}).entrypoint(),
            "submissionMode": "HTTPMode",
            "backoffLimit": 0,
            "shutdownAfterJobFinishes": True,
            # Without this, a job that no Kueue manages would start at once, outside any quota.
            # In the default queue that is right, and otherwise Kueue's webhook suspends it.
            **({"suspend": True} if given.queue else {}),
            **({"activeDeadlineSeconds": deadline} if deadline else {}),
            "rayClusterSpec": cluster_spec,
        },
    }


def job_deadline(spec: EvaluationSpec) -> int | None:
    """Return KubeRay's own deadline, which ends the job if no operator is running then.

    KubeRay deletes the pods without warning, so it must wait for the paid calls in flight.
    """
    if not spec.active_deadline_seconds:
        return None
    longest_call = math.ceil(longest_call_seconds(spec))
    return min(spec.active_deadline_seconds + longest_call + _STOPPING_SECONDS, _MAX_INT32)


def _use_ipv6(head: Body, groups: list[Body]) -> None:
    # KubeRay's default, 0.0.0.0, would keep it from reaching the Jobs API.
    head["rayStartParams"]["dashboard-host"] = "::"
    # Ray prefers any IPv4 address, even one that a pod has only to reach the internet.
    for group in (head, *groups):
        group["rayStartParams"]["node-ip-address"] = f"${POD_IP}"


def _with_defaults(workers: Workers, cluster: Cluster) -> Workers:
    """Return `workers` with every size filled in.

    The driver cannot take them from its nodes, since no GPU node exists until it asks for one.
    """
    gpus, pods = 1 if workers.gpus is None else workers.gpus, cluster.gpu_workers
    sharing = max(1, replicas_on(pods.gpus, gpus)) if gpus else 1
    cpus = workers.cpus or max(1, pods.cpus // sharing)
    return workers.model_copy(update={"max": workers.max or 1, "gpus": gpus, "cpus": cpus})


def _cpu_group(pods: PodMaker, workers: Workers) -> Body:
    """Return the worker group that decodes video and calls APIs."""
    wanted = pods.cluster.cpu_workers
    assert workers.max
    # KubeRay pastes this into a shell command, and can itself parse it only in single quotes.
    resources = f"'{json.dumps({HELPER_RESOURCE: wanted.cpus})}'"
    return _group("cpu", wanted.replicas or math.ceil(workers.max / 2)) | {
        "rayStartParams": {"num-cpus": "0", "resources": resources},
        "template": pods.cpu_worker(),
    }


def _gpu_group(pods: PodMaker, workers: Workers, spec: EvaluationSpec) -> Body:
    """Return the worker group that runs the open models."""
    assert workers.max
    assert workers.cpus
    wanted = pods.cluster.gpu_workers
    wanted = wanted.model_copy(update={"cpus": max(wanted.cpus, workers.cpus)})
    gpus = max(wanted.gpus, math.ceil(workers.gpus)) if workers.gpus else 0
    sharing = replicas_on(gpus, workers.gpus) if workers.gpus else wanted.cpus // workers.cpus
    return _group("gpu", math.ceil(workers.max / sharing)) | {
        "rayStartParams": {"num-gpus": str(gpus)},
        "template": pods.gpu_worker(wanted, gpus, spec.sources.values()),
    }


def _group(name: str, count: int) -> Body:
    return {"groupName": name, "replicas": count, "minReplicas": count, "maxReplicas": count}
