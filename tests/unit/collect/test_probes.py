"""The probes of local models: what each shows, what it costs, and that it changes nothing else."""

import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.collect import batches
from reelcheck.errors import InputError, ModelError, TooManyFailuresError, VideoError
from reelcheck.models.types import OptionScores, ScorerPlugin
from reelcheck.pipeline.gather import gather
from reelcheck.pipeline.verify import verify_run
from reelcheck.planning import probe_checks
from reelcheck.runs.plan import read_plan
from reelcheck.spec.probes import PROBE_VIEWS, PROBES
from reelcheck.store import layout
from reelcheck.store.manifest import Manifest
from reelcheck.video.views import shuffled_order
from tests.support.clips import read_number
from tests.support.commands import reelcheck
from tests.support.evaluations import Project, question

BASE = [0, 4, 7, 11]
OF_THE_ATTEMPT = {"run", "calls", "seconds", "warnings", "audit"}


class Watcher:
    """Prefers the dog to the bird and the bird to the rest, wherever they stand."""

    route, warnings = "shared-prefix", ()

    def __init__(self, spoil=lambda _view, _prompt, scores: scores):
        self.shown, self.spoil = [], spoil

    def score(self, clip, prompts):
        frames = {v: [read_number(clip.images[i]) for i in clip.views[v].indices] for v in prompts}
        self.shown.append({v: (frames[v], clip.seconds(v), prompts[v]) for v in prompts})
        return {v: [self.spoil(v, p, self._scores(p)) for p in prompts[v]] for v in prompts}

    def _scores(self, prompt):
        weights = [{"dog": 5, "bird": 3}.get(option, 2) for option in prompt.options]
        return OptionScores(tuple(weight / sum(weights) for weight in weights), 1.0)


def project_in(folder, models, videos=2, questions=4, probes=PROBES):
    project = Project.create(folder, models, videos, questions)
    project.panel |= {"views": {"base": 4, "reversed": 2}, "probes": list(probes)}
    project.spec["report"] = {"thumbnails": 0}
    project.spec["targetCheck"] = {"finalCheck": {"resamples": 200}}
    return project


@pytest.fixture
def project(tmp_path, fake_models):
    return project_in(tmp_path, {"a": fake_models["a"]})


def gathered_in(project):
    run = project.namespace.find_run(project.name)
    return gather(
        project.namespace, run, read_plan(run), Manifest.read(run, run.require_finished())
    )


def outcomes(project):
    return Counter((row["view"], row["outcome"]) for row in gathered_in(project).probes.to_pylist())


@pytest.fixture(scope="module")
def watched(tmp_path_factory, fake_models):
    project = project_in(tmp_path_factory.mktemp("watched"), {"a": fake_models["a"]})
    project.rows[2]["options"] = ["cat", "dog", "bird", "fish"]
    project.rows[3]["options"] = ["cat", "dog", "none of the above"]
    watcher = Watcher()
    project.scorer = lambda _: watcher
    report = project.run()
    # The blind batch waits for no decoder, so it may be scored at any point.
    return project, report, sorted(watcher.shown, key=lambda shown: "blind" in shown)


def test_one_decoding_serves_the_views_and_the_probes_that_have_frames(watched):
    *clips, blind = watched[2]
    orders = []
    for shown in clips:
        assert set(shown) == {"base", "reversed", "singleFrame", "shuffled"}
        assert (shown["base"][0], shown["singleFrame"][0]) == (BASE, [6])
        frames, seconds, _ = shown["shuffled"]
        assert sorted(frames) == BASE != frames
        assert seconds == shown["base"][1] == sorted(seconds)
        orders.append(frames)
    assert len(orders) == 2
    assert orders[0] != orders[1]
    assert {view: (frames, len(asked)) for view, (frames, _, asked) in blind.items()} == {
        "blind": ([], 4)
    }


def test_rotations_are_asked_with_the_base_view_in_each_cyclic_order(watched):
    asked = [prompt for shown in watched[2][:-1] for prompt in shown["base"][2]]
    assert [p.options for p in asked if p.question == "What is thing 0?"] == [
        ("cat", "dog", "bird"),
        ("dog", "bird", "cat"),
        ("bird", "cat", "dog"),
    ]
    assert sorted(Counter(p.question[-2] for p in asked).items()) == [
        *[("0", 3), ("1", 3), ("2", 4), ("3", 1)]
    ]
    assert any("The options of 1 of 4 questions, such as q03" in w for w in watched[1].warnings)


def test_probe_rows_are_apart_and_in_the_questions_own_order(watched):
    gathered = gathered_in(watched[0])
    base = {row["question_id"]: row["probabilities"] for row in gathered.calls.to_pylist()}
    assert set(gathered.calls["view"].to_pylist()) == {"base", "reversed"}
    assert Counter(gathered.probes["view"].to_pylist()) == {
        **{"blind": 4, "singleFrame": 4, "shuffled": 4},
        **{"rotation1": 3, "rotation2": 3, "rotation3": 1},
    }
    for row in gathered.probes.to_pylist():
        assert (row["letter"], row["probabilities"]) == ("B", base[row["question_id"]])


@given(st.integers(1, 64), st.text())
def test_a_shuffled_order_has_every_place_and_is_never_the_original(count, seed):
    order = shuffled_order(count, seed)
    assert sorted(order) == list(range(count))
    assert (order == sorted(order)) == (count == 1)


def test_the_shuffled_order_and_the_keys_of_probes_stay_as_they_are(project):
    """Stored records rest on both."""
    assert shuffled_order(8, "seed") == [2, 7, 5, 0, 6, 1, 3, 4]
    keys = {call.key for call in project.calls_to_make() if not call.view.is_probe}
    project.panel["probes"] = []
    assert keys == {call.key for call in project.calls_to_make()}
    assert b"probes" not in project.prepare().plan_file


@pytest.mark.slow
def test_adding_probes_pays_for_them_alone_and_changes_no_figure(tmp_path, fake_models):
    project = project_in(tmp_path, fake_models, videos=20, questions=60, probes=[])
    project.panel["models"][2]["answer"] = "generate"
    before = project.run()
    files = (layout.DECISION, layout.RESPONSES, layout.PREDICTIONS, layout.ANSWERS, layout.SEAL)
    stored = [project.results().get(key) for key in (*files, layout.GENERATED)]
    assert before.reliability.models["a"].candidates

    project.panel["probes"] = list(reversed(PROBES))
    printed = reelcheck("plan", project.write(), "--store", project.store.uri).out
    assert "900 calls to make" in printed
    after = project.run()
    assert (after.calls.made, after.calls.reused) == (3 * 60 * 5, before.calls.made)
    assert after.model_dump(exclude=OF_THE_ATTEMPT) == before.model_dump(exclude=OF_THE_ATTEMPT)
    assert [project.results().get(key) for key in (*files, layout.GENERATED)] == stored
    assert {outcome for _, outcome in outcomes(project)} == {"answered"}
    verify_run(project.namespace, project.namespace.find_run(after.run))
    project.panel["probes"] = list(PROBES)
    assert (project.prepare().digest, project.calls_to_make()) == (after.run.split("@")[1], [])


def test_blind_calls_open_no_video_and_are_shared_across_videos_and_protocols(project, monkeypatch):
    project.panel["probes"] = []
    project.run()
    project.panel["probes"] = ["blind"]
    monkeypatch.delattr(batches, "decode_with_deadline")
    assert project.run().calls.made == 4

    for video in ("v0", "v1"):
        (project.folder / f"{video}.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nHello\n")
    rows = [row | {"video": "v0.mp4", "end": 1.1} for row in project.rows]
    project.add_dataset("other", rows, subtitles=True, maxPixels=1024, views={"base": 3})
    [member] = project.evaluation().members()
    project.evaluation = lambda: member
    assert {call.view.name for call in project.calls_to_make()} == {"base"}


@pytest.mark.parametrize(
    "dataset",
    [
        {"prompt": {"template": "{question}\nA. cat\nB. dog\nC. bird"}},
        {"columns": {"prompt": "own"}},
    ],
)
def test_a_prompt_that_fixes_the_options_order_gets_no_rotation(project, dataset):
    project.rows = [
        row | {"own": f"{row['question']} A. cat B. dog C. bird"} for row in project.rows
    ]
    project.spec["dataset"] = {"questions": str(project.folder / "questions.json")} | dataset
    assert not [call for call in project.calls_to_make() if call.view.rotation]


def raising(error):
    def spoil(view, _prompt, scores):
        if view in ("blind", "singleFrame"):
            raise error
        return scores

    return spoil


@pytest.mark.parametrize("error", [ModelError("no"), VideoError("no"), RuntimeError("no")])
def test_a_probe_that_breaks_the_scorer_costs_no_answer_and_no_other_probe(project, error):
    project.panel["maxFailedFraction"] = 0
    project.scorer = lambda _: Watcher(raising(error))
    report = project.run()
    assert (report.failures, report.accuracy["a"].unanswered, report.calls.made) == ([], 0, 20)
    failed = {view for view, outcome in outcomes(project) if outcome == "failed"}
    assert (failed, report.calls.failed) == ({"blind", "singleFrame"}, 8)
    assert any("8 of the 20 probe calls failed" in warning for warning in report.warnings)
    project.scorer = lambda _: Watcher()
    assert len(project.calls_to_make()) == 8


@pytest.mark.parametrize("error", [ModelError("no"), RuntimeError("no")])
def test_a_probe_that_keeps_failing_is_left_out_of_later_batches(tmp_path, fake_models, error):
    project = project_in(tmp_path, {"a": fake_models["a"]}, 12, 12, ["singleFrame"])
    watcher = Watcher(raising(error))
    project.scorer = lambda _: watcher
    assert project.run().calls.made == 24
    assert outcomes(project) == {("singleFrame", "failed"): 12}
    lost_answers = sum({"base", "singleFrame"} <= shown.keys() for shown in watcher.shown)
    assert lost_answers <= 9  # three failures give it up, and some batches are decoded by then


def test_clips_whose_answers_fail_count_against_no_probe(tmp_path, fake_models):
    project = project_in(tmp_path, {"a": fake_models["a"]}, 8, 8, ["singleFrame"])
    project.panel["maxFailedFraction"], bad = 0.6, set()

    def spoil(_view, prompt, scores):
        if prompt.question in bad or len(bad) < 4:
            bad.add(prompt.question)
            raise VideoError("these frames are too narrow")
        return scores

    watcher = Watcher(spoil)
    project.scorer = lambda _: watcher
    project.run()
    assert outcomes(project) == {("singleFrame", "failed"): 4, ("singleFrame", "answered"): 4}
    assert all("base" in shown for shown in watcher.shown)


def test_a_probes_nan_or_lack_of_letters_trips_no_gate(project, monkeypatch):
    monkeypatch.setattr("reelcheck.collect.record_index._EARLY_MASS_CHECK_CALLS", 1)
    project.panel |= {"views": {"base": 4}, "probes": ["blind", "singleFrame", "shuffled"]}

    def spoil(view, prompt, scores):
        if view == "blind" and prompt.question == "What is thing 0?":
            return OptionScores((math.nan,) * 3, 1)
        return OptionScores(scores.probabilities, 0) if view in PROBE_VIEWS else scores

    project.scorer = lambda _: Watcher(spoil)
    report = project.run()
    assert (report.panel["a"].median_letter_mass, report.panel["a"].calls) == (1, 4)
    assert outcomes(project)["blind", "failed"] == report.calls.failed == 1


def test_a_frame_that_only_a_probe_needs_may_be_unreadable(project, monkeypatch):
    decode = batches.decode_with_deadline

    def without_the_middle(path, window, views, *rest):
        if "singleFrame" in views:
            raise VideoError("frame 6 is damaged")
        return decode(path, window, views, *rest)

    monkeypatch.setattr(batches, "decode_with_deadline", without_the_middle)
    report = project.run()
    assert (report.failures, gathered_in(project).unreadable) == ([], [])
    assert outcomes(project)["singleFrame", "failed"] == outcomes(project)["blind", "answered"] == 4


def test_probes_that_succeed_do_not_hide_answers_that_fail(project):
    (project.folder / "v1.mp4").write_bytes(b"not a video")
    project.panel |= {"maxFailedFraction": 0.45, "probes": ["blind"]}
    with pytest.raises(TooManyFailuresError, match="4 of the 8 calls of a failed"):
        project.run()


def test_a_rotation_that_is_another_questions_answer_is_made_as_that(project):
    project.rows = [
        question(0, 0),
        question(0, 0, question_id="q01", options=["dog", "bird", "cat"]),
    ]
    project.panel |= {"views": {"base": 4}, "probes": ["rotations"]}
    assert sorted(c.view.name for c in project.calls_to_make()) == ["base", "base", "rotation2"]


def test_a_plugin_that_needs_frames_is_refused_a_blind_probe(project, monkeypatch):
    project.panel["models"][0]["scorer"] = "sleeper"
    assert project.prepare()
    monkeypatch.setattr(probe_checks, "load_plugin", lambda *_: ScorerPlugin(Watcher, "1"))
    with pytest.raises(InputError, match=r"scorer sleeper needs frames.*takes_no_frames=True"):
        project.prepare()
    project.panel["probes"] = ["singleFrame", "shuffled", "rotations"]
    assert project.prepare()
