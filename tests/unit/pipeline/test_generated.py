"""Panel members that write their answers: local ones, served ones, Gemini and Claude."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.collect.estimate import estimate
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.errors import BudgetReachedError, InputError, ModelError
from reelcheck.pipeline.verify import verify_folder, verify_run
from reelcheck.providers.thinking import split_thinking
from reelcheck.results.summary import Summary
from reelcheck.runs.output import copy_results
from reelcheck.store import layout
from reelcheck.store.backends import open_store
from tests.support.commands import reelcheck
from tests.support.evaluations import Project
from tests.support.scripts import CLAUDE, GEMINI, SERVED, calls_by_vendor, thing
from tests.support.servers.vendors.script import Answer
from tests.support.sleeping import scorer as sleeping

GENERATE = {"answer": "generate"}


@pytest.fixture
def project(tmp_path):
    """Six questions for one local model, which needs nine tokens for a reply."""
    model = sleeping.write_model(tmp_path / "b", tmp_path / "log")["model"]
    project = Project.create(tmp_path, {"writer": model}, videos=3, questions=6)
    project.panel["models"][0] |= GENERATE
    project.spec["targetCheck"] = {"finalCheck": {"resamples": 200}}
    return project


@pytest.fixture
def writer(project):
    return project.panel["models"][0]


def generated(project):
    return sleeping.events(project.folder / "log", "generate")


def letters(project, model):
    return [row["answer"] for row in project.result_rows(layout.ANSWERS) if row["model"] == model]


def add_scored_twin(project):
    twin = project.panel["models"][0] | {"name": "scored", "answer": "score"}
    project.panel["models"].append(twin)


def test_a_local_model_writes_once_for_each_question_and_its_thinking_is_not_read(project):
    add_scored_twin(project)
    report = project.run()
    assert [len(batch["questions"]) for batch in generated(project)] == [2, 2, 2]
    assert letters(project, "writer") == letters(project, "scored") != ["A"] * 6
    assert report.accuracy["writer"] == report.accuracy["scored"]
    for row in project.result_rows(layout.GENERATED):
        assert (row["text"], row["outcome"]) == (f"Answer: {row['answer']}", "answered")
        assert row["thinking"] == "<think> Answer: A hm hm hm </think> "
    assert list(report.reliability.models) == ["scored"]
    assert "The target check leaves out writer, which gives text" in report.verdict
    assert [(pair.first, pair.second) for pair in report.model_pairs] == [("scored", "writer")]
    assert project.run().calls.made == 0
    verify_run(project.namespace, project.namespace.find_run(report.run))


def test_raising_the_cap_redoes_only_the_truncated_replies(project, writer):
    for row in project.rows[:2]:
        row["options"] = [*row["options"], "fish"]  # which takes a tenth token
    writer["maxOutputTokens"] = 9
    report = project.run()
    assert (report.generating["writer"].truncated, report.accuracy["writer"].unanswered) == (2, 2)
    first = {
        q: s for b in generated(project) for q, s in zip(b["questions"], b["seeds"], strict=True)
    }

    writer["maxOutputTokens"] = 50
    report = project.run()
    assert (report.calls.made, report.generating["writer"].answered) == (2, 6)
    for batch in generated(project)[3:]:
        assert batch["seeds"] == [first[question] for question in batch["questions"]]
    verify_run(project.namespace, project.namespace.find_run(report.run))

    writer["maxOutputTokens"] = 10
    assert project.run().calls.made == 0
    writer["maxOutputTokens"] = 3  # cuts the other four off too, at the thought "Answer: A"
    report = project.run()
    assert (report.calls.made, letters(project, "writer")) == (4, [None] * 6)


@pytest.mark.parametrize(
    "setting", [{"temperature": 0.7}, {"topP": 0.9}, {"topK": 5}, {"seed": 1}, {"thinking": True}]
)
def test_each_setting_is_in_the_key_and_in_the_report(project, writer, setting):
    project.run()
    writer |= setting
    report = project.run()
    assert report.calls.made == 6
    assert report.panel["writer"].generation.items() >= setting.items()


@pytest.mark.slow
def test_a_scorer_that_cannot_generate_is_refused(project, monkeypatch):
    monkeypatch.delattr(sleeping.Sleeper, "generate")
    monkeypatch.setattr(Project, "own_scorers", lambda _: monkeypatch.context())
    with pytest.raises(ModelError, match="the scorer sleeper cannot generate"):
        project.run()


@pytest.mark.parametrize("model", [GEMINI, CLAUDE, SERVED | GENERATE], ids=lambda m: m["provider"])
def test_the_ways_in_which_a_reply_can_end_are_told_apart(project, vendors, model):
    replies = ["Answer: A", "Answer: A", "Hard to say."]
    replies += [Answer("Answer: A", "truncated"), Answer("No.", "refused"), "<b>So</b>\nAnswer: C"]
    vendors.script = lambda call: replies[thing(call)]
    project.panel["models"] = [model | {"name": "api"}]
    report = project.run()
    assert [len(call.images) for call in vendors.calls] == [2] * 6
    rows = project.result_rows(layout.GENERATED)
    assert [row["outcome"] for row in rows[1:5]] == [
        *("answered", "unparseable", "truncated", "refused")
    ]
    assert rows[2]["text"] == "Hard to say."
    accuracy = report.accuracy["api"]
    assert (accuracy.right, accuracy.labelled, accuracy.unanswered) == (2, 6, 3)
    assert (report.reliability, report.calls.failed) == (None, 0)
    assert report.panel["api"].cost_usd == pytest.approx(vendors.bill)
    assert Summary.of(report).generating["api"].refused == 1
    page = project.results().get(layout.REPORT_HTML).decode()
    assert ("Hard to say." in page, "<b>So" in page) == (True, False)
    run = project.namespace.find_run(report.run)
    verify_run(project.namespace, run)
    copy_results(run, run.require_finished(), output := open_store(str(project.folder / "out")))
    verify_folder(output)

    project.panel["models"][0]["maxOutputTokens"] = 20_000
    assert project.run().calls.made == 1


def test_sampling_settings_reach_the_server(project, vendors):
    sampling = {"temperature": 0.6, "topP": 0.9, "topK": 20, "seed": 7, "maxOutputTokens": 99}
    served = SERVED | GENERATE | {"thinking": True, "endpoint": f"{vendors.url}/v1"}
    vendors.needs_key = False
    project.panel["models"] = [m | sampling | {"name": m["provider"]} for m in (served, GEMINI)]
    project.run()
    bodies = {call.vendor: call.body for call in vendors.calls}
    assert bodies["openai"] | {"messages": None} == {
        "model": "served-model",
        "messages": None,
        "max_completion_tokens": 99,
        "temperature": 0.6,
        "top_p": 0.9,
        "top_k": 20,
        "seed": 7,
        "chat_template_kwargs": {"enable_thinking": True},
    }
    assert bodies["gemini"]["generationConfig"].items() >= sampling.items()


def test_what_extra_body_overrides_is_not_reported_and_its_lists_are_compared(project, vendors):
    vendors.needs_key = False
    served = SERVED | GENERATE | {"name": "served", "endpoint": f"{vendors.url}/v1", "topK": 5}
    project.panel["models"], project.spec["regression"] = [served], {"baseline": "previous"}
    project.run()
    extra = {"temperature": 0.6, "chat_template_kwargs": {"enable_thinking": True}}
    served["extraBody"] = extra = extra | {"stop_token_ids": [1, 2]}
    report = project.run()
    assert vendors.calls[-1].body.items() >= extra.items()
    assert report.panel["served"].request_settings == {"extraBody": extra}
    assert report.panel["served"].generation == {"maxOutputTokens": 4096, "topK": 5}
    assert "1, 2" in [difference.after for difference in report.regression.differences]


def test_a_new_member_needs_no_key_of_one_whose_replies_are_stored(project, vendors, monkeypatch):
    project.panel["models"] = [GEMINI | {"name": "gemini"}]
    project.run()
    for variable in ("GEMINI_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    project.panel["models"].append(CLAUDE | {"name": "claude"})
    project.run()
    assert calls_by_vendor(vendors) == {"gemini": 6, "anthropic": 6}


def test_having_been_scored_does_not_lower_the_estimate_for_generating(project, vendors):
    def likely_usd():
        project.panel["models"] = [served | GENERATE]
        prepared = project.prepare()
        index = ReplyIndex(prepared, project.namespace.history(project.name))
        return estimate(prepared, index, 60)["served"].likely_usd

    served = SERVED | {"name": "served"}
    before, project.panel["models"] = likely_usd(), [served]
    project.run()
    assert likely_usd() == before


def test_too_many_frames_are_refused_by_the_field_that_a_panel_has(project, vendors):
    project.panel |= {"models": [CLAUDE | {"name": "claude"}], "views": {"base": 601}}
    with pytest.raises(InputError, match=r"not 601; lower `panel\.views`"):
        project.run()


def test_gemini_gets_the_clip_itself_with_fps(project, vendors):
    project.panel["models"] = [GEMINI | {"name": "gemini", "fps": 2}]
    project.run()
    assert (len(vendors.uploads), [call.images for call in vendors.calls]) == (3, [[]] * 6)


@pytest.mark.slow
def test_the_specs_budget_holds_for_the_panel_and_spares_local_models(project, vendors):
    vendors.script = lambda _: Answer(output_tokens=1000)
    cap = {"maxOutputTokens": 1000}
    project.panel["models"] += [GEMINI | cap | {"name": "g"}, CLAUDE | cap | {"name": "c"}]
    project.spec["budgetUSD"] = 0.15
    with pytest.raises(BudgetReachedError, match=r"of budgetUSD \(\$0.15\) is spent"):
        project.run()
    assert 0 < vendors.bill <= 0.15
    assert len(generated(project)) == 3
    project.spec["budgetUSD"] = 5
    report = project.run()
    assert calls_by_vendor(vendors) == {"gemini": 6, "anthropic": 6}
    assert report.charged_usd == pytest.approx(vendors.bill)


def test_a_budget_needs_a_price(project, vendors):
    project.panel["models"] = [{"name": "m", "provider": "openai", "model": "served-model"}]
    project.spec["budgetUSD"] = 1
    with pytest.raises(InputError, match="so budgetUSD cannot be kept"):
        project.run()


@pytest.mark.slow
def test_the_commands_take_a_panel_with_no_probabilities(project, vendors, tmp_path):
    project.panel["models"].append(GEMINI | {"name": "gemini"})
    vendors.script = lambda call: f"Answer: {'ABC'[thing(call) % 3]}"
    spec, output = (project.write(), "--store", project.store.uri), tmp_path / "out"
    planned = reelcheck("plan", *spec).out
    assert 'writer generates its answers, with {"maxOutputTokens": 4096' in planned
    assert "Read as A" in reelcheck("try", *spec).out
    shown = reelcheck("run", *spec, "--executor", "local", "--output", output).out
    assert "6/6 = 100.0%" in shown
    assert "There is no target check for gemini, writer, which give text" in shown
    assert len(vendors.calls) == 6
    assert [reelcheck(command, output).code for command in ("verify", "report")] == [0, 0]

    vendors.script = lambda _: "Hard to say."
    project.panel["models"][1]["revision"] = "later"
    project.write()
    reelcheck("run", *spec, "--executor", "local", "--output", tmp_path / "later")
    gate = reelcheck("compare", output, tmp_path / "later", "--not-worse-than", 2, "--json")
    assert (gate.code, json.loads(gate.out)["models"]["gemini"]["after"]) == (5, 0)


@given(st.lists(st.sampled_from(["<think>", "</think>", "[THINK]", "[/THINK]", "A", " "])))
def test_no_tag_of_thinking_is_left_in_the_answer_and_nothing_is_lost(parts):
    thinking, answer = split_thinking(written := "".join(parts))
    assert thinking + answer == written
    assert "think" not in answer.lower()
