"""Routing by the real driver on a real Ray cluster, against the vendors' stand-in."""

import asyncio
import io
import json
import os
import signal
import subprocess
import threading
from collections import Counter, defaultdict
from contextlib import suppress

import av
import pytest
from ray.util.state import list_tasks

from reelcheck.collect.api import limits
from reelcheck.collect.host_pool import HostPool
from reelcheck.collect.hosts import WorkerLostError
from reelcheck.job.progress import read_progress
from reelcheck.pipeline.verify import verify_run
from reelcheck.store import layout
from reelcheck_ray.actors import ActorHost
from reelcheck_ray.driver import run_evaluation
from tests.support.clips import write_clip
from tests.support.scripts import (
    CLAUDE,
    GEMINI,
    SERVED,
    assert_no_key,
    calls_by_vendor,
    dispute_odd_things,
    in_turn,
    routing_project,
    thing,
)
from tests.support.servers.processes import eventually
from tests.support.servers.ray_cluster import SCRATCH, live_actors
from tests.support.servers.vendors import Answer
from tests.support.sleeping.scorer import write_model

pytestmark = pytest.mark.usefixtures("ray_cluster")

# By a category's size: the paper's right answers before and after routing.
PAPER = {
    91: (57, 62),
    58: (34, 36),
    220: (161, 165),
    266: (139, 143),
    82: (78, 79),
    161: (94, 95),
    41: (32, 32),
    53: (46, 45),
    29: (29, 28),
}


def run(project, watcher=lambda _: None):
    return run_evaluation(project.evaluation(), project.store, watcher=watcher).report


def write_numbered_clip(path, number):
    """Its size tells the stand-in which video a call is about."""
    write_clip(path, frames=2, size=(32 + 2 * (number % 20), 32 + 2 * (number // 20)))


def clip_number(call):
    with av.open(io.BytesIO(call.video or call.images[0])) as media:
        picture = media.streams.video[0]
        return (picture.width - 32) // 2 + 20 * ((picture.height - 32) // 2)


def paper_letters(rows):
    """For each question, the letters of its three samples and of the resolver."""
    by_category, letters = defaultdict(list), {}
    for row in rows:
        by_category[row["category"]].append(row)
    spare = 207 - sum(abs(after - before) for before, after in PAPER.values())
    for members in by_category.values():
        before, after = PAPER[len(members)]
        for rank, row in enumerate(members):
            right, wrong = row["answer"], "B" if row["answer"] == "A" else "A"
            first, final = (right if rank < count else wrong for count in (before, after))
            disputed = first != final or (spare > 0 and rank % 4 == 0)
            spare -= disputed and first == final
            other = wrong if first == right else right
            letters[row["question_id"]] = [first, other if disputed else first, first, final]
    return letters


def test_implicitqa_with_the_papers_counts_gives_the_papers_figures(tmp_path, shared_data, vendors):
    lines = (shared_data / "annotations/implicitqa/ImplicitQAv0.1.2.jsonl").read_text().splitlines()
    project = routing_project(tmp_path, videos=0, questions=0)
    project.spec = {"routing": {}, "workers": {"max": 1}}
    seeds, ids = {}, {}
    for item in map(json.loads, lines):
        source = item["video_id"][:11]
        if source not in seeds:
            seeds[source] = len(seeds)
            write_numbered_clip(tmp_path / f"{source}.mp4", seeds[source])
        choices = "\n".join(f"{k}. {v.strip()}" for k, v in item["options"].items())
        ids[seeds[source], f"{item['question_text'].strip()}\nOptions:\n{choices}"] = item[
            "question_id"
        ]
        project.rows.append(
            {
                "question_id": item["question_id"],
                "video": f"{source}.mp4",
                "question": item["question_text"],
                "options": list(item["options"].values()),
                "answer": item["answer_choice"],
                "category": item["category"],
            }
        )

    def question_of(call):
        text = call.text.partition("Question: ")[2].rpartition("\n\nReply")[0]
        return ids[clip_number(call), text]

    replies = {}
    for key, letters in paper_letters(project.rows).items():
        said = [f"The scene suggests it.\nAnswer: {letter}" for letter in letters]
        replies |= {("gemini", key): said[:3], ("anthropic", key): said[3:]}
    vendors.script = in_turn(replies, subject=question_of)
    report = run(project)

    routing = report.routing
    assert calls_by_vendor(vendors) == {"gemini": 3003, "anthropic": 207}
    assert (routing.disagreements, report.calls.made, len(vendors.uploads)) == (207, 3210, 315)
    figures = [routing.accuracy[name] for name in ("sample1", "routed")]
    assert [f"{100 * x:.2f}" for row in figures for x in (row.avg, row.macro)] == [
        *("66.93", "73.89", "68.43", "74.87")
    ]
    assert {
        row.questions: (round(row.sample1 * row.questions), round(row.routed * row.questions))
        for row in routing.categories.values()
    } == PAPER
    assert routing.cost_usd == pytest.approx(vendors.bill)
    assert b"68.43%" in project.results().get(layout.REPORT_HTML)


def test_the_rate_limit_holds_across_eight_workers(tmp_path, vendors, monkeypatch):
    monkeypatch.setattr(limits, "MINUTE_SECONDS", 2)
    monkeypatch.setattr(limits, "_ARRIVAL_SECONDS", 600)
    primary = SERVED | {"requestsPerMinute": 60, "frames": 1}
    project = routing_project(tmp_path, 16, 48, primary=primary, resolver=SERVED | {"frames": 1})
    project.spec["workers"] = {"max": 8}
    vendors.script = lambda _: "Answer: A"  # of rotated options, so every question is disputed
    workers = set()

    def watch(_):
        workers.update((actor.node_id, actor.pid) for actor in live_actors("RoutingWorker"))

    assert run(project, watch).calls.made == 144 + 48
    assert (len(workers), len({node for node, _ in workers})) == (8, 2)
    times = [call.at for call in vendors.calls]
    assert min(later - earlier for earlier, later in zip(times, times[60:], strict=False)) >= 2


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
        eventually(lambda: len(live_actors("RoutingWorker")) == 8)
        victims = [driver.pid, *(actor.pid for actor in live_actors("RoutingWorker"))]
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
            os.kill(live_actors("RoutingWorker")[0].pid, signal.SIGKILL)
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
    eventually(lambda: not live_actors("RoutingWorker"))


def test_work_avoids_an_actor_with_no_machine_and_returns_to_one_that_restarted():
    hosts = [ActorHost(dict, resources={"a-machine-that-never-comes": 1}), ActorHost(dict)]
    pool = HostPool(hosts, 1)

    async def run_on_any(method):
        async with asyncio.timeout(120), pool.turn() as host:
            return await host.run(method)

    async def scenario():
        first = await run_on_any(lambda _: os.getpid())
        with pytest.raises(WorkerLostError):
            await run_on_any(lambda _: os._exit(1))
        assert await run_on_any(lambda _: os.getpid()) != first

    try:
        asyncio.run(scenario())
    finally:
        for host in hosts:
            host.stop()


def test_a_trigger_and_the_studies_run_as_ray_tasks(tmp_path, vendors, ray_cluster):
    model = write_model(tmp_path / "b", tmp_path / "log")["model"]
    trigger = {"model": "b", "share": 0.5}
    project = routing_project(tmp_path, 4, 8, {"b": model}, trigger=trigger)
    project.spec["report"] = {"studies": ["panel-budget"]}
    report = run_evaluation(project.evaluation(), project.store).report
    assert (report.calls.made, calls_by_vendor(vendors)) == (16 + 4, {"anthropic": 4})
    assert [(row.calls, row.frames) for row in report.studies.panel_budget] == [(1, 2), (2, 4)]
    eventually(lambda: len(list_tasks(filters=[("name", "=", "run_part")])) == 2)
    progress = read_progress(project.namespace.history("trial"), "command-line")
    assert (progress.total, progress.results.escalation.sent) == (20, 4)
    assert progress.spending.charged_usd == pytest.approx(vendors.bill)
    verify_run(project.namespace, project.namespace.find_run("trial"))
