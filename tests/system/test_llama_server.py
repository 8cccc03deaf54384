"""Evaluations of a model behind a real llama-server."""

import pytest

from reelcheck.errors import ModelError
from reelcheck.pipeline.verify import verify_run
from reelcheck.store import layout
from reelcheck.store.replies import read_sealed_replies
from tests.support.evaluations import Project
from tests.support.scripts import routing_project

CUE = {"cue": "Answer:"}


def project_with(folder, model, questions=6):
    project = Project.create(folder, {}, videos=2, questions=questions)
    project.panel["models"] = [model | {"name": "served", "frameSize": 32}]
    project.spec["targetCheck"] = {"finalCheck": {"resamples": 200}}
    return project


def replies(project):
    store = project.namespace.history(project.name).replies
    return [stored.reply for _, stored in read_sealed_replies(store, store.list())]


def test_a_model_with_a_cue_is_scored_and_is_not_asked_twice(tmp_path, llama_server):
    project = project_with(tmp_path, llama_server | CUE)
    report = project.run()
    served = report.panel["served"]
    assert (report.calls.made, report.calls.failed, served.calls_with_absent_letters) == (12, 0, 0)
    assert served.median_letter_mass > 0.5
    assert served.request_settings == {"cue": "Answer:", "thinking": False}
    # No two calls are alike, so the frames, their order and the question all reach the model.
    assert len({row["p_A"] for row in project.result_rows(layout.RESPONSES)}) == 12
    # Two frames take 50 tokens. Only the first question on each clip and view must compute them.
    assert sum(reply.usage.cached_input > 50 for reply in replies(project)) >= 4
    assert project.run().calls.made == 0
    verify_run(project.namespace, project.namespace.find_run(report.run))


def test_a_model_that_needs_a_cue_is_told_so_at_once(tmp_path, llama_server):
    project = project_with(tmp_path, llama_server | {"maxConcurrency": 2}, questions=200)
    with pytest.raises(ModelError, match=r"most with 'Answer'\. Give it a cue: 'Answer:'"):
        project.run()
    assert len(replies(project)) < 30


def test_extra_body_asks_for_more_tokens(tmp_path, llama_server):
    project = project_with(tmp_path, llama_server | CUE | {"extraBody": {"top_logprobs": 100}}, 2)
    project.run()
    assert {len(reply.first_token) for reply in replies(project)} == {100}


def test_exact_letters_are_refused_before_any_call(tmp_path, llama_server):
    project = project_with(tmp_path, llama_server | CUE | {"exactLetters": True}, 2)
    with pytest.raises(ModelError, match="Remove exactLetters"):
        project.run()
    assert not replies(project)


def test_a_video_is_refused_before_the_primary_is_paid(tmp_path, llama_server, vendors):
    project = routing_project(tmp_path, resolver=llama_server | {"framesAs": "video"})
    with pytest.raises(ModelError, match="takes no video, so remove `framesAs`"):
        project.run()
    assert (vendors.calls, vendors.uploads) == ([], [])


def test_the_server_keeps_to_the_output_cap(tmp_path, llama_server):
    model = llama_server | {"frames": 2, "frameSize": 32, "maxOutputTokens": 1}
    project = routing_project(tmp_path, questions=2, primary=model, resolver=model)
    project.run()
    assert {(reply.ending, reply.usage.output) for reply in replies(project)} == {("truncated", 1)}


def test_a_served_model_answers_in_text_under_routing(tmp_path, llama_server):
    project = Project.create(tmp_path, {}, videos=2, questions=2)
    model = llama_server | CUE | {"frames": 2, "frameSize": 32, "thinking": False}
    project.spec["routing"] = {"primary": model, "resolver": model}
    report = project.run()
    assert report.stages["primary"].request_settings == {"cue": "Answer:", "thinking": False}
    assert {reply.text[-1] for reply in replies(project)} <= set("ABCD")
    assert {reply.ending for reply in replies(project)} == {"complete"}
