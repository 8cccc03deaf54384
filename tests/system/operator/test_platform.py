"""The operator among lost pods, Kueue's objects, admission policies and GitOps tools."""

import json
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from reelcheck.job.log import read_log
from reelcheck.job.progress import stop_requested
from reelcheck_operator.kube import FINALIZER
from tests.support.servers.control_plane import ROOT, loose_crd
from tests.support.servers.processes import eventually
from tests.support.servers.team import document
from tests.support.stage import PAID, SCHEDULE, SPEC, staged

KUEUE = "kueue.x-k8s.io"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
ADMISSION = "/apis/admissionregistration.k8s.io/v1"


@pytest.fixture(scope="module")
def stage(control_plane, minio, tmp_path_factory):
    with staged(control_plane, tmp_path_factory.mktemp("operator")) as made:
        yield made


def pod_path(stage, pod):
    return f"/api/v1/namespaces/{stage.team.namespace}/pods/{pod}"


def test_a_run_that_gets_further_outlives_its_limit_and_each_lost_head_is_explained(stage):
    plane, node = stage.team.plane, stage.kuberay.node

    def preempt(head):
        about = plane.http.get(pod_path(stage, head)).json()
        jobs = f"/apis/ray.io/v1/namespaces/{stage.team.namespace}/rayjobs"
        known = {"rayClusterStatus": {"head": {"podName": head}}}  # as KubeRay records it
        plane.patch(f"{jobs}/{job}/status", {"status": known}).raise_for_status()
        plane.post_event(about, "Preempted", "Preempted by pod 7 on node node", "Normal")
        target = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
        changes = {"status": {"conditions": [target | {"message": "for a higher priority"}]}}
        plane.patch(f"{pod_path(stage, head)}/status", changes, "strategic-merge")
        plane.http.delete(pod_path(stage, head))

    losses = {
        "HeadEvicted": lambda head: node.evict(head, "The node was low on ephemeral-storage"),
        "HeadOOMKilled": lambda head: node.kill(head, reason="OOMKilled"),
        "HeadPreempted": preempt,
    }
    stage.create("spot", backoffLimit=1)
    for attempt, lose in enumerate(losses.values(), 1):
        job = stage.running_job("spot", attempt)
        # The last job only reuses what is stored, which is no progress.
        stage.say("spot", job, "Scoring", made=2 * (attempt < 3), reused=2 * (attempt - 1))
        lose(stage.kuberay.head(job))
    ended = stage.until("spot", phase="Failed", failures=2)["endedAttempts"]
    assert [attempt["reason"] for attempt in ended] == list(losses)
    assert "low on ephemeral-storage" in ended[0]["message"]
    stage.released("spot")
    logged = {log.job: str(log.entries) for log in read_log(stage.history("spot"))}
    assert all(attempt["reason"] in logged[attempt["job"]] for attempt in ended)


def test_a_dead_autoscaler_is_shown_and_ends_the_job_once_it_needs_a_scorer(stage):
    stage.create("unscaled", backoffLimit=0)
    stage.say("unscaled", job := stage.running_job("unscaled"), "Scoring")
    stage.until("unscaled", phase="Running")
    stage.kuberay.node.kill(stage.kuberay.head(job), "autoscaler")
    stage.until_reason("unscaled", "PodsHealthy", "AutoscalerDied")
    assert stage.team.status("unscaled")["job"] == job
    stage.say("unscaled", job, "Scoring", waiting_for_scorer=True)
    stage.until_reason("unscaled", "Failed", "AutoscalerDied")


def test_an_edited_deadline_keeps_the_job_and_a_deletion_waits_for_its_paid_calls(stage):
    team, labelled = stage.team, document("paid", SPEC | PAID | {"activeDeadlineSeconds": 1000})
    labelled["metadata"]["labels"] = {"cost-centre": "vision"}
    team.plane.http.post(team.path(), json=labelled).raise_for_status()
    stage.say("paid", job := stage.running_job("paid"), "Scoring")
    assert {p["metadata"]["labels"]["cost-centre"] for p in stage.kuberay.pods("paid")} == {
        "vision"
    }
    deadline = stage.kuberay.seen[job]["spec"]["activeDeadlineSeconds"]
    team.edit("paid", activeDeadlineSeconds=2000, ttlSecondsAfterFinished=99)
    stage.until("paid", phase="Running", job=job, jobGeneration=2)
    assert stage.kuberay.jobs("paid")[0]["spec"]["activeDeadlineSeconds"] == deadline + 1000
    assert not stop_requested(stage.history("paid"), job)

    team.plane.http.delete(team.path("paid"))
    eventually(lambda: stop_requested(stage.history("paid"), job))
    assert team.get("paid")["metadata"]["finalizers"] == [FINALIZER]
    assert (team.condition("Ready", "paid")["reason"], stage.running_job("paid")) == (
        "Deleted",
        job,
    )
    stage.say("paid", job, "Paused", made=3, reason="StopRequested")
    eventually(lambda: team.get("paid").get("code") == 404)
    stage.released("paid")


def test_a_run_that_is_no_longer_valid_stores_its_paid_calls_and_then_fails(stage):
    stage.create("spoilt", **PAID)
    stage.say("spoilt", job := stage.running_job("spoilt"), "Scoring")
    stage.until("spoilt", phase="Running")
    stage.team.kubectl("label", "evaluation", "spoilt", "reelcheck.dev/schedule=No_Name")
    eventually(lambda: stop_requested(stage.history("spoilt"), job))
    assert stage.team.condition("Stopping", "spoilt")["reason"] == "InvalidInput"
    assert stage.running_job("spoilt") == job
    stage.say("spoilt", job, "Paused", made=3, reason="StopRequested")
    stage.until_reason("spoilt", "Failed", "InvalidInput")
    stage.released("spoilt")
    assert "finalizers" not in stage.team.get("spoilt")["metadata"]
    assert read_log(stage.history("spoilt"))[-1].ended


def test_an_undeclared_key_is_named_at_once_and_a_run_whose_image_has_it_completes(stage):
    stage.create("injected", routing={})
    said = stage.until_reason("injected", "KeysDeclared", "KeyNotDeclared")["message"]
    assert "no GOOGLE_API_KEY or GEMINI_API_KEY, and no ANTHROPIC_API_KEY" in said
    stage.complete("injected", stage.running_job("injected"))
    stage.until("injected", phase="Complete", attempts=1)
    assert not stage.team.condition("KeysDeclared", "injected")
    events = stage.team.plane.items(f"/api/v1/namespaces/{stage.team.namespace}/events")
    assert [event["type"] for event in events if event.get("message") == said] == ["Warning"]


def test_a_job_whose_cluster_never_started_can_be_deleted(stage):
    team = stage.team
    accounts = f"/api/v1/namespaces/{team.namespace}/serviceaccounts"
    team.plane.http.delete(f"{accounts}/reelcheck-worker").raise_for_status()
    try:
        stage.create("homeless")
        eventually(lambda: "service account" in team.status("homeless").get("message", ""))
        clusters = f"/apis/ray.io/v1/namespaces/{team.namespace}/rayclusters"
        eventually(lambda: "homeless" in json.dumps(team.plane.items(clusters)))
        team.plane.http.delete(team.path("homeless"))
        stage.released("homeless")
    finally:
        team.plane.http.post(accounts, json={"metadata": {"name": "reelcheck-worker"}})


@contextmanager
def kueues_kinds(stage):
    """Yield a function that creates one of Kueue's objects. No Kueue runs."""
    http, kinds = (
        stage.team.plane.http,
        [loose_crd(KUEUE, "v1beta2", k) for k in ("LocalQueue", "Workload")],
    )
    root = f"/apis/{KUEUE}/v1beta2/namespaces/{stage.team.namespace}"

    def create(kind, status=None, **metadata):
        body, path = {"apiVersion": f"{KUEUE}/v1beta2", "kind": kind}, f"{root}/{kind.lower()}s"
        eventually(lambda: http.post(path, json=body | {"metadata": metadata}).is_success)
        stage.team.plane.patch(f"{path}/{metadata['name']}/status", {"status": status})

    for kind in kinds:
        http.post(CRDS, json=kind).raise_for_status()
    try:
        yield create
    finally:
        for path in (f"{CRDS}/{kind['metadata']['name']}" for kind in kinds):
            http.delete(path)
            eventually(lambda path=path: http.get(path).status_code == 404)


def test_a_queued_job_makes_no_pod_until_it_is_admitted_and_always_says_why(stage):
    team = stage.team
    stage.create("queued", cluster={"queue": "gpus"})
    assert stage.until_reason("queued", "Started", "KueueMissing")["status"] == "False"
    with kueues_kinds(stage) as create:
        stage.until_reason("queued", "Started", "QueueMissing")
        create("LocalQueue", name="gpus")
        stage.until_reason("queued", "Started", "Queued")
        assert "startTime" not in team.status("queued")
        (job,) = (item["metadata"] for item in stage.kuberay.jobs("queued"))
        said = "resource ephemeral-storage unavailable in ClusterQueue"
        quota = {"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": said}
        create(
            "Workload", {"conditions": [quota]}, name="w", labels={f"{KUEUE}/job-uid": job["uid"]}
        )
        assert said in stage.until_reason("queued", "Started", "ResourceNotInQueue")["message"]
        assert not stage.kuberay.pods("queued")

        create("LocalQueue", name="default")
        stage.create("unnamed")
        (unnamed,) = eventually(lambda: stage.kuberay.jobs("unnamed"))
        assert not unnamed["spec"].get("suspend"), "a Kueue that ignores RayJobs would hold it"
        assert not unnamed["spec"]["rayClusterSpec"]["enableInTreeAutoscaling"]
        stage.kuberay.admit(unnamed["metadata"]["name"], admitted=False)
        assert "queue default" in stage.until_reason("unnamed", "Started", "Queued")["message"]
        team.plane.http.delete(team.path("unnamed"))

        stage.kuberay.admit(job["name"])
        stage.say("queued", stage.running_job("queued"), "Scoring")
        stage.until("queued", phase="Running")
        # An eviction by Kueue takes the head away, and is no failure.
        stage.kuberay.admit(job["name"], admitted=False)
        eventually(lambda: not stage.kuberay.pods("queued"))
        stage.until("queued", phase="Pending", job=job["name"])
        stage.kuberay.admit(job["name"])
        stage.complete("queued", stage.running_job("queued"))
        stage.until("queued", phase="Complete", attempts=1, failures=0)


def test_what_a_policy_refuses_is_reported_as_refused(stage):
    team, http, name = stage.team, stage.team.plane.http, stage.team.namespace
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"]}
    said = "a kueue managed job should only use autoscaling when workload slicing is enabled"
    refusal = {"expression": "!object.metadata.name.startsWith('refused-')", "reason": "Forbidden"}
    policy = {
        "matchConstraints": {
            "resourceRules": [rule | {"resources": ["rayjobs", "evaluations"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
        },
        "validations": [refusal | {"message": said}],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    for plural, spec in (("policies", policy), ("policybindings", binding)):
        body = {"metadata": {"name": name}, "spec": spec}
        http.post(f"{ADMISSION}/validatingadmission{plural}", json=body).raise_for_status()
    probe = document("refused-probe", SPEC)
    eventually(lambda: http.post(team.path(), json=probe, params={"dryRun": "All"}).is_error)

    stage.create("refused")
    schedule = document("refused", {"schedule": "@yearly", "template": {"spec": SPEC}}, SCHEDULE)
    schedule["metadata"]["annotations"] = {"reelcheck.dev/run-now": "1"}
    http.post(team.path(plural="scheduledevaluations"), json=schedule).raise_for_status()
    assert "set cluster.queue" in stage.until_reason("refused", "Ready", "JobRefused")["message"]
    stalled = eventually(lambda: team.condition("Stalled", "refused", "scheduledevaluations"))
    assert (stalled["reason"], said in stalled["message"]) == ("RunRefused", True)
    for plural in ("evaluations", "scheduledevaluations"):
        http.delete(team.path("refused", plural))
    http.delete(f"{ADMISSION}/validatingadmissionpolicybindings/{name}")


def test_helm_and_the_documented_wait_end_both_ways_and_an_edit_revives_a_failed_run(stage):
    team, chart = stage.team, stage.team.folder / "benchmark"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: benchmark, version: 1.0.0}")
    manual = (ROOT / "docs/guides/gitops.md").read_text()
    kubectl = ["kubectl", "--kubeconfig", team.plane.admin, "-n", team.namespace]
    kubectl = shlex.join(map(str, [*kubectl, "--cache-dir", team.plane.folder / "cache"]))
    wait = re.search(r"^kubectl wait .*?--timeout=0$", manual, re.S | re.M)[0]
    wait = ["bash", "-c", wait.replace("kubectl", kubectl).replace("12h", "120s")]

    def deploy(**spec):
        content = json.dumps(document("my-benchmark", SPEC | spec))
        (chart / "templates/run.yaml").write_text(content)
        options = ("--install", "--wait", "--timeout=120s", "-n", team.namespace)
        return team.plane.helm("upgrade", "benchmark", chart, *options, check=False)

    refused = deploy(routing={}, cluster={"keys": [{"name": "HF_TOKEN", "secret": "store"}]})
    assert refused.returncode
    assert re.search("Failed.*is the administrator", refused.stderr, re.S)
    assert "deadline exceeded" not in refused.stderr
    waited = subprocess.run(wait, capture_output=True, text=True)
    assert (waited.returncode, waited.stdout.count("condition met")) == (1, 1)
    with ThreadPoolExecutor(1) as pool:
        mended = pool.submit(deploy, **PAID)
        job = stage.running_job("my-benchmark")
        assert not mended.done()
        stage.complete("my-benchmark", job)
        assert mended.result().returncode == 0
    subprocess.run(wait, check=True)
    eventually(lambda: "finalizers" not in team.get("my-benchmark")["metadata"])
