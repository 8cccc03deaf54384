"""Running each attempt as a KubeRay RayJob, with a Ray cluster of its own."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from http import HTTPStatus

from reelcheck.errors import InputError, raise_problems
from reelcheck.job.permissions import Permissions
from reelcheck.job.request import JobOrder
from reelcheck.providers.vendors import vendor_of
from reelcheck.spec.cluster import Cluster
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck_operator.api.conditions import POD_STARTING
from reelcheck_operator.kube import (
    EVALUATION_LABEL,
    EVALUATIONS,
    RAY_JOBS,
    Body,
    Kube,
    KubernetesError,
    Owner,
    true_conditions,
)
from reelcheck_operator.launchers import kueue
from reelcheck_operator.launchers.job_pods import JobPods
from reelcheck_operator.launchers.launcher import Cause, Job, JobState, LauncherError, attempt_of
from reelcheck_operator.launchers.pod_settings import PodSettings
from reelcheck_operator.launchers.ray_job import GENERATION_ANNOTATION, job_deadline, ray_job

logger = logging.getLogger(__name__)

_STATES: dict[str, JobState] = {
    "Running": "RUNNING",
    "Suspending": "QUEUED",
    "Suspended": "QUEUED",
    "Complete": "SUCCEEDED",
    "Failed": "FAILED",
    "ValidationFailed": "INVALID",
}
# Under this key KubeRay keeps each cluster's token, which lets anyone run code there.
_RAY_TOKEN = "auth_token"


class JobNameTakenError(LauncherError):
    reason = "JobNameTaken"


class JobRefusedError(LauncherError):
    reason = "JobRefused"


class KubeRayTooOldError(LauncherError):
    reason = "KubeRayTooOld"


class KubeRay:
    """The `Launcher` that creates RayJobs."""

    def __init__(self, kube: Kube, settings: PodSettings) -> None:
        self._kube = kube
        self._settings = settings

    def admit(self, spec: EvaluationSpec, granted: Permissions) -> Permissions:
        cluster = spec.cluster or Cluster()
        problems = [
            f"cluster.keys: the Secret {key.secret} is the administrator's, and no spec may use it"
            for key in cluster.keys
            if key.secret in self._settings.reserved_secrets or key.key == _RAY_TOKEN
        ]
        named = {None, *(key.name for key in cluster.keys)}
        problems += [
            f"model {name}: cluster.keys has no {model.api_key_env}"
            for name, model in spec.sources.items()
            if model.api_key_env not in named
        ]
        problems += [
            f"trackers.{name}: cluster.keys has no {server.api_key_env}"
            for name, server in (spec.trackers.servers if spec.trackers else {}).items()
            if server.api_key_env not in named
        ]
        raise_problems(problems)
        folders = [f"{self._settings.volume_root}/{claim}" for claim in cluster.volumes]
        return granted.model_copy(update={"folders": folders})

    def undeclared_keys(self, owner: Owner, spec: EvaluationSpec) -> list[str]:
        given = {key.name for key in (spec.cluster or Cluster()).keys}
        given |= {item["name"] for item in self._settings.environment(owner.namespace)}
        needed = dict.fromkeys(
            vendor_of(model).key_variables
            for model in spec.sources.values()
            if not (model.api_key_env or model.endpoint)
        )
        return [" or ".join(names) for names in needed if names and given.isdisjoint(names)]

    def submit(
        self, owner: Owner, order: JobOrder, generation: int, labels: Mapping[str, str]
    ) -> Job:
        named = (order.evaluation.spec.cluster or Cluster()).queue
        by_default = None if named else kueue.default_queue(self._kube, owner.namespace)
        wanted = ray_job(owner, order, generation, self._settings, labels, by_default)
        try:
            body = self._kube.create(RAY_JOBS, wanted)
        except KubernetesError as error:
            raise explain_refusal(error) from error
        if job := self._job(body) if body else self.find(owner, order.job):
            return job
        raise JobNameTakenError(f"the RayJob {order.job} exists, and is not this Evaluation's")

    def keep_to_deadline(self, owner: Owner, job: str, spec: EvaluationSpec) -> None:
        deadline = job_deadline(spec)
        try:
            body = self._read(owner, job)
            if body and body["spec"].get("activeDeadlineSeconds") != deadline:
                changes = {"spec": {"activeDeadlineSeconds": deadline}}
                self._kube.patch(RAY_JOBS, owner.namespace, job, changes)
        except KubernetesError as error:  # the job must still be followed
            about = owner.log_fields(job=job)
            logger.warning("cannot change the RayJob's deadline: %s", error, extra=about)

    def find(self, owner: Owner, job: str) -> Job | None:
        if (body := self._read(owner, job)) is None:
            return None
        pods = JobPods(self._kube, body)
        found = self._job(body, pods)
        if not _needs_its_head(body):
            return found
        if not (lost := pods.lost_head()):
            return replace(found, trouble=pods.trouble())
        # KubeRay also removes the head of a job that has just ended, or that Kueue has evicted.
        if (body := self._read(owner, job)) and _needs_its_head(body):
            return replace(found, state="FAILED", trouble=lost)
        return self._job(body) if body else None

    def _job(self, body: Body, pods: JobPods | None = None) -> Job:
        obstacle = partial(self._obstacle, body, pods or JobPods(self._kube, body))
        return replace(_as_job(body), obstacle=obstacle)

    def _obstacle(self, body: Body, pods: JobPods) -> Cause | None:
        if _as_job(body).state == "QUEUED":
            return kueue.why_queued(self._kube, body)
        job, status = body["metadata"]["name"], body.get("status", {})
        if (found := pods.obstacle()) and found.reason not in POD_STARTING:
            return found
        if refusal := true_conditions(status.get("rayClusterStatus", {})).get("ReplicaFailure"):
            return Cause("PodRefused", refusal["message"])
        if not status:
            return Cause("WaitingForKubeRay", f"KubeRay has not taken up the RayJob {job}")
        if not pods.pods:
            return Cause(
                "WaitingForKubeRay",
                f"KubeRay has made no pod for the RayJob {job}. If this lasts, check that this "
                f"namespace has the service account {self._settings.service_account}",
            )
        return found

    def release(self, owner: Owner, up_to: int | None = None) -> None:
        # If the cache lags, `owners_of_live_jobs` brings the owner back here.
        for body in self._jobs(owner.namespace, f"{EVALUATION_LABEL}={owner.name}", cached=True):
            job = Owner.of(body)
            if _holder(body) == owner and (up_to is None or attempt_of(job.name) <= up_to):
                # KubeRay never lets go of a RayJob while its cluster exists without a token, as
                # one does that could not start. So the cluster must go first.
                self._kube.delete(RAY_JOBS, job, dependents_first=True)
                logger.info("deleted the RayJob %s", job.name, extra=owner.log_fields(job=job.name))

    def owners_of_live_jobs(self, namespace: str) -> set[Owner]:
        return set(filter(None, map(_holder, self._jobs(namespace, EVALUATION_LABEL))))

    def _read(self, owner: Owner, job: str) -> Body | None:
        """Return the owner's RayJob, unless it is being deleted."""
        body = self._kube.get(RAY_JOBS, owner.namespace, job)
        live = body and "deletionTimestamp" not in body["metadata"] and _holder(body) == owner
        return body if live else None

    def _jobs(self, namespace: str, labels: str, *, cached: bool = False) -> list[Body]:
        """Return the metadata of the matching RayJobs; none if KubeRay is not installed."""
        try:
            return list(self._kube.list(RAY_JOBS, namespace, labels, whole=False, cached=cached))
        except KubernetesError as error:
            if error.code == HTTPStatus.NOT_FOUND:
                return []
            raise


def _holder(job: Body) -> Owner | None:
    """Return the Evaluation that owns the RayJob, unless the RayJob's cluster is being deleted."""
    released = "foregroundDeletion" in job["metadata"].get("finalizers", ())
    return None if released else Owner.above(job, EVALUATIONS)


def _needs_its_head(job: Body) -> bool:
    """Return whether the job's cluster has been up, after which KubeRay replaces no head."""
    state, cluster = _as_job(job).state, job.get("status", {}).get("rayClusterStatus", {})
    provisioned = "RayClusterProvisioned" in true_conditions(cluster)
    return state == "RUNNING" or (state == "PENDING" and provisioned)


def explain_refusal(error: KubernetesError) -> Exception:
    """Return the error that says why the API server did not create a RayJob."""
    if error.code == HTTPStatus.NOT_FOUND:
        return LauncherError("the cluster has no RayJob kind; install KubeRay")
    if error.code == HTTPStatus.BAD_REQUEST and "unknown field" in str(error):
        advice = "upgrade KubeRay and its CRDs to 1.7 or later"
        return KubeRayTooOldError(f"this KubeRay lacks a field of the RayJob; {advice} ({error})")
    by_kueue = "kueue managed job" in str(error)
    advice = "; Kueue manages every job here, so set cluster.queue" if by_kueue else ""
    if error.code == HTTPStatus.UNPROCESSABLE_ENTITY:
        return InputError(f"the RayJob was refused{advice}: {error}")
    if error.refused:
        return JobRefusedError(f"the RayJob was refused{advice}: {error}")
    return KubernetesError(str(error), error.code)


def _as_job(body: Body) -> Job:
    status = body.get("status", {})
    state = _STATES.get(status.get("jobDeploymentStatus"), "PENDING")
    if state == "SUCCEEDED" and status.get("jobStatus") == "STOPPED":
        state = "STOPPED"
    if state in ("PENDING", "RUNNING") and body["spec"].get("suspend"):
        state = "QUEUED"
    message = ": ".join(filter(None, (status.get("reason"), status.get("message"))))
    return Job(state, message, int(body["metadata"]["annotations"][GENERATION_ANNOTATION]))
