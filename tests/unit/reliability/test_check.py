import json
import random
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks.panels import simulate_panel
from reelcheck.errors import InputError
from reelcheck.reliability import target_check
from reelcheck.reliability.candidates import CandidateSelection, SelectionRound
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.target_check import OTHER_FOLD_ASSIGNMENTS, decide
from reelcheck.report.advice import next_steps
from reelcheck.results.decision import CandidateResult
from reelcheck.spec.target_check import FinalCheck, PilotLogistic
from reelcheck.store.checked import CheckedFolder
from tests.support.commands import reelcheck
from tests.support.panels import QUICK, simulate


def predictions(folder):
    return pq.read_table(folder / "out" / "predictions.parquet").to_pylist()


def selections(report):
    return {model.selected for model in report.reliability.models.values()}


def own_answers(panel, model="m1"):
    rows = [row for row in panel.responses if (row["model"], row["view"]) == (model, "base")]
    return {row["question_id"]: max("ABCD", key=lambda c: row[f"p_{c}"]) for row in rows}


@pytest.mark.parametrize("name", ["mmbench", "oodcv"])
@pytest.mark.slow
def test_real_probabilities_give_the_independently_computed_table(
    shared_data, tmp_path, monkeypatch, name
):
    monkeypatch.setattr(target_check, "OTHER_FOLD_ASSIGNMENTS", OTHER_FOLD_ASSIGNMENTS)
    folder = shared_data / "probabilities"
    tables = (folder / name / "responses.csv.gz", "--labels", folder / name / "labels.csv")
    assert reelcheck("check", *tables, "--output", tmp_path).code == 0
    reliability = json.loads((tmp_path / "report.json").read_text())["reliability"]
    expected = re.findall(rf"\| {name} \| (\w+) \|(.*)\|", (folder / "README.md").read_text())
    assert len(expected) == 3
    for model, cells in expected:
        accuracy, aurc, bound, gain = map(float, cells.split("|"))
        result = reliability["models"][model]
        assert (round(result["accuracy"], 4), round(result["aurcOriginal"], 5)) == (accuracy, aurc)
        assert result["candidates"]["pilot-logistic"]["lowerBound"] == pytest.approx(bound, abs=1.5)
        assert result["gain"] == pytest.approx(gain, abs=0.1)
    assert reliability["passed"] is True
    assert ("llava is a close call" in (tmp_path / "report.html").read_text()) == (
        name == "mmbench"
    )


@pytest.mark.slow
def test_the_test_labels_cannot_move_a_decision_or_a_score(tmp_path):
    panel = simulate()
    honest = panel.check(tmp_path / "honest")
    held_out = panel.ids("test")
    for label in panel.labels:
        if label["question_id"] in held_out:
            label["answer"] = "BCDA"["ABCD".index(label["answer"])]
    spoilt = panel.check(tmp_path / "spoilt")

    assert selections(honest) == {"pilot-logistic"}
    assert (honest.reliability.passed, spoilt.reliability.passed) == (True, False)
    for name in ("decision.json", "fitted-models.json", "pilot-scores.parquet"):
        one, other = (tmp_path / run / "out" / name for run in ("honest", "spoilt"))
        assert one.read_bytes() == other.read_bytes()
    one, other = (predictions(tmp_path / run) for run in ("honest", "spoilt"))
    assert [row | {"correct": None} for row in one] == [row | {"correct": None} for row in other]


def test_the_test_labels_are_opened_only_after_the_seal_is_written_and_checked(
    tmp_path, monkeypatch
):
    reads, get = [], CheckedFolder.get
    monkeypatch.setattr(
        CheckedFolder, "get", lambda store, key: reads.append(key) or get(store, key)
    )
    simulate(videos=6).check(tmp_path)
    before = reads[: reads.index("test-labels.parquet")]
    assert {"seal.json", "decision.json", "fitted-models.json"} <= set(before)


@pytest.mark.slow
def test_the_advice_to_export_says_what_serving_costs(tmp_path):
    report = simulate().check(tmp_path)
    advice = " ".join(next_steps(report))
    assert (report.reliability.passed, report.reliability.constant_confidence) == (True, [])
    assert "reelcheck export" in advice
    assert "takes 6 calls a question" in advice


def test_ties_between_options_are_counted_in_a_warning(tmp_path):
    panel = simulate(videos=4)
    base = [row for row in panel.responses if row["view"] == "base"]
    own = [row for row in base if row["model"] == base[0]["model"]]
    for row in own[:5]:
        row |= {f"p_{letter}": 0.25 for letter in "ABCD"}
    [warning] = [text for text in panel.check(tmp_path).warnings if "share the highest" in text]
    assert warning.startswith(f"In 5 of {len(own)} answers of {own[0]['model']},")


@pytest.mark.slow
def test_a_score_that_only_beats_bare_letters_is_not_recommended(tmp_path):
    panel, columns = simulate(), [f"p_{letter}" for letter in "ABCD"]
    for row in panel.responses:
        row |= dict.fromkeys(columns, 0) | {max(columns, key=row.get): 1}
    report = panel.check(tmp_path)
    assert report.reliability.passed
    assert "That shows little for m1, m2, m3" in report.reliability.verdict
    for advice in (" ".join(next_steps(report)), (tmp_path / "out/report.html").read_text()):
        assert "The confidence of m1, m2, m3 is the same on every answer" in advice
        assert "reelcheck export" not in advice


@pytest.mark.slow
def test_row_order_changes_nothing(tmp_path):
    panel = simulate()
    for row in panel.responses:
        del row["split"]
        row |= {key: round(value, 2) for key, value in row.items() if key.startswith("p_")}  # ties
    panel.check(tmp_path / "sorted")
    random.Random(0).shuffle(panel.responses)
    random.Random(1).shuffle(panel.labels)
    panel.check(tmp_path / "shuffled")
    for path in (tmp_path / "sorted" / "out").glob("*.*"):
        assert path.read_bytes() == (tmp_path / "shuffled" / "out" / path.name).read_bytes(), path


@pytest.mark.slow
def test_a_rejected_score_is_the_original_bit_for_bit(tmp_path):
    panel = simulate()
    strict = QUICK.model_copy(update={"pilot_logistic": PilotLogistic(minLowerBound=99)})
    report = panel.check(tmp_path, strict)
    assert (selections(report), report.reliability.passed) == ({"original"}, False)
    assert "must be above 99%" in report.reliability.models["m1"].reason
    given = {
        (row["question_id"], row["model"]): max(row[f"p_{c}"] for c in "ABCD").hex()
        for row in panel.responses
        if row["view"] == "base"
    }
    rows = predictions(tmp_path)
    for column in ("score", "original_score"):
        assert {(row["question_id"], row["model"]): row[column].hex() for row in rows} == given


@pytest.mark.slow
def test_pilot_scores_come_from_fits_that_never_saw_their_video(tmp_path):
    panel = simulate()
    panel.check(tmp_path / "before")
    for label in panel.labels[:4]:
        label["answer"] = "BCDA"["ABCD".index(label["answer"])]
    panel.check(tmp_path / "after")
    pairs = zip(predictions(tmp_path / "before"), predictions(tmp_path / "after"), strict=True)
    moved = {one["group_id"] for one, other in pairs if one["score"] != other["score"]}
    assert moved
    assert "v000" not in moved


@pytest.mark.slow
def test_a_small_pilot_keeps_the_original_and_says_why(tmp_path):
    report = simulate(pilot=9).check(tmp_path)
    assert selections(report) == {"original"}
    assert "10 labelled videos, and it has 9" in report.reliability.models["m1"].reason


@pytest.mark.parametrize(
    ("wrong", "why"), [(0, "Every pilot answer is right"), (1, "too few wrong")]
)
@pytest.mark.slow
def test_a_pilot_with_one_class_keeps_the_original_and_says_why(tmp_path, wrong, why):
    panel = simulate(videos=24)
    answers = own_answers(panel)
    for number, label in enumerate(panel.labels):
        label["answer"] = "ABCD"["ABCD".index(answers[label["question_id"]]) - (number < wrong)]
    report = panel.check(tmp_path)
    result = report.reliability.models["m1"]
    assert (result.selected, result.accuracy, result.gain, result.auroc) == ("original", 1, 0, None)
    assert why in result.reason
    assert any("The pilot has only 12 videos" in warning for warning in report.warnings)


@pytest.mark.slow
def test_development_hgb_can_win(tmp_path):
    earlier = tmp_path / "earlier"
    simulate(videos=400, seed=1, prefix="d", pilot=2).check(earlier)
    panel = simulate(videos=30, per_video=12, pilot=10)  # too many to be ranked perfectly
    report = panel.check(tmp_path, development=[earlier / "out"])
    winners = [m for m in report.reliability.models.values() if m.selected == "development-hgb"]
    assert winners
    for model in winners:
        bounds = {name: result.lower_bound for name, result in model.candidates.items()}
        assert bounds["development-hgb"] > max(0.5, bounds["pilot-logistic"])
        assert model.gain > 20
    assert reelcheck("verify", tmp_path / "out").code == 0


@pytest.mark.slow
def test_a_named_dataset_heads_its_column_in_a_table_and_verifies(tmp_path):
    folder, out = simulate(videos=8).write(tmp_path), tmp_path / "out"
    tables = (folder / "responses.csv", "--labels", folder / "labels.csv")
    assert reelcheck("check", *tables, "--output", out, "--dataset", "kitchens").code == 0
    assert "kitchens" in reelcheck("table", out).out
    assert reelcheck("verify", out).code == 0


def test_a_tie_goes_by_name_unless_a_stored_decision_has_it_otherwise(monkeypatch):
    """Release 0.1 let the last digit of two equal bounds decide, and its results must verify."""

    def rounds(selection, _seeds):
        scores = dict.fromkeys(("pilot-logistic", "pilot-pool"), selection.pilot.original_score)
        found = []
        for bounds in ((5, 5 + 1e-14), (5, 5), (5, 5), (5, 6), (6, 5)):
            results = [
                CandidateResult(pilot_gain=9, lower_bound=bound, required_bound=0, eligible=True)
                for bound in bounds
            ]
            found.append(SelectionRound(dict(zip(scores, results, strict=True)), scores))
        return found

    monkeypatch.setattr(CandidateSelection, "rounds", rounds)
    responses, labels = simulate_panel(np.random.default_rng(0), np.arange(80) // 4, 12, views=1)
    given = (responses, labels, DevelopmentRows(), QUICK)
    fresh = target_check.decide(*given).decision

    def outcome(**claimed):
        models = {"alpha": fresh.models["alpha"].model_copy(update=claimed)}
        stored = fresh.model_copy(update={"models": models})
        model = target_check.decide(*given, stored=stored).decision.models["alpha"]
        return model.selected, model.agreeing_folds

    assert outcome() == ("pilot-logistic", 3)
    claims = [outcome(selected="pilot-pool", agreeing_folds=count) for count in range(5)]
    assert claims == [("pilot-pool", count) for count in (1, 1, 2, 3, 3)]
    assert outcome(selected="original")[0] == "pilot-logistic"


def test_a_bound_of_zero_that_the_release_rounded_up_verifies_and_no_other(monkeypatch):
    def result(bound):
        return CandidateResult(
            pilot_gain=9, lower_bound=bound, required_bound=0, eligible=bound > 0
        )

    def rounds(selection, _seeds):
        scores = dict.fromkeys(("original", "pilot-logistic"), selection.pilot.original_score)
        return [SelectionRound({"pilot-logistic": result(b)}, scores) for b in (0, 0, -1, 1)]

    monkeypatch.setattr(CandidateSelection, "rounds", rounds)
    responses, labels = simulate_panel(np.random.default_rng(0), np.arange(80) // 4, 12, views=1)
    given = (responses, labels, DevelopmentRows(), QUICK)
    fresh = target_check.decide(*given).decision

    def outcome(bound, folds):
        claimed = {"selected": "pilot-logistic", "agreeing_folds": folds}
        claimed["candidates"] = {"pilot-logistic": result(bound)}
        models = {"alpha": fresh.models["alpha"].model_copy(update=claimed)}
        stored = fresh.model_copy(update={"models": models})
        model = target_check.decide(*given, stored=stored).decision.models["alpha"]
        return model.selected, model.agreeing_folds

    assert (fresh.models["alpha"].selected, fresh.models["alpha"].agreeing_folds) == ("original", 2)
    assert [outcome(1e-13, n) for n in range(4)] == [("pilot-logistic", n) for n in (1, 1, 2, 2)]
    assert [outcome(bound, 2)[0] for bound in (0, 1e-6)] == ["original"] * 2


@pytest.mark.slow
def test_a_decision_on_the_folds_of_an_older_scikit_learn_verifies(tmp_path, monkeypatch):
    panel = simulate(videos=80, models=("m1", "m2"))
    # Videos of several sizes, since a sort may leave equal ones as they are.
    panel.responses = [r for r in panel.responses if int(r["question_id"][-3::2]) % 7]
    usual = panel.check(tmp_path / "usual").reliability
    with monkeypatch.context() as patch:
        patch.setattr("reelcheck.runs.sealing.decide", partial(decide, stable_folds=False))
        older = panel.check(tmp_path).reliability
    assert older.models["m1"].candidates != usual.models["m1"].candidates
    assert reelcheck("verify", tmp_path / "out").code == 0


@pytest.mark.slow
def test_a_second_candidate_halves_the_quantile(tmp_path):
    panel, earlier = simulate(videos=30), simulate(seed=1, prefix="d").write(tmp_path / "earlier")
    both = panel.check(tmp_path, development=[earlier])
    alone = panel.check(tmp_path, QUICK.model_copy(update={"alpha": 0.025}))
    one, other = (r.reliability.models["m1"].candidates["pilot-logistic"] for r in (both, alone))
    assert one == other


@pytest.mark.parametrize("shared", ["source video", "media checksum"])
@pytest.mark.slow
def test_development_cannot_be_fed_the_targets_own_videos(tmp_path, shared):
    target, copy, clean = simulate(videos=24), simulate(videos=24), simulate(seed=1, prefix="d")
    for panel in (target, copy, clean):
        for row in panel.responses:
            row["media_checksum"] = f"bytes of {row['group_id']}"
    for row in copy.responses:
        row["media_checksum" if shared == "source video" else "group_id"] += " under another name"

    only_copy = target.check(tmp_path / "a", development=[copy.write(tmp_path / "copy")])
    (use,) = only_copy.reliability.development
    assert (use.rows, use.dropped_rows) == (0, 24 * 4 * 3)
    warned = any("same names as videos" in text for text in only_copy.warnings)
    assert warned == (shared == "source video")
    assert "shares a video" in only_copy.reliability.models["m1"].unavailable["development-hgb"]

    without = target.check(tmp_path / "b", development=[clean.write(tmp_path / "clean")])
    clean.responses += copy.responses
    clean.labels += copy.labels
    mixed = target.check(tmp_path / "c", development=[clean.write(tmp_path / "mixed")])
    assert mixed.reliability.models == without.reliability.models


def test_development_models_are_matched_by_name(tmp_path):
    earlier = simulate(videos=4, models=("m1", "other"), prefix="d").write(tmp_path / "earlier")
    with pytest.raises(InputError, match="no model named m2, m3"):
        simulate(videos=4).check(tmp_path, development=[earlier])


@pytest.mark.slow
def test_unlabelled_questions_get_the_sealed_score_and_enter_no_figure(tmp_path):
    panel = simulate()
    alone = panel.check(tmp_path / "alone")
    twins = [row for row in panel.responses if row["question_id"] == "v059-0"]
    panel.responses += [
        row | {"question_id": "new", "group_id": "new", "split": ""} for row in twins
    ]
    assert panel.check(tmp_path).reliability == alone.reliability
    rows = {row["question_id"]: row for row in predictions(tmp_path) if row["model"] == "m1"}
    assert (rows["new"]["split"], rows["new"]["correct"]) == ("unlabelled", None)
    assert rows["new"]["score"] == rows["v059-0"]["score"] != rows["new"]["original_score"]


@pytest.mark.slow
def test_a_model_that_skipped_questions_is_judged_on_the_rest_and_the_report_says_so(tmp_path):
    panel = simulate()
    panel.responses = [
        r for r in panel.responses if r["model"] != "m2" or r["question_id"][-1] != "0"
    ]
    report = panel.check(tmp_path)
    assert [model.questions for model in report.reliability.models.values()] == [120, 90, 120]
    assert any("m2 has no answer to 60 of 240" in warning for warning in report.warnings)


@pytest.mark.parametrize(
    ("limits", "pilot", "unmet"),
    [
        ({"minMeanGain": 99}, 30, "MeanGain"),
        ({"minModelGain": 99}, 30, "NoModelHarmed"),
        ({"minMeanGain": -1e9, "minModelGain": -1e9}, 59, "IntervalAboveZero"),
    ],
)
@pytest.mark.slow
def test_each_criterion_alone_fails_the_final_check(tmp_path, limits, pilot, unmet):
    settings = QUICK.model_copy(update={"final_check": FinalCheck(resamples=300, **limits)})
    reliability = simulate(pilot=pilot).check(tmp_path, settings).reliability
    assert reliability.passed is False
    assert [criterion.name for criterion in reliability.criteria if not criterion.met] == [unmet]


@pytest.mark.slow
def test_the_page_has_the_verdict_and_curves_and_keeps_users_text_as_text(tmp_path):
    markup = "<script>alert(1)</script> $x^$"
    panel = simulate(videos=24, models=(markup, "m2"))
    panel.labels[-1]["category"] = markup
    report = panel.check(tmp_path)
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<script>alert" not in page
    assert "&lt;script&gt;" in page
    assert (page.count("<svg"), page.count(" src=")) == (4, 0)
    assert report.reliability.verdict.partition(":")[0] + ":" in page


@pytest.mark.slow
def test_check_imports_neither_ray_nor_torch(tmp_path):
    simulate(videos=4).write(tmp_path)
    script = (
        "import sys; sys.modules.update(torch=None, ray=None, av=None, transformers=None);"
        "del sys.modules['torch'];"  # scipy takes an entry there for the real thing
        "import atexit; atexit.register(lambda: print('torch' in sys.modules));"
        "from reelcheck_cli.main import main; main()"
    )
    arguments = ["check", "responses.csv", "--labels", "labels.csv", "--output", "out"]
    ran = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True
    )
    assert (ran.returncode, ran.stdout.split()[-1]) == (0, b"False"), ran.stderr


def test_a_model_with_no_test_answer_is_named_in_the_verdict(tmp_path):
    panel = simulate(videos=4)
    panel.responses = [r for r in panel.responses if (r["model"], r["split"]) != ("m2", "test")]
    verdict = panel.check(tmp_path).reliability.verdict
    assert verdict == "Not evaluated: m2 answered no test question."
