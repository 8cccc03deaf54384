"""Whole Evaluations through the real SDKs, against the stand-in, in this process."""

import io
import json
import re
import threading
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from reelcheck.runs.output import copy_results
from reelcheck.store import layout
from reelcheck.store.backends import open_store
from tests.support.clips import Sound, read_number, write_clip
from tests.support.commands import reelcheck
from tests.support.damage import renew_checksums
from tests.support.evaluations import question
from tests.support.scripts import (
    CLAUDE,
    GEMINI,
    SERVED,
    assert_no_key,
    calls_by_vendor,
    dispute_odd_things,
    in_turn,
    routing_project,
    thing,
)
from tests.support.servers.vendors import Answer


def frame_numbers(call):
    return [read_number(np.asarray(Image.open(io.BytesIO(image)))) for image in call.images]


def routed(project):
    return {row["question_id"]: row for row in project.result_rows(layout.ROUTING)}


@pytest.mark.slow
def test_the_defaults_send_what_the_method_says(tmp_path, vendors):
    project = routing_project(tmp_path, videos=1, questions=2)
    write_clip(tmp_path / "v0.mp4", frames=50, size=(1280, 720), sound=Sound(5))
    for row in project.rows:
        row |= {"start": 1, "end": 3.4}
    vendors.script = dispute_odd_things
    report = project.run()

    assert calls_by_vendor(vendors) == {"gemini": 6, "anthropic": 1}
    for call in vendors.calls:
        assert all(part in call.text for part in ("A. cat\nB. dog\nC. bird", '"Answer: X"'))
        assert all(part in call.text for part in ("Evidence", "each option", "off screen"))
    for call in (call for call in vendors.calls if call.vendor == "gemini"):
        assert call.model == "gemini-3.1-pro-preview"
        assert call.body["generationConfig"] == {
            "temperature": 0,
            "maxOutputTokens": 16384,
            "thinkingConfig": {"thinking_level": "HIGH"},
        }
    (upload,) = vendors.uploads
    with av.open(io.BytesIO(upload)) as clip:
        assert len(clip.streams.audio) == 1
        numbers = [read_number(frame.to_ndarray(format="rgb24")) for frame in clip.decode(video=0)]
    assert numbers == list(range(10, 34))
    assert vendors.files == {}

    (claude,) = (call for call in vendors.calls if call.vendor == "anthropic")
    assert {key: value for key, value in claude.body.items() if key != "messages"} == {
        "model": "claude-opus-4-8",
        "max_tokens": 16000,
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "high"},
        "stream": True,
    }
    assert (thing(claude), frame_numbers(claude)) == (1, numbers)
    assert {Image.open(io.BytesIO(image)).size for image in claude.images} == {(1024, 576)}
    assert report.routing.cost_usd == pytest.approx(vendors.bill)
    assert report.charged_usd == pytest.approx(vendors.bill)
    assert_no_key(vendors, tmp_path)


@pytest.mark.slow
def test_running_again_needs_no_key_and_pays_only_for_what_is_new(project, vendors):
    vendors.script = dispute_odd_things
    first = project.run()
    assert dict(first.calls) == {"made": 14, "reused": 0, "failed": 0}

    keys, vendors.keys = vendors.keys, set()
    project.spec["routing"] = {"primary": GEMINI | {"maxConcurrency": 2}, "budgetUSD": 0}
    for row in project.rows:
        row["question_id"] += "-renamed"
    again = project.run()
    assert dict(again.calls) == {"made": 0, "reused": 14, "failed": 0}
    assert again.routing == first.routing

    vendors.keys = keys
    project.spec["routing"] = {"primary": GEMINI | {"samples": 4}}
    project.rows.append(question(6, 0))
    assert project.run().calls.made == 4 + 4 == len(vendors.calls) - 14


@pytest.mark.slow
def test_monitoring_counts_this_jobs_tokens_and_every_jobs_disagreements(project, vendors):
    vendors.script = dispute_odd_things
    stages = project.run().routing.stages
    for stage, role in (("primary", "routing/primary"), ("resolver", "routing/resolver")):
        usage = stages[stage].usage
        assert project.progress.spending.tokens[role] == {
            "input": usage.input + usage.cache_write,
            "cached": usage.cached_input,
            "output": usage.output,
        }
        assert project.progress.latency[role].median > 0
    assert dict(project.progress.disagreement) == {"answered": 4, "disputed": 2}

    project.rows.append(question(6, 0))
    project.run()
    assert project.progress.spending.tokens["routing/resolver"] == {
        "input": 0,
        "cached": 0,
        "output": 0,
    }
    assert project.progress.latency.keys() == {"routing/primary"}
    assert dict(project.progress.disagreement) == {"answered": 5, "disputed": 2}


@pytest.mark.parametrize("change", [{"temperature": 1}, {"effort": "low"}, {"frames": 2}, "name"])
def test_another_request_or_name_asks_again(tmp_path, vendors, change):
    project = routing_project(tmp_path, videos=1, questions=1)
    project.run()
    if change == "name":
        project.name = "next-week"
    else:
        project.spec["routing"]["primary"] = GEMINI | change
    assert project.run().calls.made == 3


def test_twin_questions_share_their_replies_and_their_cost(project, vendors):
    vendors.script = dispute_odd_things
    project.rows = [project.rows[1], project.rows[1] | {"question_id": "twin"}]
    report = project.run()
    assert dict(report.calls) == {"made": 4, "reused": 4, "failed": 0}
    assert report.routing.disagreements == 2
    assert report.routing.cost_usd == pytest.approx(vendors.bill)


def test_the_resolver_is_asked_as_soon_as_two_samples_differ(tmp_path, vendors):
    project, resolving = routing_project(tmp_path, videos=1, questions=1), threading.Event()
    replies = in_turn({("gemini", 0): ["Answer: B", "Answer: C", None]})

    def script(call):
        if call.vendor == "anthropic":
            resolving.set()
        return replies(call) or ("Answer: B" if resolving.wait(60) else "too late")

    vendors.script = script
    project.run()
    assert sorted(routed(project)["q00"]["samples"]) == ["B", "B", "C"]


@pytest.mark.slow
def test_replies_with_no_letter_are_counted_apart_and_never_guessed(tmp_path, vendors):
    project = routing_project(tmp_path, videos=1, questions=5)
    replies = [
        Answer("Either A or B, Based on the cat."),
        Answer("I cannot help.", ending="refused"),
        Answer("Answer: A", ending="truncated", thinking_tokens=16000),
        Answer("Answer: C"),
        Answer("Answer: A"),
    ]
    vendors.script = lambda call: replies[thing(call)]
    report = project.run()
    kinds = ("unparseable", "refused", "truncated")
    none = {"right": 0, "unlabelled": 0, "failed": 0, "empty": 0, "malformed": 0}
    assert report.routing.outcomes == {
        "primary": none | dict.fromkeys(kinds, 3) | {"wrong": 6},
        "resolver": none | dict.fromkeys(kinds, 1) | {"wrong": 0},
    }
    assert [row["answer"] for row in routed(project).values()] == [None] * 3 + ["C", "A"]
    assert (report.routing.labelled_questions, report.routing.accuracy["routed"].avg) == (5, 0)
    assert report.routing.cost_usd == pytest.approx(vendors.bill)
    assert report.routing.stages["primary"].usage.output > 3 * 16000


@pytest.mark.parametrize(
    ("primary", "resolver", "uploads"),
    [
        (CLAUDE, GEMINI, 2),
        (SERVED, CLAUDE, 0),
        (GEMINI, SERVED, 2),
        (GEMINI, GEMINI | {"effort": "low"}, 2),
        (GEMINI | {"frames": 3}, CLAUDE | {"frames": 3}, 0),
    ],
)
def test_any_provider_takes_either_role(project, vendors, primary, resolver, uploads):
    project.spec["routing"] = {"primary": primary, "resolver": resolver}
    vendors.script = lambda call: Answer("Hard to say.", model_version=f"{call.model}-002")
    routing = project.run().routing
    assert routing.stages["primary"].model_versions == {f"{primary['model']}-002": 12}
    assert routing.stages["resolver"].model_versions == {f"{resolver['model']}-002": 4}
    assert (len(vendors.uploads), vendors.files) == (uploads, {})
    assert routing.cost_usd == pytest.approx(vendors.bill)


def test_a_model_that_was_swapped_behind_its_id_is_pointed_out(project, vendors):
    vendors.script = lambda _: Answer(model_version="gemini-4-neon")
    warnings = " ".join(project.run().warnings)
    assert "asked for gemini-3.1-pro-preview, and got gemini-4-neon" in warnings
    assert "never gave different letters. If it is deterministic, set" in warnings


def test_a_deterministic_primary_is_perturbed_and_its_letters_mapped_back(project, vendors):
    write_clip(project.folder / "v0.mp4", frames=30)
    project.spec["routing"]["primary"] = SERVED | {"frames": 2}
    project.rows = [project.rows[0], question(2, 0, options=["cat", "dog", "none of the above"])]
    vendors.script = lambda call: "Answer: " + re.search(r"(\w)\. dog", call.text)[1]
    project.run()
    shown = {
        (thing(call), re.search(r"A\. (\w+)", call.text)[1], *frame_numbers(call))
        for call in vendors.calls
    }
    assert shown == {
        *((0, "cat", 0, 29), (0, "dog", 5, 20), (0, "bird", 10, 25)),
        *((2, "cat", 0, 29), (2, "cat", 5, 20), (2, "cat", 10, 25)),
    }
    assert [row["samples"] for row in routed(project).values()] == [["B"] * 3] * 2


@pytest.mark.slow
def test_claude_caches_frames_only_where_questions_share_a_clip(project, vendors):
    write_clip(project.folder / "v0.mp4", size=(320, 240))
    project.rows = [question(1, 0), question(3, 0), question(5, 0), question(7, 1)]
    vendors.script = dispute_odd_things
    usage = project.run().routing.stages["resolver"].usage
    marks = {thing(call): call.cache_marked for call in vendors.calls if call.images}
    assert marks == {1: 24, 3: 24, 5: 24, 7: 0}
    assert usage.cached_input == 2 * usage.cache_write > 0


@pytest.mark.slow
def test_claude_caches_for_one_other_question_only_if_that_is_disputed(project, vendors):
    write_clip(project.folder / "v0.mp4", size=(320, 240))
    project.rows, resolving = [question(1, 0), question(2, 0)], threading.Event()

    def script(call):
        if call.vendor == "anthropic":
            resolving.set()
        elif thing(call) == 2:
            resolving.wait(60)
        return dispute_odd_things(call)

    vendors.script = script
    project.run()
    assert [call.cache_marked for call in vendors.calls if call.images] == [0]

    project.rows.append(question(3, 0))
    project.run()
    project.spec["routing"]["resolver"] = CLAUDE | {"effort": "low"}
    project.run()
    assert [call.cache_marked for call in vendors.calls if call.images] == [0, 0, 24, 24]


@pytest.mark.slow
def test_open_models_route_beside_a_panel_and_answer_as_they_do_in_it(tmp_path, fake_models):
    def local(name):
        model = {"provider": "local", "model": str(fake_models[name])}
        return model | {"frameSize": 64, "frames": 2}

    models = {name: fake_models[name] for name in "ab"}
    project = routing_project(tmp_path, 2, 6, models, primary=local("a"), resolver=local("b"))
    project.spec["routing"]["budgetUSD"] = 0
    report = project.run()
    panel = {
        (row["model"], row["question_id"]): row["answer"]
        for row in project.result_rows(layout.PREDICTIONS)
    }
    assert report.routing.disagreements > 0
    for key, row in routed(project).items():
        assert row["samples"][0] == panel["a", key]
        assert row["resolver"] == (panel["b", key] if row["disagree"] else None)
    assert (report.routing.cost_usd, report.routing.perturbed) == (0, True)
    assert report.verdict == f"{report.reliability.verdict} {report.routing.verdict}"
    assert reelcheck("verify", "trial", "--store", project.store.uri).code == 0


@pytest.mark.slow
def test_a_served_model_joins_the_panel_and_absent_letters_are_flagged(
    tmp_path, vendors, fake_models
):
    project = routing_project(tmp_path, models={"b": fake_models["b"]})
    del project.spec["routing"]
    project.panel["models"].append(SERVED | {"name": "served"})
    tops = [{"A": 0.2, " A": 0.2, "B": 0.3, "C": 0.1}] * 2 + [{"B": 0.6, "A": 0.2}, {"The": 0.9}]
    vendors.script = lambda call: Answer(
        "A", first_token={token: np.log(p) for token, p in tops[thing(call)].items()}
    )
    report = project.run()
    base = {
        row["question_id"]: [row["p_A"], row["p_B"], row["p_C"]]
        for row in project.result_rows(layout.RESPONSES)
        if (row["model"], row["view"]) == ("served", "base")
    }
    assert base.keys() == {"q00", "q01", "q02"}
    assert base["q00"] == pytest.approx([0.5, 0.375, 0.125])
    assert base["q02"] == pytest.approx([0.25, 0.75, 0])
    assert project.progress.disagreement is None
    assert report.panel["served"].calls_with_absent_letters == 4
    assert any("In 4 of 8 calls, an option's letter was absent" in w for w in report.warnings)
    assert {tuple(frame_numbers(call)) for call in vendors.calls} == {(0, 11), (11, 0)}
    assert project.run().calls.made == 0
    assert reelcheck("verify", "trial", "--store", project.store.uri).code == 0


def test_hidden_labels_give_answers_and_no_accuracy(project, vendors):
    vendors.script = dispute_odd_things
    for row in project.rows:
        del row["answer"]
    routing = project.run().routing
    assert (routing.accuracy, routing.router, routing.disagreements) == (None, None, 2)
    assert "not evaluated" in routing.verdict
    assert {(row["answer"], row["correct"]) for row in routed(project).values()} == {("B", None)}


def test_users_and_servers_text_stays_text_on_the_page(project, vendors):
    vendors.script = lambda _: Answer(model_version="<script>v</script>")
    for number, row in enumerate(project.rows):
        row["category"] = f"<script>{number % 2}</script>"
    project.run()
    page = project.results().get(layout.REPORT_HTML).decode()
    assert not re.search("<script>[v01]", page)
    assert "&lt;script&gt;1" in page


@pytest.mark.slow
def test_verify_catches_a_changed_reply_table_or_figure(project, vendors, tmp_path):
    vendors.script = dispute_odd_things
    project.run()
    run, copy = project.namespace.find_run("trial"), tmp_path / "copy"
    copy_results(run, run.require_finished(), open_store(str(copy)))

    def verify(subject="trial"):
        return reelcheck("verify", subject, "--store", project.store.uri)

    assert (verify().code, verify(copy).code) == (0, 0)
    for subject, folder in (("trial", Path(project.results().uri)), (copy, copy)):
        original = (folder / "report.json").read_text()
        report = json.loads(original)
        report["routing"]["accuracy"]["routed"]["macro"] += 0.001
        (folder / "report.json").write_text(json.dumps(report))
        assert "report.json has changed since it was written" in verify(subject).err
        renew_checksums(folder)
        assert "accuracy/routed/macro" in verify(subject).err
        (folder / "report.json").write_text(original)
        renew_checksums(folder)
        table = (folder / "routing.parquet").rename(tmp_path / "aside")
        assert "routing.parquet is missing" in verify(subject).err
        table.rename(folder / "routing.parquet")

    replies = Path(project.namespace.history("trial").replies.uri).rglob("*.json")
    reply = next(path for path in replies if "Answer: B" in path.read_text())
    reply.write_text(reply.read_text().replace("Answer: B", "Answer: C"))
    assert f"{reply} has changed" in verify().err
    assert project.run().calls.made == 1
    assert verify().code == 0
