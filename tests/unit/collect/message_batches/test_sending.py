"""Runs on the batch tier, through the real SDK, against the stand-in and its bill."""

import itertools
import json

import pytest

from reelcheck.collect.api.worker import ApiWorker
from reelcheck.collect.message_batches import sender
from reelcheck.collect.message_batches.look import require_batches_ended
from reelcheck.errors import (
    BatchPendingError,
    BudgetReachedError,
    ProviderUnavailableError,
    QuotaReachedError,
    StopRequestedError,
)
from reelcheck.job.progress import request_stop
from reelcheck.pipeline.verify import verify_run
from reelcheck.store import layout
from reelcheck.store.spend import SpendingLog
from tests.support.commands import reelcheck
from tests.support.evaluations import question
from tests.support.scripts import (
    GEMINI,
    assert_no_key,
    dispute_odd_things,
    in_turn,
    routing_project,
    thing,
)
from tests.support.servers.vendors import Answer, Trouble, Verbatim, claude
from tests.unit.collect.message_batches.conftest import BATCHED, finish, history_of, pending, sizes

pytestmark = pytest.mark.slow


def creations(vendors):
    return [r for r in vendors.requests if (r.method, r.path) == ("POST", "/v1/messages/batches")]


def test_a_routed_run_on_the_cheaper_tiers_costs_half_and_shares_its_replies(project, vendors):
    # One dispute a clip. With two, the order of the replies would decide on Claude's cache mark.
    project.rows = [question(number, number // 2) for number in range(4)]
    vendors.script = dispute_odd_things
    project.name = "full-price"
    full, full_bill = project.run(), vendors.bill
    routed, keys = project.result_rows(layout.ROUTING), history_of(project).replies.folders()
    bodies = [call.body for call in vendors.calls if call.vendor == "anthropic"]

    project.name, vendors.bill, vendors.calls = "half-price", 0, []
    project.spec["routing"] = {"primary": GEMINI | {"tier": "flex"}, "resolver": BATCHED}
    project.spec["routing"]["budgetUSD"] = 50
    assert str(pending(project)) == "Claude is still working on 1 batch with 2 calls"
    assert_no_key(vendors, project.folder)
    half = project.run()

    assert vendors.bill == pytest.approx(full_bill / 2)
    assert half.routing.cost_usd == pytest.approx(vendors.bill) == half.charged_usd
    assert half.routing.accuracy == full.routing.accuracy
    assert project.result_rows(layout.ROUTING) == routed
    assert history_of(project).replies.folders() == keys
    assert dict(half.calls) == {"made": 2, "reused": 12, "failed": 0}
    assert project.progress.spending.attempts["routing/resolver"] == {"replied": 2}
    assert half.warnings == full.warnings
    assert half.reused_replies == {}  # this very run asked the primary, before it waited
    batched = [call.body | {"stream": True} for call in vendors.calls if call.tier == "batch"]
    assert batched in (bodies, bodies[::-1])
    assert [call.cache_marked for call in vendors.calls if call.tier == "batch"] == [0, 0]
    assert history_of(project).message_batches.list() == []
    verify_run(project.namespace, project.namespace.find_run(project.name))

    assert project.run().reused_replies["routing/primary"].reused == 12
    project.spec["routing"] = {}
    again = project.run()
    assert (again.calls.made, again.routing.cost_usd) == (0, half.routing.cost_usd)
    assert again.charged_usd == pytest.approx(vendors.bill)


def test_the_report_after_a_wait_tells_the_runs_own_replies_from_older_ones(project, vendors):
    def script(call):
        call.tier = "standard" if call.vendor == "gemini" else call.tier
        return dispute_odd_things(call)

    rows, vendors.script = project.rows, script
    project.rows = rows[:1]
    project.run()
    project.rows = rows[:2]
    project.spec["routing"] |= {"primary": GEMINI | {"tier": "flex"}, "resolver": BATCHED}
    report = finish(project)
    assert sizes(vendors) == [1]
    assert {name: use.reused for name, use in report.reused_replies.items()} == {
        "routing/primary": 3
    }
    assert any("3 of its new replies did not state that tier" in w for w in report.warnings)


def test_a_primary_and_its_resolver_take_a_batch_each(project, vendors):
    model = BATCHED | {"frames": 1}
    project.spec["routing"] = {"primary": model | {"samples": 2}, "resolver": model}
    project.rows.append(project.rows[1] | {"question_id": "twin"})
    vendors.script = in_turn({("anthropic", 1): ["Answer: B", "Answer: C"]})
    report = finish(project)
    assert (sizes(vendors), report.routing.disagreements) == ([8, 1], 2)
    assert report.routing.cost_usd == pytest.approx(vendors.bill) == report.charged_usd


def test_a_trigger_sends_its_questions_in_a_batch(tmp_path, fake_models, vendors):
    project = routing_project(tmp_path, 4, 8, {"a": fake_models["a"]})
    trigger = {"model": "a", "share": 0.5}
    project.spec["routing"] = {"trigger": trigger, "resolver": BATCHED | {"frames": 1}}
    report = finish(project)
    assert sizes(vendors) == [len(vendors.calls)]
    assert report.escalation.resolver.cost_usd == pytest.approx(vendors.bill)
    assert vendors.bill > 0


def test_a_suite_sends_every_datasets_batch_at_once_and_a_shared_call_once(panel, vendors):
    panel.add_dataset("one", [question(number, 0) for number in (0, 1, 2)])
    panel.add_dataset("two", [question(number, 0) for number in (2, 3)])

    def run():
        return reelcheck("run", panel.write(), "--store", panel.store.uri, "--no-wait")

    assert (run().code, sizes(vendors)) == (BatchPendingError.exit_code, [3, 1])
    assert (run().code, sizes(vendors)) == (0, [3, 1])
    assert sum(SpendingLog.of(history_of(panel)).charges.values()) == pytest.approx(vendors.bill)


def test_while_a_batch_waits_a_look_is_one_request_and_nothing_is_sent_again(panel, vendors):
    vendors.batches.hold = True
    since = pending(panel).since
    assert pending(panel).since == since
    assert dict(panel.progress.calls) == {"made": 0, "reused": 0, "failed": 0}

    requests, stored = len(vendors.requests), panel.store.inventory()
    with pytest.raises(BatchPendingError, match="1 batch with 4 calls"):
        require_batches_ended(panel.evaluation(), panel.namespace)
    assert (len(vendors.requests) - requests, panel.store.inventory()) == (1, stored)

    plan = reelcheck("plan", panel.write(), "--store", panel.store.uri).out
    assert "About 0 calls to make" in plan
    assert "1 batch with 4 calls" in plan
    assert reelcheck("try", panel.write(), "--store", panel.store.uri).code == 6

    vendors.batches.end()
    require_batches_ended(panel.evaluation(), panel.namespace)
    assert (panel.run().calls.made, len(vendors.calls)) == (4, 4)


@pytest.mark.parametrize("change", [{"tier": "standard"}, {"maxOutputTokens": 20_000}])
def test_a_batch_is_honoured_when_the_spec_changes(panel, vendors, change):
    vendors.batches.hold = True
    pending(panel)
    panel.panel["models"][0] |= change
    pending(panel)
    vendors.batches.end()
    report = panel.run()
    assert [call.tier for call in vendors.calls] == ["batch"] * 4
    assert report.panel["claude"].cost_usd == pytest.approx(vendors.bill) == report.charged_usd


def test_a_batch_that_is_no_longer_needed_holds_nothing_up_and_outlives_its_run(panel, vendors):
    vendors.batches.hold = True
    pending(panel)
    first, store = panel.namespace.find_run("trial").reference, ("--store", panel.store.uri)
    panel.panel["models"] = [GEMINI | {"name": "gemini"}]
    assert any("which this result does not need" in w for w in panel.run().warnings)
    removed = reelcheck("rm", first, "--yes", *store)
    assert (removed.code, "not collected yet: 1." in removed.out) == (0, True)
    assert reelcheck("gc", "--yes", "--older-than", "0s", *store).code == 0
    assert reelcheck("verify", "trial", *store).code == 0

    vendors.batches.end()
    assert panel.run().charged_usd == pytest.approx(vendors.bill)
    panel.panel["models"] = [BATCHED | {"name": "claude"}]
    assert (panel.run().calls.reused, sizes(vendors)) == (4, [4])


def test_expired_cancelled_and_failed_calls_are_free_and_are_sent_again(panel, vendors):
    panel.rows.append(question(4, 0))
    troubles = [[Trouble.EXPIRED] * 2, [Trouble.CANCELLED], [Trouble.OVERLOADED], [Answer("")]]
    vendors.script = in_turn({("anthropic", n): listed for n, listed in enumerate(troubles)})
    report = finish(panel)
    assert (sizes(vendors), report.calls.failed) == ([5, 4, 1], 0)
    assert report.charged_usd == pytest.approx(vendors.bill)


def test_calls_fail_within_their_limits_and_the_next_run_tries_them_again(panel, vendors):
    panel.panel["maxFailedFraction"], panel.panel["models"][0]["maxAttempts"] = 0.9, 2
    broken = Verbatim(200, {"content": "?", "stop_reason": "end_turn"})
    fates = [Trouble.EXPIRED, Trouble.BAD_REQUEST, broken, "Answer: A"]
    vendors.script = lambda call: fates[thing(call)]
    report = finish(panel)
    assert sizes(vendors) == [4, 2]
    causes = {failure.question_ids[0]: failure.cause for failure in report.failures}
    assert "gave up after 2 batches" in causes["q00"]
    assert "The request is invalid" in causes["q01"]
    assert "malformed" in causes["q02"]
    # What a reply that cannot be read has cost is unknown, so its worst case stays.
    assert report.charged_usd - vendors.bill == pytest.approx(2 * 0.22, rel=0.05)

    vendors.script = lambda _: "Answer: A"
    assert (finish(panel).calls.failed, sizes(vendors)) == (0, [4, 2, 3])


def test_an_account_without_credit_pauses_the_run_and_uses_up_no_attempt(panel, vendors):
    panel.panel["models"][0]["maxAttempts"] = 1
    vendors.script = lambda _: Trouble.NO_CREDIT
    pending(panel)
    panel.rows.insert(0, question(9, 0) | {"question_id": "a-new-one"})
    with pytest.raises(QuotaReachedError, match="credit balance"):
        panel.run()
    assert sizes(vendors) == [4]
    vendors.script = lambda _: "Answer: A"
    assert finish(panel).charged_usd == pytest.approx(vendors.bill)


def test_a_small_budget_sends_what_fits_and_is_never_exceeded(panel, vendors):
    panel.spec["budgetUSD"] = 0.7  # a call is reserved at $0.22, and costs $0.20
    vendors.script = lambda _: Answer(output_tokens=16_000)
    pending(panel)
    assert 0.66 < sum(SpendingLog.of(history_of(panel)).charges.values()) < 0.7
    with pytest.raises(BudgetReachedError):
        panel.run()
    assert (sizes(vendors), vendors.bill < 0.7) == ([3], True)
    panel.spec["budgetUSD"] = 0.85
    assert finish(panel).charged_usd == pytest.approx(vendors.bill)
    assert sizes(vendors) == [3, 1]


def test_batches_are_split_by_their_bytes_and_by_their_calls(panel, vendors, monkeypatch):
    monkeypatch.setattr(sender, "MOST_CALLS", 3)
    pending(panel)
    assert sizes(vendors) == [3, 1]
    panel.name, limit = "smaller", vendors.batches.created[0].size - 1
    monkeypatch.setattr(sender, "MOST_BYTES", limit)
    assert finish(panel).calls.made == 4
    assert all(batch.size <= limit for batch in vendors.batches.created[2:])


def test_sending_and_collecting_show_as_progress_and_collecting_can_stop(
    panel, vendors, monkeypatch
):
    monkeypatch.setattr(sender, "MOST_CALLS", 2)
    pending(panel)
    sent_at, seen = panel.progress.last_batch_at, []
    request_stop(history_of(panel), "stopped")
    with pytest.raises(StopRequestedError):
        panel.run(seen.append, job="stopped")
    assert seen[-2].message == "Collecting Claude's batches: 1 of 2"
    assert seen[-2].last_batch_at > sent_at
    assert (panel.run().charged_usd, sizes(vendors)) == (pytest.approx(vendors.bill), [2, 2])


def test_frames_that_several_calls_share_are_marked_for_the_cache(panel, vendors):
    pending(panel)
    assert [call.cache_marked for call in vendors.calls] == [2] * 4


def test_frames_that_a_lost_worker_held_are_decoded_again(panel, vendors, monkeypatch):
    compose, composed = ApiWorker.compose, itertools.count()

    def compose_or_die(worker, *arguments):
        if next(composed) == 2:
            worker._media.clear()
            raise MemoryError
        return compose(worker, *arguments)

    monkeypatch.setattr(ApiWorker, "compose", compose_or_die)
    assert (finish(panel).calls.made, sizes(vendors)) == (4, [4])


def test_a_refused_batch_costs_nothing_and_is_tried_again(panel, vendors):
    refusals = [claude.refuse(trouble) for trouble in (Trouble.THROTTLED, Trouble.OVERLOADED)]
    vendors.intercept = lambda request: request.method == "POST" and refusals and refusals.pop()
    assert finish(panel).charged_usd == pytest.approx(vendors.bill)
    assert (len(creations(vendors)), sizes(vendors)) == (3, [4])

    panel.name = "refused"
    vendors.intercept = lambda r: r.method == "POST" and claude.refuse(Trouble.BAD_REQUEST)
    with pytest.raises(ProviderUnavailableError, match="a batch could not be created"):
        panel.run()
    assert sum(SpendingLog.of(history_of(panel)).charges.values()) == 0
    assert history_of(panel).message_batches.list() == []


def test_results_that_are_cut_short_or_unavailable_settle_nothing(panel, vendors):
    pending(panel)
    custom_id, result = next(iter(vendors.batches.created[0].results.items()))
    line = json.dumps({"custom_id": custom_id, "result": result})
    for bad in (Verbatim(200, line), Verbatim(200, line[:-9]), claude.refuse(Trouble.OVERLOADED)):
        vendors.intercept = lambda request, bad=bad: request.path.endswith("/results") and bad
        pending(panel)
    vendors.intercept = lambda _: None
    assert (panel.run().charged_usd, sizes(vendors)) == (pytest.approx(vendors.bill), [4])
