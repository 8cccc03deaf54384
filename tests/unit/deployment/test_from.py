"""`targetCheck.from`."""

import re

import pytest

import reelcheck
from reelcheck.errors import InputError
from reelcheck.planning import pin_models
from reelcheck.store import layout
from tests.support.commands import reelcheck as command
from tests.support.simulated import QUICK, Simulated


@pytest.fixture(scope="module")
def source(tmp_path_factory, fake_models):
    project = Simulated.on(tmp_path_factory.mktemp("source"), fake_models["b"], per_video=16)
    project.name, project.spec["targetCheck"] = (
        "checked",
        QUICK | {"policy": "extended", "maxRisk": 0.2},
    )
    assert project.run().reliability.passed
    return project


@pytest.fixture
def project(source, tmp_path, fake_models, request):
    project = Simulated.on(tmp_path, fake_models["b"], videos=6, first=100)
    project.store_uri, project.spec["targetCheck"] = source.store.uri, {"from": "checked"}
    project.name = request.node.name[5:25].replace("_", "")
    for row in project.rows:
        row["group_id"] = f"new/{row['video']}"
    return project


@pytest.mark.slow
def test_unlabelled_answers_get_the_scores_that_the_exported_file_gives(project, tmp_path):
    for row in project.rows:
        del row["answer"]
    report, store = project.run(), ("--store", project.store.uri)
    assert report.reliability.verdict.startswith("Scored with the decision of checked@")
    assert not [warning for warning in report.warnings if "drifted" in warning]
    assert command("export", "checked", *store, "--output", tmp_path / "s.json").code == 0
    scored = reelcheck.score(tmp_path / "s.json", f"{project.results().uri}/{layout.RESPONSES}")
    for column in ("score", "probability", "accepted"):
        values = [row[column] for row in project.result_rows(layout.PREDICTIONS)]
        assert None not in values
        assert values == scored[column].to_pylist()
    assert scored["score"] != scored["original_score"]
    assert command("verify", project.name, *store).code == 0
    assert command("report", project.name, *store, "--output", tmp_path / "out").code == 0
    assert command("verify", tmp_path / "out").code == 0
    assert "use checked@" in command("export", project.name, *store).err


@pytest.mark.slow
def test_new_labels_test_the_score_but_not_on_footage_that_it_was_fitted_on(project, source):
    rows = source.result_rows(layout.PREDICTIONS)
    fitted = next(row["group_id"] for row in rows if row["split"] == "pilot")
    (project.folder / "v0.mp4").write_bytes((source.folder / fitted).read_bytes())
    report = project.run()
    assert dict(report.questions) == {"pilot": 8, "test": 40, "unlabelled": 0}
    assert report.reliability.evaluated
    assert command("verify", project.name, "--store", project.store.uri).code == 0


@pytest.mark.slow
def test_harder_questions_are_warned_of(project):
    project.ask(range(1000, 1300), 6)
    for row in project.rows:
        row["options"] = [*row["options"], "fish", "frog"]
    assert any("number of options is 5.00, and was 3.00" in w for w in project.run().warnings)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p, _: p.panel["models"].pop(), "the models are a, but"),
        (lambda p, other: p.panel["models"][0].update(model=str(other)), "model_revision of a"),
        (lambda p, _: p.retrain("b", 1), "frame_size of b"),
        (lambda p, _: p.panel["views"].update(base=4), r"frame_budget of a \(base\) is 4"),
        (lambda p, _: p.panel["views"].update(dense=4), "views of a are base, dense, reversed"),
        (lambda p, _: p.spec["targetCheck"].update(maxRisk=0.1), "belong to the run"),
    ],
)
def test_another_panel_is_refused_before_any_call(project, fake_models, change, cause):
    change(project, fake_models["a"])
    with pytest.raises(InputError, match=cause):
        project.prepare()


@pytest.mark.slow
def test_failed_decisions_are_taken_only_when_allowed(project):
    project.name, project.spec["targetCheck"] = "failed", QUICK
    project.run()
    project.name, project.spec["targetCheck"] = "taker", {"from": "failed"}
    with pytest.raises(InputError, match=r"set targetCheck\.allowFailed"):
        project.prepare()
    project.spec["targetCheck"]["allowFailed"] = True
    assert any("did not pass" in warning for warning in project.run().warnings)


@pytest.mark.slow
def test_development_footage_does_not_test_the_trees_that_it_trained(tmp_path, fake_models):
    trained_on = Simulated.on(tmp_path / "dev", fake_models["b"], 20, 15, first=100)
    trained_on.name = "dev"
    for row in trained_on.rows:
        row["group_id"] = f"dev/{row['video']}"
    trained_on.run()
    target = Simulated.on(tmp_path / "target", fake_models["b"])
    target.store_uri = trained_on.store.uri
    target.spec["targetCheck"] |= {"development": ["dev"], "pilotLogistic": {"minLowerBound": 99}}
    assert target.run().reliability.models["a"].selected == "development-hgb"

    trained_on.name, trained_on.spec["targetCheck"] = "again", {"from": "trial"}
    report = trained_on.run()
    assert (report.questions.test, report.reliability.passed) == (0, None)
    assert any(warning.startswith("300 labelled questions count as") for warning in report.warnings)


def test_new_footage_under_old_names_is_warned_of(project):
    for row in project.rows:
        del row["group_id"]
    assert any("share only a name" in warning for warning in project.prepare().warnings)


def test_a_study_that_needs_a_pilot_gives_no_figures_without_one(project):
    project.spec["report"]["studies"] = ["panel-budget", "pilot-size"]
    studies = project.run().studies
    assert studies.panel_budget == studies.pilot_size == []


def test_a_score_is_not_applied_to_a_model_with_other_input_settings(project):
    project.panel["models"][0]["cue"] = "So:"
    with pytest.raises(InputError, match=r"input of a is prepared with .*So:.*check again"):
        project.prepare()


@pytest.mark.parametrize("settings", [{"from": "checked"}, {"development": ["checked"]}])
def test_answers_from_other_scoring_code_are_used_with_a_warning(project, monkeypatch, settings):
    def warned():
        return [w for w in project.prepare().warnings if "Reelcheck's scoring code" in w]

    project.spec["targetCheck"] = settings
    assert not warned()
    monkeypatch.setattr(pin_models, "scoring_versions", lambda *_: {"internvl": 2})
    assert [re.search(r"checked@\w+ has answers of (\w)", w)[1] for w in warned()] == ["a", "b"]
