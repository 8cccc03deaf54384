"""Routing by the real driver on a real Ray cluster, against the vendors' stand-in."""

import os
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress

import pytest
from ray.util.state import list_tasks

from reelcheck.collect.api import limits
from reelcheck.errors import BatchPendingError
from reelcheck.job.progress import read_progress
from reelcheck.pipeline.run import run_evaluation
from reelcheck.pipeline.verify import verify_run
from reelcheck_ray.executor import RayExecutor
from tests.support.scripts import (
    CLAUDE,
    GEMINI,
    SERVED,
    assert_no_key,
    calls_by_vendor,
    dispute_odd_things,
    routing_project,
    thing,
)
from tests.support.servers.processes import eventually
from tests.support.servers.ray_cluster import SCRATCH, live_actors
from tests.support.servers.vendors import Answer
from tests.support.sleeping.scorer import write_model

pytestmark = pytest.mark.usefixtures("ray_cluster")


def run(project, watcher=lambda _: None):
    return run_evaluation(
        project.evaluation(), project.store, RayExecutor(), on_progress=watcher
    ).report


def test_the_rate_limit_holds_across_eight_workers(tmp_path, vendors, monkeypatch):
    monkeypatch.setattr(limits, "MINUTE_SECONDS", 2)
    monkeypatch.setattr(limits, "_ARRIVAL_SECONDS", 600)
    primary = SERVED | {"requestsPerMinute": 60, "frames": 1}
    project = routing_project(tmp_path, 16, 48, primary=primary, resolver=SERVED | {"frames": 1})
    project.spec["workers"] = {"max": 8}
    vendors.script = lambda _: "Answer: A"  # of rotated options, so every question is disputed
    workers = set()

    def watch(_):
        workers.update((actor.node_id, actor.pid) for actor in live_actors("ApiActor"))

    assert run(project, watch).calls.made == 144 + 48
    assert (len(workers), len({node for node, _ in workers})) == (8, 2)
    times = [call.at for call in vendors.calls]
    assert min(later - earlier for earlier, later in zip(times, times[60:], strict=False)) >= 2


def test_a_batch_takes_its_frames_from_the_api_workers(tmp_path, vendors):
    primary, resolver = GEMINI | {"tier": "flex"}, CLAUDE | {"tier": "batch", "frames": 2}
    project = routing_project(tmp_path, primary=primary, resolver=resolver)
    project.spec["workers"] = {"max": 1}
    vendors.script = dispute_odd_things
    with pytest.raises(BatchPendingError):
        run(project)
    assert run(project).routing.cost_usd == pytest.approx(vendors.bill)
    assert [len(call.images) for call in vendors.calls if call.tier == "batch"] == [2, 2]


def test_kills_and_a_second_driver_repeat_only_calls_in_flight_and_keep_the_cap(
    tmp_path, vendors, ray_cluster
):
    primary = GEMINI | {"maxConcurrency": 4, "maxOutputTokens": 4000}
    resolver = CLAUDE | {"maxConcurrency": 2, "maxOutputTokens": 2000, "frames": 2}
    project = routing_project(tmp_path, 16, 16, primary=primary, resolver=resolver, budgetUSD=2)
    project.spec["workers"] = {"max": 8}
    open_gate, held = threading.Event(), []

    def script(call):
        """Every call costs nearly its worst case. From the 13th on, they hang until released."""
        if len(vendors.calls) > 12 and not open_gate.is_set():
            held.append(call)
            open_gate.wait(300)
        return Answer(dispute_odd_things(call), output_tokens=call.output_cap)

    def start():
        command = ["reelcheck", "run", project.write(), "--store", project.store.uri]
        command += ["--address", ray_cluster.cluster.address]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def stored():
        return len(project.namespace.history("trial").replies.list())

    vendors.script, driver = script, start()
    try:
        eventually(lambda: len(held) >= 4 and stored() + len(held) == len(vendors.calls))
        eventually(lambda: len(live_actors("ApiActor")) == 8)
        victims = [driver.pid, *(actor.pid for actor in live_actors("ApiActor"))]
        for pid in victims:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        printed = [driver.communicate()[0]]
    finally:
        driver.kill()
        open_gate.set()
    lost = len(vendors.calls) - stored()
    assert len(victims) == 9
    assert 4 <= lost <= 6

    project.spec["workers"] = {"max": 2}
    printed += [rival.communicate()[0] for rival in [start(), start()]]
    assert all("paused: $" in text for text in printed[1:]), printed
    assert 1.8 < vendors.bill <= 2

    project.spec["routing"]["budgetUSD"] = 4
    report = run(project)
    assert len(vendors.calls) == 16 * 3 + 8 + lost
    assert report.routing.cost_usd < vendors.bill <= report.charged_usd <= 4
    assert vendors.files == {}
    assert_no_key(vendors, *printed, tmp_path, SCRATCH / "ray" / "session_latest" / "logs")


def test_a_killed_worker_comes_back_and_open_models_resolve_for_an_api(
    tmp_path, vendors, tiny_models
):
    resolver = {"provider": "local", "model": str(tiny_models["b"]), "frameSize": 64, "frames": 2}
    project = routing_project(tmp_path, primary=GEMINI | {"maxConcurrency": 1}, resolver=resolver)

    def script(call):
        if len(vendors.calls) == 1:
            os.kill(live_actors("ApiActor")[0].pid, signal.SIGKILL)
        return dispute_odd_things(call)

    vendors.script = script
    report = run(project)
    assert dict(report.calls) == {"made": 14, "reused": 0, "failed": 0}
    assert sorted(Counter(map(thing, vendors.calls)).values()) == [3, 3, 3, 4]
    assert (len(vendors.uploads), vendors.files) == (2, {})
    assert (
        report.routing.outcomes["resolver"]["right"] + report.routing.outcomes["resolver"]["wrong"]
        == 2
    )
    verify_run(project.namespace, project.namespace.find_run("trial"))
    eventually(lambda: not live_actors("ApiActor"))


def test_work_avoids_a_scorer_that_never_gets_a_machine(tmp_path):
    local = write_model(tmp_path / "b", tmp_path / "log") | {"provider": "local", "frames": 2}
    del local["name"]
    project = routing_project(tmp_path, 4, 8, primary=local, resolver=local)
    project.spec["workers"] = {"max": 3, "gpus": 1}  # the cluster has two GPUs
    report = run(project)
    assert dict(report.calls) == {
        "made": 24 + report.routing.disagreements,
        "reused": 0,
        "failed": 0,
    }
    eventually(lambda: not live_actors("ScoringActor"))


def test_a_trigger_and_the_studies_run_as_ray_tasks(tmp_path, vendors, ray_cluster):
    model = write_model(tmp_path / "b", tmp_path / "log")["model"]
    trigger = {"model": "b", "share": 0.5}
    project = routing_project(tmp_path, 4, 8, {"b": model}, trigger=trigger)
    project.spec["report"] = {"studies": ["panel-budget"]}
    began = 1000 * time.time()
    report = run_evaluation(project.evaluation(), project.store, RayExecutor()).report
    assert (report.calls.made, calls_by_vendor(vendors)) == (16 + 4, {"anthropic": 4})
    assert [(row.calls, row.frames) for row in report.studies.panel_budget] == [(1, 2), (2, 4)]
    parts = {"filters": [("name", "=", "_map_item")], "detail": True}
    eventually(lambda: sum((t.creation_time_ms or 0) > began for t in list_tasks(**parts)) == 2)
    progress = read_progress(project.namespace.history("trial"), "command-line")
    assert (progress.total, progress.results.escalation.sent) == (20, 4)
    assert progress.spending.charged_usd == pytest.approx(vendors.bill)
    verify_run(project.namespace, project.namespace.find_run("trial"))
