"""A run on the batch tier under the chart's operator, a real API server and MinIO.

The test runs each RayJob's own entry point, with the local executor in the place of Ray.
"""

import re
from contextlib import nullcontext

import pytest

from reelcheck.pipeline.local_executor import LocalExecutor
from reelcheck_ray import job as entry_point
from tests.support.scripts import batch_project
from tests.support.servers.control_plane import now
from tests.support.servers.kuberay import KubeRayStandIn
from tests.support.servers.minio import upload
from tests.support.servers.processes import eventually
from tests.support.stage import VENDOR_KEYS, Stage


def test_a_run_has_no_pod_while_its_batch_waits_and_then_finishes_by_itself(
    team, bucket, vendors, tmp_path, monkeypatch
):
    (folder := tmp_path / "data").mkdir()
    project = batch_project(folder)
    project.spec |= {"backoffLimit": 0, "cluster": VENDOR_KEYS}
    document = project.document()
    document["spec"]["dataset"]["questions"] = f"{bucket}/data/questions.json"
    upload(project.folder, f"{bucket}/data")
    team.install(f"{bucket}/store")
    team.add_secret("vendors", k="dummy")
    monkeypatch.setattr(entry_point, "connect", lambda _: nullcontext(LocalExecutor()))
    monkeypatch.setattr(entry_point.s3, "expect_to_work", lambda: None)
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
            team.apply(document)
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
