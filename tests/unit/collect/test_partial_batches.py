"""What a scorer says beyond its scores: its cue, and the prompts that did not fit."""

import pytest

from reelcheck.errors import TooManyFailuresError
from reelcheck.models.types import OptionScores, PartlyScoredError
from reelcheck.report.tables import tables_of
from tests.support.evaluations import Project


class Cramped:
    """Has no room for the questions about these things."""

    route, warnings, cue = "plain", (), " Answer:"

    def __init__(self, *things):
        self.too_long = {f"What is thing {number}?" for number in things}

    def score(self, _clip, prompts):
        fine = OptionScores((0.5, 0.25, 0.25), 1.0)
        results = {
            view: ["no room" if p.question in self.too_long else fine for p in listed]
            for view, listed in prompts.items()
        }
        if any("no room" in listed for listed in results.values()):
            raise PartlyScoredError("no room", results)
        return results


@pytest.fixture
def project(tmp_path, fake_models):
    project = Project.create(tmp_path, {"a": fake_models["a"]}, videos=3, questions=6)
    project.spec["report"] = {"thumbnails": 0}
    project.panel["maxFailedFraction"] = 0.6
    return project


@pytest.mark.slow
def test_only_the_calls_that_do_not_fit_fail_and_are_made_again(project):
    project.scorer = lambda _: Cramped(0, 1, 4)  # one question of a clip, and both of another
    report = project.run()
    assert [(f.question_ids, f.cause) for f in report.failures] == [
        (["q00"], "model a: no room"),
        (["q01", "q04"], "model a: no room"),
    ]
    assert (report.calls.made, report.calls.failed) == (6, 6)
    project.scorer = lambda _: Cramped()
    calls = project.run().calls
    assert (calls.made, calls.reused, calls.failed) == (6, 6, 0)


def test_too_many_of_them_give_no_verdict(project):
    project.scorer = lambda _: Cramped(*range(5))
    with pytest.raises(TooManyFailuresError, match="model a: no room"):
        project.run()
    assert len(project.records()) == 2


def test_a_routed_model_fails_only_that_question_too(project):
    model = {"provider": "local", "model": project.panel["models"].pop()["model"], "frames": 2}
    project.spec["routing"] = {"primary": model, "resolver": model, "maxFailedFraction": 0.6}
    project.scorer = lambda _: Cramped(0)
    assert {q for failure in project.run().failures for q in failure.question_ids} == {"q00"}


def test_a_routed_models_settings_and_warnings_are_in_the_report(project):
    model = {"provider": "local", "model": project.panel["models"].pop()["model"], "frames": 2}
    model["processorOptions"] = {"do_normalize": False}
    project.spec["routing"] = {"primary": model, "resolver": model}
    scorer = Cramped()
    scorer.warnings = ("Scored on the plain path.",)
    project.scorer = lambda _: scorer
    report = project.run()
    assert "routing/primary: Scored on the plain path." in report.warnings
    shown = tables_of(report)["stages"].rows[0]["settings"]
    assert shown == ['cue " Answer:"', "do_normalize false"]


def test_the_cue_and_the_options_are_in_the_report(project):
    project.scorer = lambda _: Cramped()
    project.panel["models"][0]["processorOptions"] = {"do_normalize": False}
    report = project.run()
    assert {record["cue"] for record in project.records()} == {" Answer:"}
    assert report.panel["a"].cues == [" Answer:"]
    assert tables_of(report)["panel"].rows[0]["settings"] == [
        'cue " Answer:"',
        "do_normalize false",
        'scorer "sleeper 1"',
    ]
