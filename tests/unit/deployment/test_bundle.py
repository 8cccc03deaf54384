"""`reelcheck export`, and `score` as a command and as a call."""

import csv
import io
import json
import subprocess
import sys
import warnings

import numpy as np
import pytest

import reelcheck
from reelcheck.errors import InputError, NewerFormatError, ScoreWarning
from tests.support.commands import reelcheck as command
from tests.support.damage import renew_checksums
from tests.support.panels import QUICK, Panel, simulate
from tests.unit.reliability.test_check import predictions

SETUP = {"model_revision": "r1", "frame_budget": 8}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder, panel = tmp_path_factory.mktemp("checked"), simulate(per_video=6)
    panel.responses = [row | SETUP for row in panel.responses]
    panel.check(folder, QUICK.model_copy(update={"policy": "extended", "max_risk": 0.2}))
    assert command("export", folder / "out", "--output", folder / "score.json").code == 0
    return folder, panel


@pytest.fixture
def bundle(checked):
    return reelcheck.load_bundle(checked[0] / "score.json")


def test_new_answers_get_exactly_the_sealed_figures_however_they_come(checked, bundle, tmp_path):
    folder, panel = checked
    fields = ("answer", "score", "probability", "accepted")
    test = [row for row in predictions(folder) if row["split"] == "test"]
    expected = {(row["question_id"], row["model"]): [row[f] for f in fields] for row in test}
    rows = [
        {key: value for key, value in row.items() if key not in ("group_id", "split")}
        for row in reversed(panel.responses)
        if row["split"] == "test"
    ]
    table = Panel(rows, panel.labels).write(tmp_path) / "responses.csv"
    one = [row for row in rows if row["question_id"] == rows[0]["question_id"]]
    for given, count in ((rows, 540), (table, 540), (one, 3)):
        scored = reelcheck.score(bundle, given).to_pylist()
        assert len(scored) == count
        assert all(expected[r["question_id"], r["model"]] == [r[f] for f in fields] for r in scored)
    outcome = command("score", folder / "score.json", table)
    assert (outcome.code, outcome.err) == (0, "")
    for row in csv.DictReader(io.StringIO(outcome.out)):
        assert float(row["score"]) == expected[row["question_id"], row["model"]][1]
    assert "overwritten" in command("score", folder / "score.json", table, "--output", table).err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: row["model"] != "m3" and row, "the models are m1, m2, but"),
        (lambda row: row | {"model": row["model"].replace("3", "4")}, "checked with m1, m2, m3"),
        (
            lambda row: (row["model"], row["view"]) != ("m2", "other") and row,
            "views of m2 are base,",
        ),
        (lambda row: row | {"view": row["view"].replace("other", "dense")}, "base, dense, but"),
        (lambda row: row | {"model_revision": "r2"}, r"model_revision of m1 \(base\) is r2"),
        (lambda row: row | {"frame_budget": 16}, "frame_budget of m1"),
        (lambda row: row | {"p_A": 7}, "row 1: probabilities must"),
        (lambda row: "text", "must be a dict"),
        (lambda row: None, "no responses"),
    ],
)
def test_other_models_or_views_are_refused(checked, bundle, change, cause):
    with pytest.raises(InputError, match=cause):
        reelcheck.score(bundle, filter(None, map(change, checked[1].responses[:60])))


@pytest.mark.slow
def test_drift_is_warned_of_and_chance_is_not(bundle):
    with warnings.catch_warnings(action="error"):
        for seed in range(30):
            reelcheck.score(bundle, simulate(videos=1 + seed, seed=100 + seed).responses)
    rows = simulate(seed=1).responses
    for row in rows:
        flat = np.array([row[f"p_{letter}"] for letter in "ABCD"]) ** 0.3
        row |= {f"p_{letter}": p for letter, p in zip("ABCD", flat / flat.sum(), strict=True)}
    with pytest.warns(ScoreWarning, match=r"drifted from the pilot: the mean confidence is 0\.4"):
        reelcheck.score(bundle, rows)


@pytest.mark.slow
def test_a_failed_decision_is_exported_only_when_asked_and_then_says_so(tmp_path):
    panel, file = simulate(videos=6), tmp_path / "score.json"
    panel.check(tmp_path)
    report = tmp_path / "out/report.json"
    report.write_text(report.read_text().replace('"passed": false', '"passed": true'))
    renew_checksums(tmp_path / "out")
    refused = command("export", tmp_path / "out", "--output", file)
    assert (refused.code, "--allow-failed" in refused.err, file.exists()) == (2, True, False)
    assert command("export", tmp_path / "out", "--output", file, "--allow-failed").code == 0
    with pytest.warns(ScoreWarning, match="did not pass"):
        scored = reelcheck.score(file, panel.responses)
    assert scored["score"] == scored["original_score"]


def test_a_changed_cut_or_newer_file_is_refused(checked, tmp_path):
    text, file = (checked[0] / "score.json").read_text(), tmp_path / "score.json"
    assert "v001" not in text
    file.write_text(json.dumps(json.loads(text), indent=2))
    assert reelcheck.load_bundle(file).passed
    for content, error, cause in (
        (text.replace('"slope": ', '"slope": 1'), InputError, "has changed"),
        (text[:999], InputError, "not a whole file"),
        ("[]", InputError, "not a whole file"),
        (text.replace('"formatVersion": 1', '"formatVersion": 2'), NewerFormatError, "upgrade"),
    ):
        file.write_text(content)
        with pytest.raises(error, match=cause):
            reelcheck.load_bundle(file)


@pytest.mark.slow
def test_the_call_needs_only_the_light_install(checked):
    script = (
        "import sys; sys.modules.update(ray=None, av=None, transformers=None); import reelcheck;"
        "print(len(reelcheck.score('score.json', 'responses.csv')), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=checked[0], text=True)
    assert printed == "1080 False\n"


def test_a_missing_view_is_warned_of(checked, bundle):
    rows = checked[1].responses
    lost = next(row for row in rows if row["view"] != "base")
    with pytest.warns(ScoreWarning, match=f"1 of 360 questions, such as {lost['question_id']}"):
        reelcheck.score(bundle, [row for row in rows if row is not lost])


@pytest.mark.slow
def test_the_file_goes_into_a_folder_and_names_no_development_path(checked, tmp_path):
    simulate(seed=5).check(tmp_path, development=[checked[0] / "out"])
    assert (
        command("export", tmp_path / "out", "--allow-failed", f"--output={tmp_path}/new/").code == 0
    )
    assert checked[0].name not in (tmp_path / "new" / "score.json").read_text()
