import asyncio
import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.collect.api import limits
from reelcheck.collect.api.limits import RateLimiter
from reelcheck.collect.budget import Budget
from reelcheck.errors import BudgetReachedError, InputError
from reelcheck.job.permissions import Permissions
from reelcheck.providers.tariffs import tariff_of
from reelcheck.providers.types import Usage
from reelcheck.spec.evaluation import SpendingCap
from reelcheck.spec.models import RoutedModel
from reelcheck.store.backends import open_store
from reelcheck.store.lease import LeaseLostError
from reelcheck.store.spend import SpendingLog
from tests.support.commands import reelcheck
from tests.support.scripts import CLAUDE, GEMINI, SERVED, dispute_odd_things, in_turn
from tests.support.servers.vendors import Answer, Trouble, Verbatim, claude, gemini


def dear(call):
    return Answer(dispute_odd_things(call), output_tokens=16000, thinking_tokens=15000)


@pytest.mark.slow
def test_a_run_pauses_at_its_cap_and_goes_on_when_it_is_raised(project, vendors):
    vendors.script = dear
    for cap in (0, 1, 1, 2):
        project.spec["routing"]["budgetUSD"] = cap
        with pytest.raises(BudgetReachedError, match="raise the budget"):
            project.run()
        assert cap - 0.41 < vendors.bill <= cap
        assert vendors.files == {}
    project.spec["routing"]["budgetUSD"] = 3.2
    report = project.run()
    assert len(vendors.calls) == report.calls.made + report.calls.reused == 14
    assert report.charged_usd == pytest.approx(vendors.bill)


def test_a_cap_below_the_sum_of_worst_cases_only_slows_the_run(project, vendors):
    project.spec["routing"]["budgetUSD"] = 0.25
    assert project.run().calls.made == 12
    assert vendors.peak == 1


@pytest.mark.slow
def test_calls_that_broke_off_stay_charged_from_run_to_run(project, vendors):
    project.spec["routing"]["budgetUSD"] = 1
    vendors.script = lambda _: Trouble.DROPPED
    for _ in range(2):
        with pytest.raises(BudgetReachedError):
            project.run()
        assert len(vendors.calls) == 4


def test_a_reply_with_no_token_count_stays_charged_and_is_pointed_out(project, vendors):
    event = {"candidates": [{"content": {"parts": [{"text": "A"}]}, "finishReason": "STOP"}]}
    vendors.script = lambda _: Verbatim.stream([event])
    report = project.run()
    assert report.charged_usd > 12 * 16384 * 12e-6
    assert any("omits 12 replies" in warning for warning in report.warnings)


@pytest.mark.slow
def test_a_reply_dearer_than_its_worst_case_is_remembered_after_a_pause(project, vendors):
    project.rows, project.spec["routing"]["budgetUSD"] = project.rows[:1], 1
    event = {
        "candidates": [{"content": {"parts": [{"text": "Answer: A"}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 190_000, "candidatesTokenCount": 16_000},
    }
    vendors.script = lambda _: Verbatim.stream([event])
    for _ in range(2):
        with pytest.raises(BudgetReachedError, match=r"\$0\.57 of .* could cost \$1\.14"):
            project.run()
        assert len(vendors.calls) == 1
    project.spec["routing"]["budgetUSD"], vendors.script = 10, lambda _: "Answer: A"
    assert any("worst case" in w for w in project.run().warnings)


def test_nothing_is_uploaded_when_no_call_could_be_paid_for(project, vendors):
    project.spec["routing"]["budgetUSD"] = 0
    with pytest.raises(BudgetReachedError):
        project.run()
    assert vendors.uploads == []


def test_a_budget_needs_a_price_for_every_model(project, vendors):
    unpriced = {"provider": "openai", "model": "served-model"}
    project.spec["routing"] = {"primary": unpriced, "budgetUSD": 5}
    with pytest.raises(InputError, match="the price of served-model is not known"):
        project.prepare()
    del project.spec["routing"]["budgetUSD"]
    assert project.run().routing.cost_usd is None

    project.spec["routing"] = {"primary": SERVED, "budgetUSD": 5}
    report = project.run()
    assert report.calls.made == 0
    assert report.routing.cost_usd == pytest.approx(vendors.bill) == report.charged_usd


def test_a_driver_that_was_replaced_cannot_reserve_and_its_successor_sees_all(bucket):
    store = open_store(bucket)
    old, new = SpendingLog(store), SpendingLog(store)
    old.append({"a": 1.0, "b": 1.0})
    old.append({"a": 0.25})
    new.take_over()
    with pytest.raises(LeaseLostError):
        old.append({"c": 1.0})
    assert new.charges == SpendingLog(store).charges == {"a": 0.25, "b": 1.0}


@given(st.lists(st.tuples(st.floats(0.01, 1), st.none() | st.floats(0, 1)), max_size=12))
def test_what_is_sent_is_always_written_first_and_within_the_cap(tmp_path_factory, calls):
    store, billed = open_store(str(tmp_path_factory.mktemp("spend"))), []

    async def call(budget, worst, share):
        reservation = await budget.reserve(worst)
        await budget.write()
        billed.append(worst * (1 if share is None else share))
        assert sum(billed) - 1e-9 <= sum(SpendingLog(store).charges.values()) <= 2 + 1e-9
        budget.settle(reservation, None if share is None else worst * share)

    async def drive(some):
        budget = Budget(SpendingLog(store), {}, SpendingCap(2, "budgetUSD"))
        return await asyncio.gather(*(call(budget, *item) for item in some), return_exceptions=True)

    endings = asyncio.run(drive(calls[::2])) + asyncio.run(drive(calls[1::2]))
    assert all(ending is None or isinstance(ending, BudgetReachedError) for ending in endings)


def test_prices_follow_the_prompts_length_and_claudes_cache():
    gemini, claude = (tariff_of(RoutedModel(**model)) for model in (GEMINI, CLAUDE))
    assert gemini.cost(Usage(input=200_000, output=1000)) == pytest.approx(0.412)
    assert gemini.cost(Usage(input=200_000, cached_input=1000, output=1000)) == pytest.approx(
        0.8184
    )
    assert claude.cost(Usage(cache_write=1_000_000, cached_input=1_000_000)) == 6.75
    assert claude.worst_case(1_000_000, 1_000_000) == 31.25


def test_plan_bounds_the_cost_and_calls_nobody(project, vendors):
    def plan():
        printed = reelcheck("plan", project.write(), "--store", project.store.uri).out
        figures = re.search(r"About (\d+) calls.*about \$([\d.]+), at most \$([\d.]+\d)", printed)
        return printed, *map(float, figures.groups())

    project.spec["routing"]["budgetUSD"] = 0.5
    printed, calls, likely, most = plan()
    assert (calls, vendors.requests) == (13, [])
    assert "likely to pause" in printed

    project.spec["routing"]["budgetUSD"] = 10
    vendors.script = lambda _: Answer("Hm.", ending="truncated")
    project.run()
    assert likely < vendors.bill <= most < 1.1 * vendors.bill
    printed, *figures = plan()
    assert figures == [0, 0, 0]
    assert f"${10 - vendors.bill:.2f} of the budget" in printed


def test_in_a_cluster_a_spec_cannot_send_any_variable_to_its_own_endpoint(project, vendors):
    rights = Permissions(store="s3://store", folders=[str(project.folder)])
    own = SERVED | {"endpoint": f"{vendors.url}/v1", "apiKeyEnv": "AWS_SECRET_ACCESS_KEY"}
    project.spec["routing"]["primary"] = own
    with pytest.raises(InputError, match="apiKeyEnv must start with REELCHECK_KEY_"):
        project.prepare(permissions=rights)
    own["apiKeyEnv"] = "REELCHECK_KEY_VLLM"
    assert project.prepare(permissions=rights).plan.routing.primary.api_key_env == own["apiKeyEnv"]


@pytest.mark.slow
def test_trying_the_keys_asks_each_model_once_and_the_run_reuses_it(project, vendors):
    vendors.script = lambda _: "It purrs.\x1b[2J\nAnswer: A"
    for _ in range(2):
        outcome = reelcheck("try", project.write(), "--store", project.store.uri)
        assert outcome.out.count("It purrs.\\x1b[2J\n  Answer: A\nRead as A.") == 2
        assert [call.vendor for call in vendors.calls] == ["gemini", "anthropic"]
    assert vendors.files == {}
    report = project.run()
    assert (report.calls.reused, report.charged_usd) == (1, pytest.approx(vendors.bill))


def claude_stream(stop_reason, **usage):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 2000}}}
    end = {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}
    text = {"type": "content_block_start", "content_block": {"type": "text", "text": "Answer: A"}}
    return Verbatim.stream([start, text, end] if usage["output_tokens"] else [start, end])


@pytest.mark.parametrize(
    ("response", "each"),
    [
        (claude_stream("refusal", output_tokens=0), 0),
        (claude_stream("refusal", output_tokens=400), 0.02),
        (claude_stream("end_turn", output_tokens=400, inference_geo="global"), 0.02),
        (claude_stream("end_turn", output_tokens=400, inference_geo="us"), 0.022),
    ],
)
def test_claude_is_charged_as_it_bills(project, vendors, response, each):
    project.rows, project.spec["routing"] = project.rows[:1], {"primary": CLAUDE}
    vendors.script = lambda _: response
    for _ in range(2):
        report = project.run()
        total = each * len(vendors.calls)
        assert report.charged_usd == pytest.approx(total) == report.routing.cost_usd


def test_the_cap_allows_for_the_surcharge_on_inference_in_the_us(project, vendors):
    project.spec["routing"] = {"primary": CLAUDE, "budgetUSD": 0.43}
    vendors.script = lambda _: claude_stream("end_turn", output_tokens=16000, inference_geo="us")
    with pytest.raises(BudgetReachedError):
        project.run()
    assert vendors.calls == []


@pytest.mark.parametrize(("model", "dialect"), [(GEMINI, gemini), (CLAUDE, claude)])
def test_an_overload_in_place_of_a_reply_is_free_and_lowers_concurrency(
    project, vendors, monkeypatch, model, dialect
):
    slowed, overload = [], Verbatim.stream([dialect.refuse(Trouble.OVERLOADED).body])
    monkeypatch.setattr(RateLimiter, "slow_down", lambda limiter: slowed.append(limiter))
    project.spec["routing"] = {"primary": model, "budgetUSD": 1}
    vendors.script = in_turn({(model["provider"], n): [overload] * 3 for n in range(4)})
    assert project.run().charged_usd == pytest.approx(vendors.bill)
    assert len(slowed) == 12


@pytest.mark.parametrize(("frames", "waits"), [(4, True), (3, False)])
def test_geminis_calls_wait_for_the_first_on_a_clip_that_it_can_cache(
    project, vendors, frames, waits
):
    project.rows = project.rows[::2]
    project.spec["routing"] = {"primary": GEMINI | {"frames": frames}}
    second, alone = threading.Event(), []

    def script(call):
        if call is vendors.calls[0]:
            alone.append(not second.wait(0.3 if waits else 30))
        second.set()
        return "Answer: A"

    vendors.script = script
    project.run()
    assert alone == [waits]


@pytest.mark.slow
def test_calls_wait_for_the_tokens_of_a_minute(project, vendors, monkeypatch):
    monkeypatch.setattr(limits, "MINUTE_SECONDS", 0.05)
    project.spec["routing"] = {"primary": GEMINI | {"frames": 1, "tokensPerMinute": 2600}}
    project.run()
    times = [call.at for call in vendors.calls]
    assert len(times) == 12
    assert all(third - first >= 0.05 for first, third in zip(times, times[2:], strict=False))
    project.name, project.spec["routing"]["primary"]["tokensPerMinute"] = "tiny-limit", 1
    assert project.run().calls.made == 12
