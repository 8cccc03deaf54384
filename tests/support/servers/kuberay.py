"""A stand-in for KubeRay's controller, autoscaler and the kubelet, in one namespace.

It keeps KubeRay 1.7's rules, and makes real Pod objects, which the real admission checks and
scheduler judge. With `real_ray` each pod becomes a Ray node that has the pod's variables and no
others, and the RayJob's entrypoint runs there. Without it a test plays the driver.
"""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tests.support.servers.kubelet import CannotStartError, environment_of
from tests.support.servers.ray_pods import RayPods

FINALIZER = "ray.io/rayjob-finalizer"
_MODES = ("K8sJobMode", "HTTPMode", "SidecarMode", "InteractiveMode")


def broken_rules(job):
    spec, name = job["spec"], job["metadata"]["name"]
    cluster = spec["rayClusterSpec"]
    groups = cluster["workerGroupSpecs"]
    version = tuple(map(int, cluster["rayVersion"].split(".")))
    queued = "kueue.x-k8s.io/queue-name" in job["metadata"]["labels"]
    templates = [group["template"]["spec"] for group in (cluster["headGroupSpec"], *groups)]
    rules = {
        "name": re.fullmatch("[a-z]([-a-z0-9]{0,45}[a-z0-9])?", name),
        "submissionMode": spec["submissionMode"] in _MODES,
        "suspend": spec.get("shutdownAfterJobFinishes") or not (queued or spec.get("suspend")),
        "activeDeadlineSeconds": spec.get("activeDeadlineSeconds", 1) > 0,
        "authOptions": "authOptions" not in cluster or version >= (2, 52),
        "replicas": all(0 <= g["minReplicas"] <= g["replicas"] <= g["maxReplicas"] for g in groups),
        # Ours, since this stand-in never restarts a container as a kubelet would.
        "restartPolicy": all(pod.get("restartPolicy") == "Never" for pod in templates),
        "containers": all(pod["containers"] for pod in templates),
    }
    return [rule for rule, kept in rules.items() if not kept]


@dataclass
class _Cluster:
    groups: dict = field(default_factory=dict)  # by pod name
    nodes: set = field(default_factory=set)
    ray: RayPods | None = None


class KubeRayStandIn:
    def __init__(self, plane, namespace, folder, *, real_ray=False):
        self._plane, self._http, self._folder = plane, plane.http, folder
        self._namespace, self._real_ray = namespace, real_ray
        self._jobs = f"/apis/ray.io/v1/namespaces/{namespace}/rayjobs"
        self._pods = f"/api/v1/namespaces/{namespace}/pods"
        self._clusters = {}
        self._ending = threading.Event()
        self.seen = {}  # every RayJob that there has been, by name
        self.pods_made = []

    def __enter__(self):
        self._loop = ThreadPoolExecutor(1).submit(self._run)
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._loop.result()

    def jobs(self, evaluation):
        label = {"labelSelector": f"reelcheck.dev/evaluation={evaluation}"}
        return self._http.get(self._jobs, params=label).json()["items"]

    def pods(self, evaluation):
        label = {"labelSelector": f"reelcheck.dev/evaluation={evaluation}"}
        return self._http.get(self._pods, params=label).json()["items"]

    def set_status(self, name, deployment, **fields):
        status = {"jobDeploymentStatus": deployment, **fields}
        self._plane.patch(f"{self._jobs}/{name}/status", {"status": status})

    def end(self, name, job_status, message=""):
        outcome = "Failed" if job_status == "FAILED" else "Complete"
        reason = {"reason": "AppFailed"} if job_status == "FAILED" else {}
        self.set_status(name, outcome, jobStatus=job_status, message=message, **reason)

    def admit(self, name, admitted=True):
        """As Kueue does."""
        self._plane.patch(f"{self._jobs}/{name}", {"spec": {"suspend": not admitted}})

    def scale_up(self, name):
        job = self.seen[name]
        for group in job["spec"]["rayClusterSpec"]["workerGroupSpecs"]:
            for number in range(group["maxReplicas"]):
                assert not self._create(job, group, number)

    def _run(self):
        try:
            while not self._ending.wait(0.5 if self._real_ray else 0.2):
                for job in self._http.get(self._jobs).json()["items"]:
                    self._reconcile(job)
        finally:
            for name in list(self._clusters):
                self._shut_down(name)

    def _reconcile(self, job):
        metadata, spec = job["metadata"], job["spec"]
        name, state = metadata["name"], job.get("status", {}).get("jobDeploymentStatus")
        path, new = f"{self._jobs}/{name}", name not in self.seen
        self.seen[name] = job
        if "deletionTimestamp" in metadata:
            self._shut_down(name)
            self._plane.patch(path, {"metadata": {"finalizers": None}})
        elif state in ("Complete", "Failed", "ValidationFailed"):
            if spec.get("shutdownAfterJobFinishes"):
                self._shut_down(name)
        elif broken := broken_rules(job):
            self.set_status(
                name, "ValidationFailed", reason="ValidationFailed", message=str(broken)
            )
        elif new:
            self._plane.patch(path, {"metadata": {"finalizers": [FINALIZER]}})
            if "kueue.x-k8s.io/queue-name" in metadata["labels"]:
                self.admit(name, admitted=False)
        elif spec.get("suspend"):
            self._shut_down(name)
            self.set_status(name, "Suspended")
        elif state != "Running":
            self._start(job)
        elif self._real_ray:
            self._follow(job)

    def _start(self, job):
        name, spec = job["metadata"]["name"], job["spec"]["rayClusterSpec"]
        cluster = self._clusters.setdefault(name, _Cluster())
        head = spec["headGroupSpec"] | {"groupName": "head", "replicas": 1}
        wanted = [(g, n) for g in (head, *spec["workerGroupSpecs"]) for n in range(g["replicas"])]
        if refusal := next(filter(None, (self._create(job, *pod) for pod in wanted)), None):
            condition = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreatePod"}
            condition |= {"message": refusal, "lastTransitionTime": "2026-01-01T00:00:00Z"}
            self.set_status(name, "Initializing", rayClusterStatus={"conditions": [condition]})
            return
        self.set_status(name, "Initializing")
        if self._run_pods(cluster):
            if cluster.ray:
                assert job["spec"]["submissionMode"] == "HTTPMode"
                request = {"submission_id": name, "entrypoint": job["spec"]["entrypoint"]}
                cluster.ray.http.post("/api/jobs/", json=request).raise_for_status()
            self.set_status(name, "Running", jobStatus="PENDING")

    def _follow(self, job):
        name, spec = job["metadata"]["name"], job["spec"]["rayClusterSpec"]
        cluster = self._clusters[name]
        details = cluster.ray.http.get(f"/api/jobs/{name}").json()
        if details["status"] not in ("PENDING", "RUNNING"):
            self.end(name, details["status"], details["message"])
        elif spec["enableInTreeAutoscaling"] and cluster.ray.wants_a_scorer():
            self.scale_up(name)
            self._run_pods(cluster)

    def _create(self, job, group, number):
        """Why the pod was refused, if it was."""
        name, spec = job["metadata"]["name"], job["spec"]["rayClusterSpec"]
        pod_name, template = f"{name}-{group['groupName']}-{number}", group["template"]
        if pod_name in self._clusters[name].groups:
            return None
        containers = list(template["spec"]["containers"])
        if group["groupName"] == "head" and spec["enableInTreeAutoscaling"]:
            assert template["spec"]["automountServiceAccountToken"], "the autoscaler needs it"
            security = spec["autoscalerOptions"].get("securityContext")
            sidecar = {"name": "autoscaler", "image": containers[0]["image"]}
            containers.append(sidecar | {"securityContext": security})
        pod = {
            "metadata": template["metadata"] | {"name": pod_name},
            "spec": template["spec"]
            | {"containers": containers, "terminationGracePeriodSeconds": 0},
        }
        response = self._http.post(self._pods, json=pod, params={"fieldValidation": "Strict"})
        if not response.is_success:
            return response.json()["message"]
        self._clusters[name].groups[pod_name] = group
        self.pods_made.append(pod_name)
        return None

    def _run_pods(self, cluster):
        """Whether all are running. The head comes first."""
        for name, group in cluster.groups.items():
            if name in cluster.nodes:
                continue
            pod = self._http.get(f"{self._pods}/{name}").json()
            if not pod.get("spec", {}).get("nodeName"):
                return False
            container = pod["spec"]["containers"][0]
            try:
                environment = environment_of(self._plane, self._namespace, container)
            except CannotStartError as error:
                status = {"name": container["name"], "state": {"waiting": error.waiting}}
                changes = {"status": {"containerStatuses": [status]}}
                self._plane.patch(f"{self._pods}/{name}/status", changes)
                return False
            if self._real_ray:
                cluster.ray = cluster.ray or RayPods(self._folder / "ray.log")
                limits = container["resources"]["limits"]
                cluster.ray.add(environment, group["rayStartParams"], limits)
            cluster.nodes.add(name)
        return True

    def _shut_down(self, name):
        cluster = self._clusters.pop(name, _Cluster())
        if cluster.ray:
            cluster.ray.close()
        for pod in cluster.groups:
            self._http.delete(f"{self._pods}/{pod}")
