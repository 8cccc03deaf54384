"""The real driver on a real two-node Ray cluster, with tiny models or a sleeping one."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
import ray
import torch
from ray.util.state import list_actors
from safetensors.torch import load_file, save_file

from reelcheck.errors import IntegrityError, ModelError, StopRequestedError, TooManyFailuresError
from reelcheck.files.cache import Cache
from reelcheck.job.progress import read_progress, request_stop
from reelcheck.pipeline import record_rows, stored_answers
from reelcheck.pipeline.gather import gather
from reelcheck.pipeline.run import run_evaluation
from reelcheck.pipeline.verify import verify_run
from reelcheck.runs.plan import read_plan
from reelcheck.store import layout, parquet
from reelcheck.store.manifest import Manifest
from reelcheck_ray.executor import RayExecutor
from tests.support.clips import write_clip, write_endless_clip
from tests.support.evaluations import Project, sleeping_project
from tests.support.servers.minio import upload
from tests.support.servers.processes import eventually
from tests.support.servers.ray_cluster import live_scorers
from tests.support.sleeping.scorer import events, write_model

pytestmark = pytest.mark.usefixtures("ray_cluster")


def run(project, watcher=lambda _: None):
    return run_evaluation(
        project.evaluation(), project.store, RayExecutor(), on_progress=watcher
    ).report


def once(condition, action):
    """A watcher that acts the first time that the run's progress meets `condition`."""

    def watcher(progress):
        if not watcher.acted and progress.phase == "Scoring" and condition(progress):
            watcher.acted = True
            action()

    watcher.acted = False
    return watcher


def busy_scorers():
    busy = []
    for actor in live_scorers():
        with suppress(psutil.Error):
            if "ScoringActor.run" in " ".join((scorer := psutil.Process(actor.pid)).cmdline()):
                busy.append(scorer)
    return busy


def assert_each_call_stored_once(project, calls):
    keys = [record["key"] for record in project.records()]
    assert len(keys) == len(set(keys)) == calls


@pytest.fixture
def project(tmp_path):
    return sleeping_project(tmp_path, videos=6, seconds=0.5)


@pytest.mark.parametrize(("is_real", "pools"), [(True, (1, 2)), (False, (1, 4, 20))])
def test_13_questions_give_the_same_records_and_verdict_on_any_number_of_workers(
    tmp_path, tiny_models, is_real, pools
):
    sleeper = write_model(tmp_path / "b", tmp_path / "log", 0.5)["model"]
    outcomes, model = [], tiny_models["b"] if is_real else sleeper
    for workers in pools:
        project = Project.create(tmp_path / str(workers), {"b": model}, 5, 13)
        project.spec["workers"] = {"max": workers, "gpus": 0.1, "cpus": 1}
        report = run(project)
        assert_each_call_stored_once(project, 26)
        records = {r["key"]: (r["probabilities"], r["frame_indices"]) for r in project.records()}
        outcomes.append((records, report.reliability, project.result_rows(layout.PREDICTIONS)))
    assert all(outcome == outcomes[0] for outcome in outcomes)


def test_three_models_take_turns_on_one_gpu_and_a_second_run_starts_no_scorer(
    tmp_path, tiny_models
):
    project = Project.create(tmp_path, tiny_models, videos=3, questions=3)
    project.spec["workers"] = {"max": 1}
    held = set()

    def watcher(_):
        held.update(
            (actor.actor_id, actor.required_resources.get("GPU")) for actor in live_scorers()
        )

    assert run(project, watcher).calls.made == 18
    assert [gpus for _, gpus in held] == [1]
    order = [r["model"] for r in sorted(project.records(), key=lambda r: r["created_at"])]
    assert order == ["a"] * 6 + ["b"] * 6 + ["c"] * 6
    eventually(lambda: ray.available_resources().get("GPU") == 2)

    actors = len(list_actors(limit=1000))
    again = run(project)
    assert (again.calls.made, again.calls.reused) == (0, 18)
    assert len(list_actors(limit=1000)) == actors


def test_a_killed_worker_is_replaced_and_finished_work_is_kept(project):
    killer = once(
        lambda p: p.calls.made >= 4, lambda: os.kill(live_scorers()[0].pid, signal.SIGKILL)
    )
    report = run(project, killer)
    assert killer.acted
    assert (report.calls.made, report.calls.failed) == (12, 0)
    assert_each_call_stored_once(project, 12)


def test_clips_that_always_crash_the_scorer_fail_only_their_questions(tmp_path):
    project = sleeping_project(tmp_path, videos=6, seconds=60)
    everything, project.rows = project.rows, project.rows[:3]
    project.run()
    project.rows, project.panel["maxFailedFraction"] = everything, 0.5

    def crash(_):
        for scorer in busy_scorers():
            with suppress(psutil.Error):
                scorer.kill()

    report = run(project, crash)
    assert dict(report.calls) == {"made": 0, "reused": 6, "failed": 6}
    assert "failed 3 times" in report.failures[0].cause


def test_a_run_outlives_the_node_that_scored_it(project, ray_cluster):
    @ray.remote(num_cpus=0, num_gpus=1)
    class Occupant:
        def ready(self):
            return True

    occupants = [Occupant.remote() for _ in range(2)]
    ray.get([occupant.ready.remote() for occupant in occupants])
    doomed = ray_cluster.add_node()

    def lose_the_node():
        assert live_scorers()[0].node_id == doomed.node_id
        ray_cluster.cluster.remove_node(doomed, allow_graceful=False)
        for occupant in occupants:
            ray.kill(occupant)

    project.spec["workers"] = {"max": 1, "gpus": 1}
    watcher = once(lambda p: p.calls.made >= 4, lose_the_node)
    report = run(project, watcher)
    assert watcher.acted
    assert (report.calls.made, report.calls.failed) == (12, 0)
    assert_each_call_stored_once(project, 12)


def test_a_stalled_worker_holds_back_only_the_unit_that_it_has(tmp_path):
    project = sleeping_project(tmp_path, videos=10, seconds=1.5)
    project.spec["workers"]["max"] = 2
    stalled = []

    def stall():
        stalled.append(eventually(lambda: len(alive := live_scorers()) == 2 and alive)[0].pid)
        os.kill(stalled[0], signal.SIGSTOP)

    stop = once(lambda _: len(live_scorers()) == 2, stall)
    resume = once(lambda p: p.calls.made >= 18, lambda: os.kill(stalled[0], signal.SIGCONT))
    report = run(project, lambda progress: (stop(progress), resume(progress)))
    assert stop.acted
    assert report.calls.made == 20
    assert_each_call_stored_once(project, 20)


def test_an_interrupted_run_resumes_and_two_drivers_never_compute_twice(project):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(project, once(lambda p: p.calls.made >= 4, interrupt))
    eventually(lambda: not live_scorers())
    kept = len(project.records())
    assert 4 <= kept < 12

    evaluation = project.evaluation()
    with ThreadPoolExecutor() as pool:
        both = list(
            pool.map(
                lambda job: run_evaluation(evaluation, project.store, RayExecutor(), job=job), "xy"
            )
        )
    assert sorted(finished.report.calls.made for finished in both) == [0, 12 - kept]
    assert both[0].manifest == both[1].manifest
    assert_each_call_stored_once(project, 12)


def test_bad_videos_fail_only_their_questions_and_are_tried_again(project):
    (project.folder / "v0.mp4").write_bytes(b"not a video")
    write_endless_clip(project.folder / "v1.mp4")
    project.spec["workers"]["decodeDeadlineSeconds"] = 8

    with pytest.raises(TooManyFailuresError, match=r"(?s)4 of the 12 calls.*v0.mp4: .*v1.mp4: "):
        run(project)
    failed = project.namespace.find_run("trial")
    assert failed.finished_manifest() is None
    assert not [key for key in failed.store.list() if key.startswith("results/")]
    causes = parquet.from_bytes(failed.store.get(layout.FAILURES), "").to_pylist()
    assert {row["question_id"] for row in causes if "deadline" in row["failure"]} == {"q01"}
    progress = read_progress(project.namespace.history("trial"), "command-line")
    assert (progress.phase, progress.reason) == ("Failed", "TooManyFailures")
    assert_each_call_stored_once(project, 8)

    write_clip(project.folder / "v1.mp4", seed=1)
    project.panel["maxFailedFraction"] = 0.2
    report = run(project)
    assert dict(report.calls) == {"made": 2, "reused": 8, "failed": 2}
    assert [(f.video, f.question_ids) for f in report.failures] == [("v0.mp4", ["q00"])]
    assert "q00" not in {row["question_id"] for row in project.result_rows(layout.PREDICTIONS)}
    assert report.failures[0].cause.encode() in project.results().get(layout.REPORT_HTML)
    verify_run(project.namespace, project.namespace.find_run("trial"))


def test_a_call_that_failed_in_a_finished_run_is_made_by_the_next(project, bucket):
    project.panel["maxFailedFraction"] = 0.2
    project.store_uri = f"{bucket}/store"
    project.document()
    upload(project.folder, f"{bucket}/data")
    project.spec["dataset"] = {"questions": f"{bucket}/data/questions.json"}
    swapped = project.folder / "swapped"
    write_clip(swapped / "v5.mp4", seed=99)

    def swap():
        upload(swapped, f"{bucket}/data")
        shutil.rmtree(Cache.of_this_node().folder)  # or the plan's own copy would be used

    first = run(project, once(lambda _: True, swap))
    assert dict(first.calls) == {"made": 10, "reused": 0, "failed": 2}
    assert "changed since the run was planned" in first.failures[0].cause

    shutil.copy(project.folder / "v5.mp4", swapped)
    upload(swapped, f"{bucket}/data")
    second = run(project)
    assert second.run == first.run
    assert dict(second.calls) == {"made": 2, "reused": 10, "failed": 0}
    assert len(project.result_rows(layout.PREDICTIONS)) == 6


def test_a_model_that_gives_nan_fails_the_run_and_stores_nothing(project, tiny_models):
    broken = shutil.copytree(tiny_models["b"], project.folder / "broken")
    weights = load_file(broken / "model.safetensors")
    weights["lm_head.weight"].fill_(torch.nan)
    save_file(weights, broken / "model.safetensors")
    project.panel["models"][0]["model"] = str(broken)
    with pytest.raises(ModelError, match=r"model b: .*NaN"):
        run(project)
    assert project.records() == []
    assert project.namespace.find_run("trial").finished_manifest() is None


def test_a_model_that_ignores_the_letters_is_stopped_early(tmp_path, tiny_models):
    mute = shutil.copytree(tiny_models["b"], tmp_path / "mute")
    weights = load_file(mute / "model.safetensors")
    weights["lm_head.weight"][:, 0] *= -1
    save_file(weights, mute / "model.safetensors")
    project = Project.create(tmp_path, {"mute": mute}, videos=4, questions=600)
    with pytest.raises(ModelError, match="almost no probability on the option letters"):
        run(project)
    assert len(project.records()) < 1200
    with pytest.raises(ModelError, match="almost no probability on the option letters"):
        project.run()
    assert project.namespace.find_run("trial").finished_manifest() is None


def test_a_job_that_is_asked_to_stop_stores_what_it_began(tmp_path, tiny_models):
    project = Project.create(tmp_path, {"b": tiny_models["b"]}, videos=6, questions=6)
    history = project.namespace.history("trial")

    # The first unit takes a while, since the model loads.
    asker = once(lambda _: busy_scorers(), lambda: request_stop(history, "command-line"))
    with pytest.raises(StopRequestedError):
        run(project, asker)
    progress = read_progress(history, "command-line")
    assert (progress.phase, progress.latency["b"].median > 0) == ("Paused", True)
    assert_each_call_stored_once(project, progress.calls.made)


def test_a_sealed_record_that_was_truncated_is_computed_again_in_the_same_run(project):
    expected = project.run().reliability
    os.truncate(project.record_files()[0], 100)
    report = run(project)
    assert (dict(report.calls), report.reliability) == (
        {"made": 2, "reused": 10, "failed": 0},
        expected,
    )
    assert "Damaged stored objects were ignored, and made again: 1." in report.warnings


def test_each_scorer_loads_each_model_once_and_has_gone_before_the_statistics(project, tmp_path):
    project.panel["models"].append(write_model(tmp_path / "c", tmp_path / "log", 0.5))
    project.spec["workers"] = {"max": 2, "gpus": 1}

    def watcher(progress):
        if progress.phase == "Checking":
            eventually(lambda: ray.available_resources().get("GPU") == 2)

    assert run(project, watcher).calls.made == 24
    loads = [(event["pid"], event["model"]) for event in events(tmp_path / "log", "load")]
    assert 2 <= len(loads) == len(set(loads)) <= 4


def test_tasks_read_a_large_runs_records_and_name_a_damaged_object(tmp_path, monkeypatch):
    project = sleeping_project(tmp_path, videos=3)
    stored = project.namespace.find_run(project.run().run)
    manifest = Manifest.read(stored, stored.require_finished())
    given = (project.namespace, stored, read_plan(stored), manifest)
    expected = gather(*given).calls.to_pylist()
    monkeypatch.setattr(record_rows, "FEWEST_OBJECTS_FOR_TASKS", 1)
    monkeypatch.setattr(stored_answers, "_MOST_OBJECTS", 2)
    assert gather(*given, RayExecutor().map).calls.to_pylist() == expected
    (damaged := project.record_files()[0]).write_bytes(b"damaged")
    with pytest.raises(IntegrityError) as raised:
        gather(*given, RayExecutor().map)
    assert raised.value.uri == str(damaged)
