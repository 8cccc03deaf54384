"""The settings of a served panel member, against the stand-in for vLLM."""

import json
import time

import pytest

from reelcheck.calls.roles import roles_of
from reelcheck.errors import InputError, ModelError, ReelcheckError
from reelcheck.pipeline.verify import verify_run
from reelcheck.store import layout
from tests.support.commands import reelcheck
from tests.support.damage import renew_checksums
from tests.support.evaluations import Project
from tests.support.scripts import SERVED
from tests.support.servers.vendors.script import Answer, Verbatim

WORDS = {f"word{number}": -4.0 for number in range(20)}


@pytest.fixture
def project(tmp_path, vendors):
    vendors.needs_key = False
    project = Project.create(tmp_path, {}, videos=2, questions=2)
    project.panel["models"] = [SERVED | {"name": "served", "endpoint": f"{vendors.url}/v1"}]
    project.spec["targetCheck"] = {"finalCheck": {"resamples": 200}}
    return project


@pytest.fixture
def model(project):
    return project.panel["models"][0]


def ask_more(project, questions):
    project.rows = [
        project.rows[n % 2] | {"question_id": f"q{n}", "question": f"Thing {n}?"}
        for n in range(questions)
    ]


def keys(project):
    return roles_of(project.prepare().plan)["served"].key


def test_a_spec_without_settings_sends_the_releases_request(project, vendors):
    report = project.run()
    body = vendors.calls[0].body
    assert [part["type"] for part in body.pop("messages")[0]["content"]][-2:] == [
        "image_url",
        "text",
    ]
    assert body == {
        "model": "served-model",
        "max_completion_tokens": 1,
        "temperature": 0,
        "logprobs": True,
        "top_logprobs": 20,
        "chat_template_kwargs": {"enable_thinking": False},
    }
    assert report.panel["served"].request_settings == {"thinking": False}
    assert b"thinking: false" in project.results().get(layout.REPORT_HTML)
    printed = reelcheck("plan", project.write(), "--store", project.store.uri).out
    assert 'Request settings of served: {"thinking": false}' in printed


def test_a_report_that_recorded_no_settings_verifies_but_a_wrong_one_does_not(project):
    run, results = project.namespace.find_run(project.run().run), project.results()
    report = json.loads(results.get(layout.REPORT_JSON))

    def store_report():
        results.put(layout.REPORT_JSON, json.dumps(report).encode())
        renew_checksums(results.uri)

    del report["panel"]["served"]["requestSettings"]
    store_report()
    verify_run(project.namespace, run)
    report["panel"]["served"]["requestSettings"] = {"thinking": True}
    store_report()
    with pytest.raises(ReelcheckError, match="thinking"):
        verify_run(project.namespace, run)


def test_only_a_setting_that_changes_the_request_changes_the_key(project, model):
    def key_with(**settings):
        project.panel["models"] = [model | settings]
        return keys(project)

    changes = [{"cue": "Answer:"}, {"cue": "It is"}, {"thinking": True}, {"framesAs": "video"}]
    changes += [{"exactLetters": True}, {"extraBody": {"seed": 1}}, {"extraBody": {"seed": 2}}, {}]
    assert len({key_with(**change) for change in changes}) == len(changes)
    same = {"thinking": False, "cue": "", "extraBody": {}, "maxVideoFrames": 64}
    assert key_with(**same) == key_with()


def test_a_video_has_its_times_which_do_not_reveal_a_reversal(project, model, vendors):
    model["framesAs"], project.rows = "video", [project.rows[0] | {"start": 0.5}]
    project.run()
    one, other = vendors.calls
    assert one.images == other.images[::-1] != other.images
    times = one.body["media_io_kwargs"]["video"]
    assert times == other.body["media_io_kwargs"]["video"]
    first, last = (index / times["fps"] for index in times["frames_indices"])
    assert first == 0
    assert times["duration"] / 2 < last < times["duration"]


def test_no_frame_is_dropped_in_silence(project, model, vendors):
    model["framesAs"], project.panel["views"]["base"] = "video", 33
    with pytest.raises(InputError, match="base has 33 frames, but the server keeps 32"):
        project.prepare()
    model["maxVideoFrames"] = 64  # which this server was not started with
    with pytest.raises(ReelcheckError, match="frames_indices"):
        project.run()
    assert {len(call.images) for call in vendors.calls} == {2}


def test_exact_letters_reach_beyond_the_top_20(project, model, vendors):
    vendors.script = lambda _: Answer(first_token=WORDS | {"A": -1.0, " B": -9.0, "C": -10.0})
    assert project.run().panel["served"].calls_with_absent_letters == 4
    model["exactLetters"] = True
    assert project.run().panel["served"].calls_with_absent_letters == 0
    assert all(row["p_A"] > row["p_B"] > 0 for row in project.result_rows(layout.RESPONSES))


def test_a_server_that_ignores_exact_letters_is_noticed(project, model, vendors):
    top = [{"token": token, "logprob": -3} for token in ("A", *WORDS)]
    choice = {"message": {"content": "A"}, "finish_reason": "length"}
    choice["logprobs"] = {"content": [{"top_logprobs": top}]}
    model["exactLetters"], vendors.script = True, lambda _: Verbatim(200, {"choices": [choice]})
    with pytest.raises(ModelError, match="ignores logprob_token_ids"):
        project.run()


def test_extra_body_is_merged_and_shown(project, model, vendors):
    extra = {"chat_template_kwargs": {"tone": "<b>"}, "temperature": None, "seed": 7}
    model |= {"extraBody": extra, "thinking": True, "cue": "Answer:"}
    report = project.run()
    body = vendors.calls[0].body
    assert body["chat_template_kwargs"] == {"enable_thinking": True, "tone": "<b>"}
    assert (body["seed"], "temperature" in body) == (7, False)
    assert body["messages"][-1] == {"role": "assistant", "content": "Answer:"}
    assert report.panel["served"].request_settings["extraBody"] == extra
    assert b"&lt;b&gt;" in project.results().get(layout.REPORT_HTML)
    verify_run(project.namespace, project.namespace.find_run(report.run))


@pytest.mark.parametrize("name", ["model", "messages", "stream", "n", "max_tokens"])
def test_extra_body_cannot_change_what_the_budget_rests_on(project, model, name):
    model["extraBody"] = {name: 5}
    with pytest.raises(InputError, match=f"extraBody cannot set {name},"):
        project.prepare()


def test_a_clips_first_question_goes_ahead_of_the_others(project, vendors):
    ask_more(project, 6)
    cached, misses = set(), []

    def serve(call):
        if (frames := tuple(call.images)) not in cached:
            misses.append(frames)
            time.sleep(0.1)
            cached.add(frames)
        return Answer()

    vendors.script = serve
    assert project.run().calls.made == 12
    assert len(misses) == 4  # one for each clip and view


@pytest.mark.slow
def test_a_model_that_gives_no_letter_stops_early_unless_that_is_allowed(project, model, vendors):
    ask_more(project, 40)
    model["maxConcurrency"] = 2
    vendors.script = lambda _: Answer(first_token={" Answer": -0.01, "A": -15.0})
    with pytest.raises(ModelError, match=r"most with ' Answer'\. Give it a cue"):
        project.run()
    assert len(vendors.calls) < 30
    project.panel["minLetterMass"] = 0
    project.run()
    assert len(vendors.calls) == 80


@pytest.mark.slow
def test_a_run_that_its_stored_replies_stop_says_how_to_ask_again(project, model, vendors):
    ask_more(project, 12)
    vendors.script = lambda _: Answer("", first_token={"<|im_end|>": -0.01, "A": -15.0})
    for cause in ("began none of its first", "puts almost no probability"):
        with pytest.raises(ModelError, match=f"{cause}.*give it a new revision"):
            project.run()
    model["revision"], vendors.script = "mended", lambda _: Answer()
    assert project.run().accuracy["served"].unanswered == 0


def test_stored_replies_with_letters_keep_a_run_going(project, vendors):
    project.run()
    first = project.rows
    ask_more(project, 12)
    project.rows += first
    vendors.script = lambda _: Answer(first_token={"Sorry": -0.01})
    assert project.run().accuracy["served"].unanswered == 12
