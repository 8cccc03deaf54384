"""The templates of a job's pods, from the defaults, the chart's values and the spec."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from kubernetes.utils import parse_quantity

from reelcheck.files.cache import BOUND_VARIABLE
from reelcheck.job.request import CONTAINER_LOG, KEEP_IDLE_WORKERS, NO_USAGE_REPORT, REQUIRE_CUDA
from reelcheck.spec.cluster import DECODERS_CACHE_GB, Cluster, Pods
from reelcheck.spec.models import ModelSource
from reelcheck_operator.kube import Body
from reelcheck_operator.launchers.pod_disk import CPU_WORKER_DISK, HEAD_DISK, gpu_worker_disk
from reelcheck_operator.launchers.pod_settings import PodSettings, RoleSettings, from_secret

POD_IP = "REELCHECK_POD_IP"
_HOME = "/home/reelcheck"
_SCRATCH_MOUNTS = [
    {"name": "reelcheck-home", "mountPath": _HOME},
    {"name": "reelcheck-tmp", "mountPath": "/tmp"},
]
# Torch and Ray ask for the user's name, and a uid that the cluster picks has none.
_USER_VARIABLES = {"HOME": _HOME, "USER": "reelcheck"}
# Without this file, a head asks three cloud metadata addresses where it is, opted out or not.
# The home's volume would hide one in the image. KubeRay runs this before `ray start`.
_BEFORE_THE_HEAD_STARTS = "echo {} > ~/ray_bootstrap_config.yaml || exit"
_NOT_CONSOLIDATED = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}
_CONTAINER_SECURITY = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
}
# The dot keeps this mount apart from users' claims, whose names cannot start with one.
_MODEL_CACHE = ".model-cache"


def _variables(values: Mapping[str, str]) -> list[Body]:
    return [{"name": name, "value": value} for name, value in values.items()]


# KubeRay's init container copies these three from Ray's container, but its sidecar does not.
AUTOSCALER_CONTAINER: Body = {
    "securityContext": _CONTAINER_SECURITY,
    "env": _variables(_USER_VARIABLES),
    "volumeMounts": _SCRATCH_MOUNTS,
}


@dataclass(frozen=True)
class PodMaker:
    """Builds the pod templates of one job."""

    namespace: str
    inherited_labels: Mapping[str, str]
    """The Evaluation's, which the administrator's override."""
    identity_labels: Mapping[str, str]
    """Those by which the operator finds the pods, which nobody overrides."""
    cluster: Cluster
    settings: PodSettings

    def head(self, *, autoscaled: bool) -> Body:
        defaults = RoleSettings(pod_annotations=_NOT_CONSOLIDATED, disk=HEAD_DISK)
        role = self._role(self.settings.head, defaults)
        # The head reads a video for its checksum or its preview, and has no use for it afterwards.
        variables = {BOUND_VARIABLE: "0", CONTAINER_LOG: "/proc/1/fd/1"}
        template = self._template(self.cluster.head, role, variables)
        template["spec"]["automountServiceAccountToken"] = autoscaled
        (container,) = template["spec"]["containers"]
        container["args"] = [_BEFORE_THE_HEAD_STARTS]
        container["env"].append(self._decoders_bound() | {"name": DECODERS_CACHE_GB})
        return template

    def cpu_worker(self) -> Body:
        return self._template(self.cluster.cpu_workers, self._cpu_role(), {})

    def gpu_worker(self, pods: Pods, gpus: int, models: Iterable[ModelSource]) -> Body:
        cache = self.cluster.model_cache
        taint = {"key": self.settings.gpu_resource, "operator": "Exists", "effect": "NoSchedule"}
        defaults = RoleSettings(
            tolerations=[taint] if gpus else [],
            disk=gpu_worker_disk(models, has_model_cache=bool(cache)),
        )
        role = self._role(self.settings.gpu_workers, defaults)
        return self._template(pods, role, {REQUIRE_CUDA: "1"} if gpus else {}, gpus, cache)

    def _cpu_role(self) -> RoleSettings:
        return self._role(self.settings.cpu_workers, RoleSettings(disk=CPU_WORKER_DISK))

    def _decoders_bound(self) -> Body:
        """Return the variable that bounds a CPU worker's video cache. The chart's one wins."""
        given = {item["name"]: item for item in self.settings.environment(self.namespace)}
        by_disk = {"value": _video_gb(self.cluster.cpu_workers, self._cpu_role())}
        return given.get(BOUND_VARIABLE, by_disk)

    def _role(self, own: RoleSettings, defaults: RoleSettings) -> RoleSettings:
        return own.over(self.settings.all_pods.over(defaults))

    def _template(
        self,
        pods: Pods,
        role: RoleSettings,
        variables: Mapping[str, str],
        gpus: int = 0,
        cache: str | None = None,
    ) -> Body:
        settings = self.settings
        volumes, mounts = self._volumes(role, cache)
        container = {
            "name": "ray",
            "image": settings.image,
            "imagePullPolicy": settings.image_pull_policy,
            "env": self._environment({BOUND_VARIABLE: _video_gb(pods, role), **variables}, cache),
            "resources": self._resources(pods, role, gpus),
            "securityContext": _CONTAINER_SECURITY,
            "volumeMounts": mounts,
        }
        optional = {
            "initContainers": settings.init_containers,
            "runtimeClassName": settings.gpu_runtime_class if gpus else None,
            "priorityClassName": role.priority_class_name,
            "affinity": role.affinity,
        }
        tolerations = [item.model_dump(exclude_none=True) for item in pods.tolerations]
        return {
            "metadata": {
                "labels": {**self.inherited_labels, **role.pod_labels, **self.identity_labels},
                "annotations": role.pod_annotations,
            },
            "spec": {
                "containers": [container],
                # A head that restarts in place would rerun the job without counting a retry.
                "restartPolicy": "Never",
                "volumes": volumes,
                "serviceAccountName": settings.service_account,
                "automountServiceAccountToken": False,
                "imagePullSecrets": [{"name": name} for name in settings.image_pull_secrets],
                "securityContext": settings.pod_security_context,
                "nodeSelector": role.node_selector | pods.node_selector,
                "tolerations": tolerations + role.tolerations,
                **{name: value for name, value in optional.items() if value},
            },
        }

    def _environment(self, own: Mapping[str, str], cache: str | None) -> list[Body]:
        variables = _variables({**own, **KEEP_IDLE_WORKERS, **_USER_VARIABLES, **NO_USAGE_REPORT})
        if self.settings.ipv6:
            address = {"fieldRef": {"fieldPath": "status.podIP"}}
            variables.append({"name": POD_IP, "valueFrom": address})
        variables += self.settings.environment(self.namespace)
        variables += [from_secret(k.name, k.secret, k.key or k.name) for k in self.cluster.keys]
        if cache:
            variables += _variables({"HF_HUB_CACHE": self._folder(_MODEL_CACHE)})
        return _last_of_each("name", variables)

    def _resources(self, pods: Pods, role: RoleSettings, gpus: int) -> Body:
        amounts = {"cpu": str(pods.cpus), "memory": pods.memory}
        amounts |= {self.settings.gpu_resource: str(gpus)} if gpus else {}
        # Kueue admits no job that requests a resource for which its queue has no quota.
        by_default = self.settings.request_disk and not self.cluster.queue
        disk = pods.disk or (role.disk if by_default else None)
        scratch = {"ephemeral-storage": disk} if disk else {}
        return {"requests": amounts | scratch, "limits": amounts}

    def _volumes(self, role: RoleSettings, cache: str | None) -> tuple[list[Body], list[Body]]:
        """Return the pod's volumes, and the mounts of Ray's container."""
        # One volume for each claim: a pod with two on the same claim may never start.
        claims = dict.fromkeys(filter(None, (*self.cluster.volumes, cache)))
        names = {claim: f"claim-{number}" for number, claim in enumerate(claims)}
        volumes: list[Body] = [
            {"name": name, "persistentVolumeClaim": {"claimName": c, "readOnly": c != cache}}
            for c, name in names.items()
        ]
        volumes += [{"name": mount["name"], "emptyDir": {}} for mount in _SCRATCH_MOUNTS]
        mounts: list[Body] = [
            {"name": names[claim], "mountPath": self._folder(claim), "readOnly": True}
            for claim in self.cluster.volumes
        ]
        if cache:
            folder = self._folder(_MODEL_CACHE)
            mounts.append({"name": names[cache], "mountPath": folder, "readOnly": False})
        return (
            _last_of_each("name", volumes + role.extra_volumes),
            _last_of_each("mountPath", mounts + _SCRATCH_MOUNTS + role.extra_volume_mounts),
        )

    def _folder(self, name: str) -> str:
        return f"{self.settings.volume_root}/{name}"


def _video_gb(pods: Pods, role: RoleSettings) -> str:
    """Return the video cache's bound. The other half of the disk is for models and cut clips."""
    return f"{parse_quantity(pods.disk or role.disk) / 2_000_000_000:.3f}"


def _last_of_each(key: str, items: Iterable[Body]) -> list[Body]:
    return list({item[key]: item for item in items}.values())
