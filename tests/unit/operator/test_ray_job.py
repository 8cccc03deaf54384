import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.job.permissions import Permissions
from reelcheck.job.request import JobOrder
from reelcheck.spec.cluster import NAME
from reelcheck.spec.validation import parse_evaluation
from reelcheck_operator.kube import Owner
from reelcheck_operator.launchers.launcher import attempt_of, job_name
from reelcheck_operator.launchers.pod_settings import PodSettings
from reelcheck_operator.launchers.ray_job import ray_job
from tests.support.servers.kuberay import broken_rules
from tests.support.servers.team import document

PANEL = {"panel": {"models": [{"name": "m", "model": "org/m"}]}}
VALUES = {
    "image": "worker",
    "rayVersion": "2.61.0",
    "serviceAccount": "workers",
    "podSecurityContext": {},
    "storeSecret": "shared",
    "namespaceStoreSecrets": {"own-key": "own", "own-role": ""},
}
SETTINGS = PodSettings.model_validate(VALUES)
EVERYTHING = {
    "workers": {"max": 5, "gpus": 0.5},
    "activeDeadlineSeconds": 60,
    "cluster": {
        "gpuWorkers": {
            "gpus": 2,
            "cpus": 8,
            "disk": "40Gi",
            "nodeSelector": {"pool": "gpu"},
            "tolerations": [{"key": "gpu", "operator": "Exists"}],
        },
        "volumes": ["data"],
        "modelCache": "cache",
        "keys": [{"name": "HF_TOKEN", "secret": "hub", "key": "token"}],
    },
}


def job_for(
    namespace="team",
    name="trial",
    settings=SETTINGS,
    labels=None,
    *,
    only_look=False,
    default_queue=None,
    **spec,
):
    owner = Owner(namespace, name, "1234")
    spec = {"dataset": {"questions": "s3://data/$(x) `y`.csv"}} | spec
    order = JobOrder(
        job=job_name(owner, 1),
        evaluation=parse_evaluation(document(name, spec), name),
        store="s3://store",
        permissions=Permissions(store="s3://store"),
        only_look=only_look,
    )
    return ray_job(owner, order, 1, settings, labels, default_queue)


def groups_of(job):
    return {g["groupName"]: g for g in job["spec"]["rayClusterSpec"]["workerGroupSpecs"]}


def test_placement_volumes_and_keys_reach_the_gpu_pods_by_reference():
    job = job_for(**PANEL, **EVERYTHING)
    pod = groups_of(job)["gpu"]["template"]["spec"]
    (container,) = pod["containers"]
    variables = {item["name"]: item.get("value") or item["valueFrom"] for item in container["env"]}
    assert variables["HF_TOKEN"] == {"secretKeyRef": {"name": "hub", "key": "token"}}
    claims = [mount for mount in container["volumeMounts"] if mount["name"].startswith("claim")]
    assert [(mount["mountPath"], mount["readOnly"]) for mount in claims] == [
        ("/mnt/data", True),
        (variables["HF_HUB_CACHE"], False),
    ]
    assert (pod["nodeSelector"], pod["tolerations"][0]["key"]) == ({"pool": "gpu"}, "gpu")
    assert variables["REELCHECK_REQUIRE_CUDA"] == "1"
    assert container["resources"]["requests"]["ephemeral-storage"] == "40Gi"
    assert variables["REELCHECK_CACHE_GB"] == "21.475"
    assert not pod["automountServiceAccountToken"]
    spec = job["spec"]
    assert (spec["backoffLimit"], spec["rayClusterSpec"]["authOptions"]) == (0, {"mode": "token"})
    assert "runtimeEnvYAML" not in spec
    assert not set(spec["entrypoint"]) & set("$`'\";")


def test_only_open_models_get_gpu_pods_and_a_queue_gets_them_at_once():
    assert list(groups_of(job_for(routing={}))) == ["cpu"]
    assert "gpu" in groups_of(job_for(routing={"resolver": {"provider": "local", "model": "o/m"}}))
    assert "nvidia" not in json.dumps(job_for(**PANEL, workers={"gpus": 0}))
    queued = job_for(**PANEL, workers={"max": 2}, cluster={"queue": "q"})
    assert not queued["spec"]["rayClusterSpec"]["enableInTreeAutoscaling"]
    assert groups_of(queued)["gpu"]["replicas"] == 2


def test_a_queued_job_starts_only_when_kueue_admits_it():
    assert job_for(**PANEL, cluster={"queue": "q"})["spec"]["suspend"] is True
    assert "suspend" not in job_for(**PANEL)["spec"]


def test_a_job_in_the_default_queue_is_left_for_kueue_to_suspend():
    job = job_for(**PANEL, default_queue="default")
    assert job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "default"
    assert "suspend" not in job["spec"]
    assert not job["spec"]["rayClusterSpec"]["enableInTreeAutoscaling"]


@pytest.mark.parametrize("cluster", [{}, {"queue": "q"}])
def test_a_look_at_a_batch_has_only_a_head(cluster):
    job = job_for(**PANEL, cluster=cluster, only_look=True)
    assert not groups_of(job)
    assert not job["spec"]["rayClusterSpec"]["enableInTreeAutoscaling"]
    assert JobOrder.from_argument(job["spec"]["entrypoint"].split()[-1]).only_look
    assert not broken_rules(job)


@pytest.mark.parametrize(("own", "kuberays"), [(60, 60 + 901 + 90), (2**31 - 1, 2**31 - 1)])
def test_kuberays_deadline_leaves_time_for_the_longest_paid_call(own, kuberays):
    routing = {"resolver": {"provider": "openai", "model": "m", "timeoutSeconds": 900.5}}
    job = job_for(routing=routing, activeDeadlineSeconds=own)
    assert job["spec"]["activeDeadlineSeconds"] == kuberays
    assert "activeDeadlineSeconds" not in job_for(routing=routing)["spec"]


@pytest.mark.parametrize(
    ("namespace", "secrets"), [("team", {"shared"}), ("own-key", {"own"}), ("own-role", set())]
)
def test_each_namespace_has_its_own_identity_if_it_is_given_one(namespace, secrets):
    pod = groups_of(job_for(namespace, routing={}))["cpu"]["template"]["spec"]
    keys = [v for v in pod["containers"][0]["env"] if "valueFrom" in v]
    assert {v["valueFrom"]["secretKeyRef"]["name"] for v in keys} == secrets


@given(st.from_regex(NAME, fullmatch=True).filter(lambda name: len(name) <= 63))
def test_any_name_gives_a_job_that_kuberay_takes(name):
    assert not broken_rules(job_for(name=name, **PANEL))
    longest = job_name(Owner("team", name.ljust(63, "x"), "1234"), 99_999)
    assert (len(longest), attempt_of(longest)) == (47, 99_999)


@pytest.mark.parametrize(("on_each_pod", "cards", "pods"), [(1, 4, 3), (8, 8, 2), (6, 6, 3)])
def test_a_model_that_spans_cards_gets_them_all_in_one_pod(on_each_pod, cards, pods):
    cluster = {"gpuWorkers": {"gpus": on_each_pod}}
    group = groups_of(job_for(**PANEL, workers={"gpus": 4, "max": 3}, cluster=cluster))["gpu"]
    limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
    assert (group["maxReplicas"], group["rayStartParams"]["num-gpus"]) == (pods, str(cards))
    assert limits["nvidia.com/gpu"] == str(cards)
