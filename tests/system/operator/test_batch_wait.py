"""A run on the batch tier under the chart's operator, a real API server and MinIO.

The test runs each RayJob's own entry point, with the local executor in the place of Ray.
"""

import re
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta

import pytest

from reelcheck.collect.message_batches import look
from reelcheck.pipeline.local_executor import LocalExecutor
from reelcheck.store.message_batches import INTENT, key_of
from reelcheck_ray import job as entry_point
from tests.support.scripts import CLAUDE, batch_project
from tests.support.servers.control_plane import now
from tests.support.servers.kuberay import KubeRayStandIn
from tests.support.servers.minio import upload
from tests.support.servers.processes import eventually
from tests.support.servers.team import document
from tests.support.stage import SCHEDULE, SPEC, VENDOR_KEYS, Stage, staged


def test_a_run_has_no_pod_while_its_batch_waits_and_then_finishes_by_itself(
    team, bucket, vendors, tmp_path, monkeypatch
):
    (folder := tmp_path / "data").mkdir()
    project = batch_project(folder)
    project.spec |= {"backoffLimit": 0, "cluster": VENDOR_KEYS}
    evaluation = project.document()
    evaluation["spec"]["dataset"]["questions"] = f"{bucket}/data/questions.json"
    upload(project.folder, f"{bucket}/data")
    team.install(f"{bucket}/store")
    team.add_secret("vendors", k="dummy")
    monkeypatch.setattr(entry_point, "connect", lambda _: nullcontext(LocalExecutor()))
    monkeypatch.setattr(entry_point.s3, "expect_to_work", lambda: None)
    # Only the test brings a look on, however slowly it runs.
    monkeypatch.setattr(look, "LOOK_EVERY", timedelta(hours=3))
    vendors.batches.hold = True

    def run_job(attempt):
        """Return the groups of its pods."""
        job = stage.running_job("trial", attempt)
        groups = {pod["metadata"]["labels"]["ray.io/group"] for pod in kuberay.pods_kept("trial")}
        assert entry_point.main(kuberay.seen[job]["spec"]["entrypoint"].split()[-1]) == 0
        kuberay.end(job, "SUCCEEDED")
        return groups

    def until_waiting():
        stage.until_reason("trial", "Ready", "WaitingForBatch")
        stage.released("trial")
        assert "finalizers" not in team.get()["metadata"]
        return team.status()

    with KubeRayStandIn(team.plane, team.namespace, team.folder) as kuberay:
        stage = Stage(team, kuberay)
        with team.operator():
            team.apply(evaluation)
            assert run_job(1) == {"headgroup", "cpu"}
            status = until_waiting()
            assert (status["phase"], team.condition("Stalled")) == ("Pending", {})
            said = f"looking again at {status['retryTime'][:-1].replace('T', ' ')} UTC. Claude is"
            assert said in status["message"]
            eventually(lambda: ("batch_wait_timestamp_seconds",) in team.metrics())

            team.edit("trial", suspend=True)
            stage.until("trial", phase="Suspended")
            team.edit("trial", suspend=False)
            assert run_job(2) == {"headgroup"}
            until_waiting()

        vendors.batches.end()
        team.plane.patch(f"{team.path('trial')}/status", {"status": {"retryTime": now()}})
        with team.operator():
            assert run_job(3) == {"headgroup"}
            assert run_job(4) == {"headgroup", "cpu"}
            status = stage.until("trial", phase="Complete", failures=0)

    reasons = [ended["reason"] for ended in status["endedAttempts"]]
    assert reasons == ["WaitingForBatch", "WaitingForBatch", "BatchEnded", "ReportWritten"]
    assert (len(vendors.batches.created), len(vendors.calls)) == (1, 4)
    assert status["spending"]["chargedUSD"] == pytest.approx(vendors.bill)
    assert vendors.bill > 0
    events = team.kubectl("describe", "evaluation", "trial").stdout.partition("Events:")[2]
    assert re.search(f"Normal +WaitingForBatch .*{said}", events)
    assert "Warning" not in events


def test_a_schedule_deletes_no_run_whose_batch_can_still_be_collected(
    control_plane, minio, tmp_path
):
    def names():
        return {item["metadata"]["name"] for item in team.plane.items(team.path())}

    def start(trigger):
        before, annotations = names(), {"reelcheck.dev/run-now": trigger}
        team.plane.patch(schedule, {"metadata": {"annotations": annotations}})
        (name,) = eventually(lambda: names() - before)
        return name, stage.running_job(name)

    def move_failure_back(days):
        ended = f"{datetime.now(UTC) - timedelta(days=days):%FT%TZ}"
        team.plane.patch(f"{team.path(first)}/status", {"status": {"completionTime": ended}})
        team.edit(first, ttlSecondsAfterFinished=days)  # an edit has the operator look at it

    panel = {"models": [CLAUDE | {"name": "claude", "tier": "batch"}]}
    template = {"spec": SPEC | {"panel": panel, "cluster": VENDOR_KEYS, "backoffLimit": 0}}
    spec = {"schedule": "@yearly", "suspend": True, "template": template}
    spec |= {"concurrencyPolicy": "Replace", "failedRunsHistoryLimit": 0}
    with staged(control_plane, tmp_path) as stage:
        team = stage.team
        team.apply(document("n", spec, SCHEDULE))
        schedule = team.path("n", "scheduledevaluations")
        first, job = start("first")
        stage.history(first).message_batches.put(key_of("a" * 32, INTENT), b"")  # and never told
        stage.say(first, job, "Scoring", made=0)
        stage.until(first, phase="Running")
        second, second_job = start("second")
        assert "deletionTimestamp" not in team.get(first)["metadata"]

        stage.kuberay.end(job, "FAILED")
        stage.until_reason(first, "BatchPending", "BatchNotCollected")
        move_failure_back(28)
        stage.until(first, observedGeneration=2)
        stage.kuberay.end(second_job, "FAILED")
        eventually(lambda: second not in names())
        assert team.status(first)["phase"] == "Failed"
        move_failure_back(30)
        eventually(lambda: not names())
