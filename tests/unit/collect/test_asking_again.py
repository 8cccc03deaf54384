"""Another output cap, a revision and --fresh: what each buys again, and what it says."""

import json
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.calls.call import calls_of
from reelcheck.calls.replies import store_reply
from reelcheck.calls.roles import roles_of
from reelcheck.collect.stored_replies import StoredReplies
from reelcheck.errors import BudgetReachedError, QuotaReachedError
from reelcheck.pipeline.verify import verify_run
from reelcheck.providers.types import Reply, Usage
from reelcheck.spec.evaluation import PRIMARY
from reelcheck.store import layout
from reelcheck.video.types import ViewFrames
from tests.support.commands import reelcheck
from tests.support.scripts import CLAUDE, GEMINI, SERVED, routing_project, served_project, thing
from tests.support.servers.vendors import Answer, Trouble

LENGTHS = (50, 150, 250)  # of each question's whole reply, in tokens


def right(call):
    return f"Answer: {'ABC'[thing(call) % 3]}"


def wrong(call):
    return f"Answer: {'BCA'[thing(call) % 3]}"


def within_cap(call):
    length = LENGTHS[thing(call)]
    if length > call.output_cap:
        return Answer("Let me see", "truncated")
    return Answer(right(call), output_tokens=length)


def command(name, project, *options):
    done = reelcheck(name, project.write(), "--store", project.store.uri, *options)
    assert done.code == 0, done.err
    return " ".join(done.out.split())


def verify_all(project):
    runs = project.namespace.history("trial").runs()
    return [verify_run(project.namespace, run) for run in runs]


@pytest.mark.parametrize("model", [GEMINI, CLAUDE, SERVED], ids=lambda model: model["provider"])
@pytest.mark.slow
def test_raising_the_cap_buys_only_the_truncated_replies(tmp_path, vendors, model):
    primary = model | {"samples": 2, "frames": 2, "perturb": False}
    project = routing_project(tmp_path, 1, 3, primary=primary, resolver=CLAUDE | {"frames": 2})
    vendors.script = within_cap
    primary["maxOutputTokens"] = 100
    project.run()
    for cap, truncated in ((200, [1, 1, 2, 2]), (300, [2, 2])):
        primary["maxOutputTokens"] = cap
        vendors.calls.clear()
        planned = command("plan", project)
        assert f"About {len(truncated)} calls to make" in planned
        assert re.search(r"resolver\W+claude-opus-4-8\W+\d\W+0\W+0\W", planned)
        report = project.run()
        assert sorted(map(thing, vendors.calls)) == truncated
    assert report.routing.accuracy["sample1"].avg == 1
    assert len(verify_all(project)) == 3


def test_after_any_series_of_caps_each_gets_its_own_ending_and_nothing_known_is_bought(project):
    prepared, store = project.prepare(), project.store
    primary, question = roles_of(prepared.plan)[PRIMARY], prepared.questions[0]

    @given(st.integers(1, 8), st.lists(st.integers(1, 8), min_size=2, max_size=6))
    def check(length, caps):
        stored, bought = StoredReplies(), []
        for cap in caps:
            role, ending = primary.with_cap(cap), "complete" if length <= cap else "truncated"
            call = calls_of(role, question)[0]
            found = stored.answers | dict(stored.under_other_caps(role, bought, [question]))
            known = any(c >= length if length <= cap else cap <= c < length for c in bought)
            assert (call.key in found) == known
            if known:
                assert (found[call.key].answer.outcome == "truncated") == (ending == "truncated")
            else:
                usage = Usage(output=min(length, cap))
                reply = Reply(text="A", ending=ending, model_version=None, usage=usage, raw=None)
                stored.add(store_reply(store, role, call, reply, ViewFrames((), ()), 0))
                bought.append(cap)

    check()


@pytest.mark.slow
def test_lowering_the_cap_buys_only_the_replies_that_were_longer(tmp_path, vendors):
    primary = GEMINI | {"samples": 2, "frames": 2}
    project = routing_project(tmp_path, 1, 3, primary=primary, resolver=CLAUDE | {"frames": 2})
    vendors.script = within_cap
    project.run()
    primary["maxOutputTokens"] = 150
    vendors.calls.clear()
    project.run()
    assert [thing(call) for call in vendors.calls if call.vendor == "gemini"] == [2, 2]
    assert [row["samples"][0] for row in project.result_rows(layout.ROUTING)] == ["A", "B", None]


def test_a_refusal_is_not_bought_again_under_another_cap(tmp_path, vendors):
    primary, resolver = dict(GEMINI), dict(CLAUDE)
    project = routing_project(tmp_path, 1, 1, primary=primary, resolver=resolver)
    vendors.script = lambda _: Answer("", "refused")
    project.run()
    primary["maxOutputTokens"], resolver["maxOutputTokens"] = 100, 50_000
    assert dict(project.run().calls) == {"made": 0, "reused": 4, "failed": 0}


@pytest.mark.slow
def test_a_new_revision_asks_again_and_the_report_names_it(tmp_path, vendors):
    project = served_project(tmp_path)
    (model,) = project.panel["models"]
    for revision, script, made, accuracy in [
        ("step-1", right, 8, 1),
        ("step-2", wrong, 8, 0),
        ("step-1", wrong, 0, 1),
    ]:
        model["revision"], vendors.script = revision, script
        report = project.run()
        assert (report.calls.made, report.panel["ours"].revision) == (made, revision)
        assert report.accuracy["ours"].value == accuracy
    assert not [call for call in vendors.calls if "step-" in json.dumps(call.body)]


def test_a_routed_models_revision_asks_only_that_model_again(tmp_path, vendors):
    resolver = dict(CLAUDE)
    project = routing_project(tmp_path, 1, 1, resolver=resolver)
    vendors.script = lambda _: "Hard to say."
    project.run()
    resolver["revision"] = "after-the-update"
    assert dict(project.run().calls) == {"made": 1, "reused": 3, "failed": 0}
    assert b"after-the-update" in project.results().get(layout.REPORT_HTML)


@pytest.mark.slow
def test_fresh_makes_a_new_run_that_later_runs_use_and_a_baseline_sees(tmp_path, vendors):
    project = served_project(tmp_path)
    project.spec["regression"] = {"baseline": "previous"}
    vendors.script = right
    first = project.run()
    vendors.script = wrong
    assert "About 8 calls" in command("plan", project, "--fresh")
    assert "About 0 calls" in command("plan", project)
    assert "not asked" not in command("run", project, "--fresh")
    later = project.run()
    assert (later.calls.made, len(vendors.calls)) == (0, 16)
    change = later.regression.models["ours"]
    assert (change.baseline, change.before, change.after) == (first.run, 1, 0)
    assert later.charged_usd == pytest.approx(vendors.bill)
    assert project.run(fresh=True).calls.made == 8
    assert len(verify_all(project)) == 3


@pytest.mark.parametrize("fresh", [True, False])
def test_an_interrupted_fresh_run_goes_on_where_it_stopped(tmp_path, vendors, fresh):
    project = served_project(tmp_path)
    project.panel["models"][0]["maxConcurrency"] = 1
    project.run()
    vendors.script = lambda call: wrong(call) if len(vendors.calls) <= 11 else Trouble.NO_CREDIT
    with pytest.raises(QuotaReachedError):
        project.run(fresh=True)
    vendors.script = wrong
    report = project.run(fresh=fresh)
    assert dict(report.calls) == {"made": 5, "reused": 3, "failed": 0}
    assert report.accuracy["ours"].value == 0


def test_a_fresh_run_that_is_interrupted_while_copying_its_results_is_not_bought_twice(
    tmp_path, vendors
):
    def interrupt(_):
        raise KeyboardInterrupt

    project = served_project(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        project.run(fresh=True, on_finished=interrupt)
    assert project.run(fresh=True).calls.made == 0


def test_fresh_counts_against_the_same_budget(project, vendors):
    spent = project.run().charged_usd
    project.spec["routing"]["budgetUSD"] = spent
    with pytest.raises(BudgetReachedError):
        project.run(fresh=True)
    assert vendors.bill == pytest.approx(spent)


@pytest.mark.slow
def test_fresh_leaves_local_models_and_those_outside_the_spec(tmp_path, vendors, fake_models):
    local = {"provider": "local", "model": str(fake_models["a"]), "frames": 2}
    project = routing_project(tmp_path, 1, 2, {"b": fake_models["b"]})
    project.run()
    project.spec["routing"] = {"primary": local, "resolver": CLAUDE}
    project.run()
    vendors.calls.clear()
    report = project.run(fresh=True)
    assert report.calls.made == len(vendors.calls) == report.routing.disagreements
    assert any("--fresh does not apply to b, routing/primary" in w for w in report.warnings)
    project.spec["routing"] = {}
    assert project.run().calls.made == 0


@pytest.mark.slow
def test_plan_run_try_and_the_report_say_when_a_server_was_not_asked(tmp_path, vendors):
    project, started = served_project(tmp_path), datetime.now(UTC)
    assert "asked" not in command("plan", project) + command("run", project)
    when = r"stored replies from \d{4}-\d\d-\d\d \d\d:\d\d UTC"
    whole = rf"The server of ours %s asked: all its answers are {when}"
    assert re.search(whole % "will not be", command("plan", project))
    assert re.search(whole % "was not", command("run", project))
    assert re.search(whole % "was not", project.results().get(layout.REPORT_HTML).decode())
    assert "The server was not asked" in command("try", project)

    project.rows.append(project.rows[0] | {"question_id": "new", "question": "And thing 9?"})
    assert "will not be asked for 8 of up to 10 calls" in command("plan", project)
    before = datetime.now(UTC)
    assert "was not asked for 8 of 10 calls" in command("run", project)
    (report, _) = sorted(verify_all(project), key=lambda report: -report.calls.done)
    use = report.reused_replies["ours"]
    assert started < use.oldest < use.newest < before
