"""Accuracy covers every labelled question, however a question came to have no answer."""

import json
import re

import pytest

from reelcheck.errors import TooManyFailuresError
from reelcheck.results.summary import Summary
from reelcheck.runs.answers import rows_of, where
from reelcheck.runs.output import Results, copy_results
from reelcheck.store import layout
from reelcheck.store.backends import open_store
from tests.support.commands import reelcheck
from tests.support.evaluations import Project
from tests.support.scripts import SERVED
from tests.support.servers.vendors.script import Answer, Trouble

NO_LETTER = Answer("The", first_token={"The": -0.01})


def served(name):
    return SERVED | {"name": name, "model": name, "maxAttempts": 1}


@pytest.fixture
def project(tmp_path, vendors):
    made = Project.create(tmp_path, {}, videos=4, questions=12)
    # At the default letter mass, a model that begins with ten non-letters stops the run.
    made.panel = {"models": [served("ours")], "views": {"base": 2}, "minLetterMass": 0}
    made.spec["report"] = {"thumbnails": 0}
    for number, row in enumerate(made.rows):
        row["category"] = "early" if number < 7 else "late"
    vendors.models = {*vendors.models, "ours", "peer", "second"}
    answer_rightly(vendors)
    return made


def answer_rightly(vendors, unless=lambda call, number: None):
    def script(call):
        number = int(re.search(r"thing (\d+)", call.text)[1])
        return unless(call, number) or Answer(f"Answer: {'ABC'[number % 3]}")

    vendors.script = script


def counts(report):
    return {name: (a.right, a.labelled, a.unanswered) for name, a in report.accuracy.items()}


def outcomes(project, report):
    """The final answers with no letter. The store and a copy must verify, and agree on them."""
    run, copy = project.namespace.find_run(project.name), open_store(str(project.folder / "out"))
    copy_results(run, run.require_finished(), copy)
    for name in (project.name, copy.uri):
        for command in ("verify", "report"):
            outcome = reelcheck(command, name, "--store", project.store.uri)
            assert outcome.code == 0, outcome.err
    stored, copied = (
        results.data(report).answers
        for results in (Results.of(run, run.require_finished()), Results.at(copy))
    )
    assert stored.equals(copied)
    assert len(stored) == len(project.rows) * len(report.accuracy)
    assert not any(stored[name].null_count for name in ("group_id", "split", "category", "outcome"))
    rows = rows_of(where(stored, letter=None), "model", "outcome")
    return {(row["model"], row["question_id"]): row["outcome"] for row in rows}


@pytest.mark.slow
def test_no_letter_on_3_of_12_is_75_percent_everywhere(project, vendors):
    del project.panel["minLetterMass"]
    refusal = Answer("", ending="refused")
    answer_rightly(vendors, lambda _, number: {0: NO_LETTER, 1: NO_LETTER, 2: refusal}.get(number))
    report = project.run()
    assert (counts(report), report.calls.failed) == ({"ours": (9, 12, 3)}, 0)
    assert outcomes(project, report) == {
        ("ours", "q00"): "unparseable",
        ("ours", "q01"): "unparseable",
        ("ours", "q02"): "refused",
    }
    written = json.loads(project.results().get(layout.REPORT_JSON))["accuracy"]["ours"]
    assert written["interval"][0] < written["value"] == 0.75 < written["interval"][1]
    by_category = {name: (c["right"], c["labelled"]) for name, c in written["byCategory"].items()}
    assert by_category == {"early": (4, 7), "late": (5, 5)}
    assert Summary.of(report).accuracy == report.accuracy
    assert report.reliability.models["ours"].labelled_accuracy == 1  # of the answered, as it was

    printed = reelcheck("report", "trial", "--store", project.store.uri).out
    assert re.search(r"ours 9/12 = 75.0% \(.*\), 3 unanswered", printed.splitlines()[1])
    assert "Warning: ours left 3 of 12 labelled questions unanswered (25.0%)" in printed
    assert "Next:" not in printed  # the line that says it was skipped is all about the check
    assert "ours 9/12 = 75.0%" in reelcheck("verify", "trial", "--store", project.store.uri).out
    page = project.results().get(layout.REPORT_HTML).decode()
    assert re.search(r'<table id="([\w-]+)"', page)[1] == "accuracy"
    for text in (printed, page, report.verdict):
        assert text.count("The target check was skipped") == 1
        assert not re.search("Not passed|Not met", text)


@pytest.mark.parametrize("silent_on", [7, 12])
@pytest.mark.parametrize("others", [[], ["peer"]])
@pytest.mark.slow
def test_a_model_that_mostly_or_always_gives_no_letter_keeps_its_figure(
    project, vendors, others, silent_on
):
    project.panel["models"] += map(served, others)
    answer_rightly(vendors, lambda call, n: call.model == "ours" and n < silent_on and NO_LETTER)
    report = project.run()
    ours = (12 - silent_on, 12, silent_on)
    assert counts(report) == {"ours": ours} | dict.fromkeys(others, (12, 12, 0))
    assert len(outcomes(project, report)) == silent_on
    assert counts(project.run()) == counts(report)


@pytest.mark.slow
def test_only_calls_with_no_result_count_towards_the_failure_limit(project, vendors):
    project.panel["models"].append(served("peer"))
    answer_rightly(vendors, lambda c, n: c.model == "ours" and n < 2 and Trouble.OVERLOADED)
    with pytest.raises(TooManyFailuresError):
        project.run()
    project.panel["maxFailedFraction"] = 0.2
    report = project.run()
    assert counts(report) == {"ours": (10, 12, 2), "peer": (12, 12, 0)}
    assert set(outcomes(project, report).values()) == {"failed"}


def test_a_failed_view_other_than_the_base_costs_no_answer(project, vendors):
    project.panel |= {"views": {"base": 2, "dense": 3}, "maxFailedFraction": 0.5}
    answer_rightly(vendors, lambda call, n: len(call.images) == 3 and n < 2 and Trouble.OVERLOADED)
    report = project.run()
    assert (counts(report), report.calls.failed) == ({"ours": (12, 12, 0)}, 2)


@pytest.mark.slow
def test_an_unreadable_video_is_reported_apart_and_stays_in_the_total(project, fake_models):
    project.panel["models"].append({"name": "open", "model": str(fake_models["a"])})
    project.panel["maxFailedFraction"] = 0.3
    project.spec["routing"] = {"primary": SERVED, "resolver": SERVED, "maxFailedFraction": 0.3}
    (project.folder / "v0.mp4").write_text("not a video")
    report = project.run()
    assert list(report.accuracy) == ["open", "ours", "routing/sample1", "routing/routed"]
    for found in report.accuracy.values():
        assert (found.labelled, found.unanswered, found.unreadable) == (12, 3, 3)
    assert report.accuracy["routing/routed"].value == report.routing.accuracy["routed"].avg
    assert set(outcomes(project, report).values()) == {"unreadable"}
    printed = reelcheck("report", "trial", "--store", project.store.uri).out
    assert "the video could not be read for 3 of 12" in printed


def test_too_many_unreadable_videos_stop_a_run_with_their_count_and_the_way_on(project):
    (project.folder / "v0.mp4").write_text("not a video")
    way_on = r"could not be read for 3 of 12 questions\. .* raise panel\.maxFailedFraction"
    with pytest.raises(TooManyFailuresError, match=way_on):
        project.run()


@pytest.mark.slow
def test_routing_says_why_it_has_no_letter(project, vendors):
    project.panel["models"] = []
    project.spec["routing"] = {"primary": SERVED, "resolver": SERVED | {"model": "second"}}
    cut_off = Answer("Let me think", ending="truncated")
    answer_rightly(vendors, lambda call, n: n < (1 if call.model == "second" else 2) and cut_off)
    report = project.run()
    assert counts(report) == {"routing/sample1": (10, 12, 2), "routing/routed": (11, 12, 1)}
    assert set(outcomes(project, report).values()) == {"truncated"}


@pytest.mark.parametrize("silent_on", [3, 12])
@pytest.mark.slow
def test_a_trigger_counts_what_its_model_left_unanswered(project, vendors, silent_on):
    project.panel["models"].append(served("peer"))
    project.spec["routing"] = {"trigger": {"model": "ours", "share": 0.5}, "resolver": SERVED}
    answer_rightly(vendors, lambda call, n: call.model == "ours" and n < silent_on and NO_LETTER)
    report = project.run()
    assert counts(report)["routing/routed"] == (12 - silent_on, 12, silent_on)
    assert set(outcomes(project, report).values()) == {"unparseable"}


@pytest.mark.slow
def test_a_reused_decision_does_not_hide_a_model_that_fell_silent(project, vendors):
    project.panel["models"].append(served("peer"))
    project.run()
    project.name, project.spec["targetCheck"] = "later", {"from": "trial", "allowFailed": True}
    answer_rightly(vendors, lambda call, _: call.model == "ours" and NO_LETTER)
    report = project.run()
    assert counts(report) == {"ours": (0, 12, 12), "peer": (12, 12, 0)}
    assert (report.reliability, len(outcomes(project, report))) == (None, 12)


def test_a_benchmark_scores_a_silent_model_too(project, vendors):
    rows = [
        {
            "question_id": row["question_id"],
            "videoID": row["video"].removesuffix(".mp4"),
            "video_id": row["video"],
            "question": row["question"],
            "options": [
                f"{letter}. {text}" for letter, text in zip("ABC", row["options"], strict=True)
            ],
            "answer": row["answer"],
            **dict.fromkeys(("duration", "domain", "sub_category", "task_type"), "short"),
        }
        for row in project.rows
    ]
    (project.folder / "data").mkdir()
    for video in project.folder.glob("*.mp4"):
        video.rename(project.folder / "data" / video.name)
    project.rows, table = rows, str(project.folder / "questions.json")
    project.spec["dataset"] = {"format": "video-mme", "questions": table}
    project.panel["models"].append(served("peer"))
    answer_rightly(vendors, lambda call, _: call.model == "ours" and NO_LETTER)
    models = project.run().benchmark.models
    found = {name: (model.metrics["Accuracy"], model.unanswered) for name, model in models.items()}
    assert found == {"ours": (0, 12), "peer": (1, 0)}


def test_rows_that_a_responses_file_lacks_count_as_wrong(tmp_path):
    rows = [f"q{n},v{n // 2},a,base,0.9,0.1" for n in range(9)]
    rows += [f"q{n},v{n // 2},b,{'base' if n < 4 else 'dense'},0.9,0.1" for n in range(10)]
    (tmp_path / "r.csv").write_text("\n".join(["question_id,group_id,model,view,p_A,p_B", *rows]))
    labels = [f"q{n},A,{'early' if n < 7 else 'late'}" for n in range(12)]
    (tmp_path / "l.csv").write_text("\n".join(["question_id,answer,category", *labels]))
    out = tmp_path / "out"
    printed = reelcheck(
        "check", tmp_path / "r.csv", "--labels", tmp_path / "l.csv", "--output", out
    )
    assert re.search(r"a 9/12 = 75.0% .* 3 unanswered\n +b 4/12 .* 8 unanswered", printed.out)
    assert re.search(r"late +2/5 = 40.0% +0/5 = 0.0%", printed.out)
    for command in ("verify", "report", "verify"):
        assert reelcheck(command, out).code == 0
