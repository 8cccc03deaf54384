"""`reelcheck compare`, and baselines in the store."""

import csv
import json
import shutil
from pathlib import Path
from random import Random

import pytest

from reelcheck.errors import InputError, IntegrityError
from reelcheck.planning.prepare import commit
from reelcheck.results.summary import Summary
from reelcheck.spec.evaluation import SCHEDULE_LABEL
from reelcheck.store import layout
from tests.support.commands import reelcheck
from tests.support.damage import flipped
from tests.support.panels import QUICK as QUICK_CHECK
from tests.support.panels import simulate
from tests.support.simulated import Simulated


@pytest.fixture
def project(tmp_path, fake_models):
    """Its pilot is too small to fit on, which keeps a run quick."""
    return Simulated.on(tmp_path, fake_models["b"], videos=12, per_video=16)


def correct(project, model):
    rows = project.result_rows(layout.PREDICTIONS)
    return {row["question_id"]: row["correct"] for row in rows if row["model"] == model}


@pytest.mark.slow
def test_compare_names_the_worse_model_its_flips_and_what_changed(project, tmp_path):
    old, before = project.run().run, correct(project, "a")
    project.retrain("a", 0.5)
    new, after = project.run().run, correct(project, "a")

    def compare(*arguments):
        return reelcheck("compare", *arguments, "--store", project.store.uri)

    outcome = compare(old, new, "--output", tmp_path / "out")
    assert outcome.code == 3
    assert "Regressed: a is worse" in outcome.out
    found = json.loads((tmp_path / "out/comparison.json").read_text())
    assert found["models"]["b"]["verdict"] == "inconclusive"
    assert "b is unchanged" in outcome.out
    drop = 100 * (sum(before.values()) - sum(after.values())) / 192
    assert found["models"]["a"]["points"] == pytest.approx(-drop)
    assert [list(item.values())[1:] for item in found["differences"]] == [
        ["panel.a.frameSize", "64", "128"]
    ]
    with (tmp_path / "out/flips.csv").open(encoding="utf-8-sig") as file:
        flipped = [row["question_id"] for row in csv.DictReader(file)]
    assert flipped == sorted(key for key in before if before[key] != after[key])

    assert compare(old, new, "--min-drop", drop).code == 3
    assert compare(old, new, "--min-drop", drop + 0.1).code == 0
    assert compare(old, new, "--model", "b").code == 0
    assert compare(old, new, "--model", "b", "--require-better").code == 4
    assert compare(new, old, "--require-better").code == 0
    assert compare(old, new, "--metric", "aurcOriginal", "--model", "a").code == 3
    assert compare(old, new, "--model", "c").code == 2


@pytest.mark.slow
def test_other_questions_are_left_out_and_said_to_be(project):
    project.run()
    project.name, project.rows = "later", project.rows[10:]
    project.rows[0]["answer"], project.rows[1]["question"] = "A", "Which is thing 11?"
    project.spec["regression"] = {"baseline": "trial"}
    found = project.run().regression
    assert (found.models["a"].questions, found.models["a"].points, found.flips) == (180, 0, [])
    assert "compared on the 182 that they share" in found.notes[0]
    assert "2 questions, such as q10" in found.notes[1]


@pytest.mark.slow
def test_checks_are_compared_too_and_strangers_are_refused(tmp_path):
    for name, options in (("a", {}), ("b", {"seed": 0}), ("c", {"prefix": "w"})):
        simulate(videos=8, **options).check(tmp_path / name)
    same = reelcheck("compare", tmp_path / "a/out", tmp_path / "b/out")
    assert (same.code, "No regression was found" in same.out) == (0, True)
    assert "nothing changed on any video; this much data would detect a change of" in same.out
    strangers = reelcheck("compare", tmp_path / "a/out", tmp_path / "c/out")
    assert (strangers.code, "shares no question" in strangers.err) == (2, True)


@pytest.mark.slow
def test_a_schedules_baselines_come_from_the_store_and_a_fixed_one_catches_slow_decay(project):
    project.labels, nights = {SCHEDULE_LABEL: "nightly"}, []

    def night(skill, **settings):
        if skill:
            project.name = f"nightly-{len(nights)}"
            project.retrain("a", skill)
        project.spec["regression"] = {"minDrop": 12} | settings
        nights.append(project.run())
        return nights[-1].regression

    assert night(1.5).regressed is None
    for skill in (1.2, 0.9):
        found = night(skill)
        assert (found.regressed, found.models["a"].baseline) == (False, nights[-2].run)
    assert night(None) == found
    best = night(None, baseline="best")
    assert (best.regressed, best.models["a"].baseline) == (True, nights[0].run)
    assert night(None, baseline=nights[0].run, models=["a"]).models["a"].regressed
    assert Summary.of(nights[-1]).regression.changes == {"a": best.models["a"].points}
    assert "Regressed: a is worse" in project.results().get(layout.REPORT_HTML).decode()
    assert (nights[-1].run, nights[-1].calls.made) == (nights[2].run, 0)

    shutil.rmtree(project.namespace.history("nightly-1").store.uri)
    found = night(None)
    assert (found.models["a"].baseline, "passed over" in found.notes[0]) == (nights[0].run, True)


@pytest.mark.slow
def test_each_model_has_its_own_best_run(project):
    project.labels, runs = {SCHEDULE_LABEL: "nightly"}, {}
    for strong, weak in ("ab", "ba"):
        project.name = f"nightly-{strong}"
        project.retrain(strong, 3)
        project.retrain(weak, 0.3)
        runs[strong] = project.run().run
    project.name, project.spec["regression"] = "nightly-c", {"baseline": "best"}
    found = project.run().regression.models
    assert {model: change.baseline for model, change in found.items()} == runs
    assert (found["a"].regressed, found["b"].unchanged) == (True, True)


def test_a_schedules_videos_keep_their_sides_as_it_grows(project):
    project.labels, rows, sides = {SCHEDULE_LABEL: "nightly"}, project.rows, {}
    for videos in range(2, 13):
        project.name = f"nightly-{videos}"
        project.rows = [row for row in rows if int(row["video"][1:-4]) < videos]
        commit(prepared := project.prepare(), project.namespace.history(project.name))
        assert all(sides.setdefault(q.group_id, q.split) == q.split for q in prepared.questions)


@pytest.mark.slow
def test_a_baseline_that_cannot_be_used_is_refused_before_any_call(project):
    project.run()
    folder = project.results().uri
    project.name, project.spec["regression"] = "other", {"baseline": "trial"}
    for key in (layout.ANSWERS, layout.PREDICTIONS, layout.MANIFEST):
        with flipped(Path(folder, key), Random(0)), pytest.raises(IntegrityError, match=key):
            project.prepare()
    project.panel["models"][0]["name"] = "renamed"
    for name, settings, cause in (
        ("trial", {"baseline": "trial"}, "this very run"),
        ("other", {"baseline": "absent"}, "no run absent"),
        ("other", {"baseline": "trial", "models": ["renamed"]}, "paired by name"),
        ("other", {"models": ["typo"]}, "typo is none of renamed, b"),
    ):
        project.name, project.spec["regression"] = name, settings
        with pytest.raises(InputError, match=cause):
            project.prepare()


@pytest.mark.slow
def test_a_report_sets_its_models_against_each_other(project):
    project.retrain("b", 0.3)
    (pair,) = project.run().model_pairs
    lead = 100 * (sum(correct(project, "b").values()) - sum(correct(project, "a").values())) / 192
    assert (pair.first, pair.second, pair.change.verdict) == ("a", "b", "worse")
    assert pair.change.interval[0] < pair.change.points == pytest.approx(lead)


@pytest.mark.slow
def test_two_checks_show_their_settings_and_a_model_that_has_gone(tmp_path):
    panel, (before, after) = simulate(videos=12), (tmp_path / name for name in "ab")
    panel.check(before)
    panel.responses = [r | {"frame_budget": 8} for r in panel.responses if r["model"] != "m3"]
    panel.check(after, QUICK_CHECK.model_copy(update={"policy": "extended"}))
    assert reelcheck("compare", before / "out", after / "out", "--output", tmp_path).code == 0
    found = json.loads((tmp_path / "comparison.json").read_text())
    assert found["notes"] == [f"m3 was not compared: {after}/out has no model of that name."]
    changed = {item["setting"]: item["after"] for item in found["differences"]}
    assert (changed["targetCheck.policy"], changed["panel.m1.base.frameBudget"]) == (
        "extended",
        "8",
    )
