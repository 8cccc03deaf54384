"""What earlier releases stored still opens, whole, and gives the same scores."""

import json
import tarfile
from pathlib import Path

import pytest

import reelcheck
from reelcheck.runs.output import find_results
from reelcheck.store import layout
from reelcheck.store.backends import open_store
from tests.support.commands import reelcheck as command

SELECTED = {"logistic": "pilot-logistic", "pool": "pilot-pool", "trees": "development-hgb"}


@pytest.fixture(params=["v1"])
def folder(request, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REELCHECK_STORE", "store")
    return tmp_path


@pytest.mark.filterwarnings("ignore::reelcheck.errors.ScoreWarning")
@pytest.mark.parametrize("run", SELECTED)
def test_fitted_models_give_the_scores_that_were_stored(folder, run):
    results = find_results(run, layout.Namespace(open_store("store"), "default"))
    assert SELECTED[run] in {m.selected for m in results.report().reliability.models.values()}
    assert command("export", run, "--allow-failed").code == 0
    stored = results.table(layout.PREDICTIONS).to_pylist()
    for bundle in (f"{run}.json", "score.json"):
        scored = reelcheck.score(bundle, f"{results.folder.uri}/{layout.RESPONSES}").to_pylist()
        pairs = [(a, b) for a, b in zip(stored, scored, strict=True) if a["split"] == "test"]
        assert len(pairs) == 200
        for old, new in pairs:
            assert new == pytest.approx({key: old[key] for key in new}, abs=1e-12)


@pytest.mark.parametrize(
    "run",
    [
        "pool",
        "routed",
        *(pytest.param(run, marks=pytest.mark.slow) for run in ("logistic", "trees")),
    ],
)
@pytest.mark.slow
def test_a_run_is_verified_drawn_and_compared(folder, run):
    for arguments in (("verify", run), ("report", run, "--output", "out"), ("compare", run, "out")):
        outcome = command(*arguments)
        assert outcome.code == 0, outcome.err
    assert (folder / "out" / layout.REPORT_HTML).exists()
    assert command("verify", "out").code == 0
    report = json.loads((folder / "out" / layout.REPORT_JSON).read_text())
    if routing := report["routing"]:
        assert (
            report["accuracy"]["routing/routed"]["right"] == routing["accuracy"]["routed"]["right"]
        )
    for name, model in (report["reliability"] or {"models": {}})["models"].items():
        assert report["accuracy"][name]["value"] == pytest.approx(model["labelledAccuracy"])
