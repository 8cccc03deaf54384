"""Repeating a finished run, and the answers table behind its results."""

from pathlib import Path

import pytest

from reelcheck.pipeline import finish, repeat
from reelcheck.pipeline.gather import gather
from reelcheck.report import svg
from reelcheck.runs.answers import rows_of
from reelcheck.runs.output import Results
from reelcheck.runs.plan import read_plan
from reelcheck.store.manifest import Manifest
from tests.support.evaluations import Project


@pytest.fixture
def project(tmp_path, fake_models):
    project = Project.create(tmp_path, {"b": fake_models["b"]})
    project.spec["report"] = {"thumbnails": 0}
    return project


@pytest.fixture
def assembled(monkeypatch):
    """Gains an item each time that results are assembled."""
    times, assemble = [], finish.assemble
    monkeypatch.setattr(finish, "assemble", lambda *given: times.append(1) or assemble(*given))
    return times


def test_a_repeat_computes_and_draws_nothing_but_reports_its_own_calls(
    project, assembled, monkeypatch
):
    first = project.run()
    monkeypatch.setattr(svg, "draw", None)
    again = project.run()
    assert (len(assembled), again.calls.made, again.calls.reused) == (1, 0, 8)
    assert again.model_copy(update={"calls": first.calls, "seconds": first.seconds}) == first
    assert b"made 0 calls" in project.results().get("report.html")
    assert again.to_bytes() == project.results().get("report.json")


def test_other_settings_or_another_version_make_the_results_again(project, assembled, monkeypatch):
    project.run()
    project.spec["report"]["studies"] = ["per-group"]
    assert project.run().studies.per_group is not None
    monkeypatch.setattr(repeat, "version", lambda _: "99")
    project.run()
    assert len(assembled) == 3


def test_other_code_under_the_same_version_makes_the_results_again(
    project, assembled, monkeypatch, tmp_path
):
    (source := tmp_path / "package" / "digests.py").parent.mkdir()
    monkeypatch.setattr(repeat.digests, "__file__", str(source))
    for code in ("before", "before", "after"):
        source.write_text(code)
        project.run()
    assert len(assembled) == 2


def test_a_missing_or_changed_file_is_made_again(project):
    project.run()
    folder = Path(project.results().uri)
    for name, harm in (
        ("predictions.parquet", Path.unlink),
        ("tables/models.csv", lambda path: path.write_text("changed")),
    ):
        whole = (folder / name).read_bytes()
        harm(folder / name)
        project.run()
        assert (folder / name).read_bytes() == whole


def test_a_repeat_notices_a_damaged_record(project):
    project.run()
    project.record_files()[0].write_bytes(b"damaged")
    assert project.run().calls.made == 4


def test_the_records_and_the_stored_tables_give_the_same_answers(project):
    report, run = project.run(), project.namespace.find_run(project.name)
    manifest = run.require_finished()
    gathered = gather(project.namespace, run, read_plan(run), Manifest.read(run, manifest))
    stored = Results.of(run, manifest).data(report).calls
    one, other = (
        sorted(rows_of(calls, "model", "view", "letter", "outcome", "probabilities"), key=str)
        for calls in (gathered.calls, stored)
    )
    assert (len(one), one) == (8, other)
