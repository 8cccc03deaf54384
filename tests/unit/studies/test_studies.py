import json
from collections import defaultdict

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

import reelcheck
from reelcheck.check import check_saved
from reelcheck.studies import rechecks
from reelcheck.studies import run as studies_run
from tests.support.commands import reelcheck as command
from tests.support.panels import QUICK, simulate

MODELS = ("m1", "m2", "m3")
SEALED = ("seal.json", "decision.json", "fitted-models.json", "predictions.parquet")


@pytest.fixture(scope="module")
def panel():
    return simulate()


@pytest.fixture(scope="module")
def report(panel, tmp_path_factory):
    return panel.check(tmp_path_factory.mktemp("studies"))


def by_question(panel):
    lists = defaultdict(dict)
    for row in panel.responses:
        lists[row["question_id"]][row["model"], row["view"]] = np.array(
            [row[f"p_{c}"] for c in "ABCD"]
        )
    return lists, {label["question_id"]: "ABCD".index(label["answer"]) for label in panel.labels}


def with_studies(panel, folder, studies, development=()):
    tables = (str(panel.write(folder) / f"{name}.csv") for name in ("responses", "labels"))
    options = {"settings": QUICK, "studies": studies, "development": development}
    return check_saved(*tables, str(folder / "out"), **options)


def plain_scores(lists):
    own = lists["m1", "base"]
    answer, base = own.argmax(), [lists[model, "base"] for model in MODELS]
    return {
        "original": own.max(),
        "margin": own.max() - np.sort(own)[-2],
        "negative-entropy": -entropy(own),
        "base-vote": np.mean([p.argmax() == answer for p in base]) + own.max() / 100,
        "base-support": np.mean([p[answer] for p in base]),
        "own-view-stability": -jensenshannon(own, lists["m1", "other"]),
        "all-view-vote": np.mean([p.argmax() == answer for p in lists.values()]) + own.max() / 100,
        "all-view-support": np.mean([p[answer] for p in lists.values()]),
    }


def test_the_training_free_baselines_are_their_definitions(panel, report):
    (lists, gold), test = by_question(panel), sorted(panel.ids("test"))
    correct = [lists[key]["m1", "base"].argmax() == gold[key] for key in test]
    scores = [plain_scores(lists[key]) for key in test]
    areas = {name: reelcheck.aurc(correct, [row[name] for row in scores]) for name in scores[0]}
    original = areas.pop("original")
    assert {row.name: row.models["m1"] for row in report.studies.baselines if not row.learned} == (
        pytest.approx({name: 100 * (1 - area / original) for name, area in areas.items()}, abs=0.01)
    )


def test_the_selected_score_has_no_lead_on_itself_and_a_clear_one_on_confidence_alone(report):
    rows = {row.name: row for row in report.studies.baselines if row.learned}
    assert len(rows) == 4
    assert rows["pilot-logistic"].gain.value == pytest.approx(report.reliability.gain)
    assert rows["pilot-logistic"].gain.interval == pytest.approx(report.reliability.interval)
    assert rows["pilot-logistic"].selected_lead.interval == pytest.approx((0, 0))
    assert rows["pilot-logistic-confidence"].selected_lead.interval[0] > 0


@pytest.mark.parametrize(("view", "task"), [("other", None), ("base", "task1")])
def test_unanimity_is_counted_by_view_and_by_task(panel, report, view, task):
    lists, gold = by_question(panel)
    keys = [label["question_id"] for label in panel.labels if task in (None, label["category"])]
    answers = {key: {lists[key][model, view].argmax() for model in MODELS} for key in keys}
    agreed = [key for key in keys if len(answers[key]) == 1]
    wrong = [key for key in agreed if answers[key] != {gold[key]}]
    (row,) = (row for row in report.studies.unanimity if (row.view, row.task) == (view, task))
    assert row.unanimous.value == pytest.approx(len(agreed) / len(keys))
    assert row.unanimous.interval[0] < row.unanimous.value < row.unanimous.interval[1]
    assert row.unanimous_and_wrong.value == pytest.approx(len(wrong) / len(keys))
    assert row.error_when_unanimous.value == pytest.approx(len(wrong) / len(agreed))
    sure = [lists[key][model, view].max() for key in wrong for model in MODELS]
    assert row.confidence_when_wrong.value == (pytest.approx(np.mean(sure)) if sure else None)


@pytest.mark.slow
def test_heavy_studies_are_added_later_are_run_once_and_leave_the_decision_alone(
    panel, tmp_path, monkeypatch
):
    monkeypatch.setattr(rechecks, "SUBSETS", 2)
    report, out = panel.check(tmp_path), tmp_path / "out"
    sealed = [(out / name).read_bytes() for name in SEALED]
    asked = [
        f"--study={name}" for name in ("pilot-size", "panel-budget", "per-group", "leave-one-out")
    ]
    assert command("report", out, *asked).code == 0
    assert [(out / name).read_bytes() for name in SEALED] == sealed
    assert command("verify", out).code == 0
    studies = json.loads((out / "report.json").read_text())["studies"]

    assert [(row["videos"], row["decisions"]) for row in studies["pilotSize"]] == [
        (videos, 6) for videos in (6, 12, 18, 24)
    ]
    assert (studies["pilotSize"][0]["accepted"], studies["pilotSize"][0]["gain"]) == (0, 0)
    assert [row["calls"] for row in studies["panelBudget"]] == [3, 2, 2, 2, 6]
    assert studies["panelBudget"][-1]["gain"] == pytest.approx(report.reliability.gain)
    assert len(studies["perGroup"]) == 6
    for row in studies["perGroup"]:
        overall = report.reliability.models[row["model"]].tasks[row["task"]].gain
        assert row["gainOfSealedScore"] == pytest.approx(overall)
    assert studies["leaveOneOut"] == []
    assert "it needs development runs" in (out / "report.html").read_text()

    monkeypatch.setattr(studies_run, "_run_part", None)
    assert command("report", out, *asked).code == 0
    assert json.loads((out / "report.json").read_text())["studies"] == studies
    assert simulate(videos=4).check(tmp_path).studies.pilot_size is None
    assert not (out / "tables/pilot-size.csv").exists()


@pytest.mark.slow
def test_a_task_with_few_videos_keeps_the_original(tmp_path):
    panel = simulate(videos=30, models=("m1", "m2"))
    for label in panel.labels:
        label["category"] = "rare" if label["question_id"][3] == "0" else "usual"
    rows = with_studies(panel, tmp_path, ["per-group"]).studies.per_group
    rare = {(row.pilot_videos, row.selected, row.gain) for row in rows if row.task == "rare"}
    assert rare == {(2, "original", 0)}


@pytest.mark.slow
def test_leaving_a_dataset_out_drops_its_videos_from_the_others_too(tmp_path):
    def folder(name, prefix, seed):
        return simulate(videos=40, prefix=prefix, seed=seed).write(tmp_path / name)

    runs = [folder("one", "x", 1), folder("two", "y", 2)]
    report = with_studies(simulate(videos=24), tmp_path / "target", ["leave-one-out"], runs)
    rows = report.studies.leave_one_out
    assert [row.questions for row in rows] == [160, 160, 48]
    assert all(row.gain > row.gain_without_peers for row in rows[:2])
    assert all(row.gain == row.gain_with_shuffled_views for row in rows)  # there is one other view
    baseline = next(row for row in report.studies.baselines if row.name == "development-logistic")
    assert rows[-1].gain == pytest.approx(baseline.gain.value)

    twins = [runs[0], folder("copy", "x", 1)]
    report = with_studies(simulate(videos=4), tmp_path / "target", ["leave-one-out"], twins)
    assert [row.dataset for row in report.studies.leave_one_out] == ["(this dataset)"]
