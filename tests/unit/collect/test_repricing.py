"""Spending that was charged at a wrong price, or at one that has changed since."""

import json
import re
from datetime import date
from pathlib import Path

import pytest

from reelcheck.collect import repricing
from reelcheck.errors import BudgetReachedError, TooManyFailuresError
from reelcheck.providers.tariffs import list_tariff, tariff_of
from reelcheck.spec.models import Price
from reelcheck.store.spend import SpendingLog
from tests.support.commands import reelcheck
from tests.support.scripts import GEMINI
from tests.support.servers.vendors import Answer, Trouble

RIGHT, SLIP = {"input": 2, "output": 12}, {"input": 0.002, "output": 0.012}


def priced(project, price, budget=1):
    primary = GEMINI | {"maxAttempts": 1} | ({"price": price} if price else {})
    project.spec["routing"] = {"primary": primary, "budgetUSD": budget}
    return project


def plan(project):
    outcome = reelcheck("plan", project.write(), "--store", project.store.uri)
    assert outcome.code == 0, outcome.err
    return outcome.out


def left(project):
    return float(re.search(r"\$([\d.]+) of the budget", plan(project))[1])


def log_dollars_alone(project):
    """Make the spending log what release 0.1 wrote."""
    for path in Path(project.namespace.history("trial").spend.uri).iterdir():
        page = json.loads(path.read_text())
        page.pop("metered", None)
        page.pop("checksum", None)
        path.write_text(json.dumps(page))


@pytest.mark.parametrize(("wrong", "correction"), [(SLIP, RIGHT), (SLIP, None), (0, RIGHT)])
@pytest.mark.slow
def test_a_corrected_price_keeps_the_cap(project, vendors, wrong, correction):
    vendors.script = lambda _: Answer(output_tokens=16000)
    rows, project.rows = project.rows, project.rows[:1]
    report = priced(project, wrong or {"input": 0, "output": 0}).run()
    assert any("list prices are $2 and $12" in warning for warning in report.warnings)
    log_dollars_alone(project)
    project.rows = rows
    assert left(priced(project, correction)) == pytest.approx(1 - vendors.bill, abs=0.01)
    for _ in range(2):
        with pytest.raises(BudgetReachedError):
            project.run()
        assert 0.75 < vendors.bill <= 1
    report = priced(project, correction, budget=5).run()
    assert report.charged_usd == pytest.approx(vendors.bill) == report.routing.cost_usd
    assert any("Valued again" in warning for warning in report.warnings)


@pytest.mark.parametrize("by_the_release", [False, True])
@pytest.mark.slow
def test_calls_that_broke_off_are_valued_again_too(project, vendors, by_the_release):
    project.rows, vendors.script = project.rows[:1], lambda _: Trouble.DROPPED
    log = project.namespace.history("trial").spend
    with pytest.raises(TooManyFailuresError):
        priced(project, SLIP, budget=5).run()
    worst_cases = 1000 * sum(SpendingLog(log).charges.values())
    with pytest.raises(TooManyFailuresError):
        priced(project, RIGHT, budget=5).run()
    if by_the_release:
        log_dollars_alone(project)
    assert left(project) == pytest.approx(5 - 2 * worst_cases, abs=0.01)
    assert worst_cases > 0.59


@pytest.mark.slow
def test_no_later_price_lowers_a_charge_and_one_too_high_leaves_no_trace(project, vendors):
    priced(project, RIGHT).run()
    assert priced(project, SLIP).run().charged_usd == pytest.approx(vendors.bill)
    dear = priced(project, {"input": 2000, "output": 12000}).run()
    assert dear.charged_usd == pytest.approx(1000 * vendors.bill)
    report = priced(project, RIGHT).run()
    assert (report.charged_usd, report.calls.made) == (pytest.approx(vendors.bill), 0)
    assert not [warning for warning in report.warnings if "price" in warning]


def test_a_list_price_that_has_been_cut_brings_no_money_back(project, vendors, monkeypatch):
    priced(project, None).run()
    cut = {"price": Price(input=1, output=1)}
    monkeypatch.setattr(repricing, "tariff_of", lambda m, _: tariff_of(m.model_copy(update=cut)))
    assert project.run().charged_usd == pytest.approx(vendors.bill)


def test_a_call_keeps_the_list_price_of_its_day(project, vendors):
    """Carbon's price doubled on the first of December."""
    primary = {"provider": "gemini", "model": "gemini-4-carbon"}
    project.spec["routing"] = {"primary": primary, "budgetUSD": 50}
    november = list_tariff("gemini", "gemini-4-carbon", date(2026, 11, 30))
    call = {"role": "routing/primary", "day": "2026-11-30", "usage": {"output": 10**6}} | primary
    SpendingLog(project.namespace.history("trial").spend).append({"a": 10}, {"a": call})
    assert (november.usual.output, left(project)) == (10, 40)


@pytest.mark.slow
def test_a_model_that_has_left_the_spec_is_valued_at_its_list_price(project, vendors):
    priced(project, SLIP).run()
    vendors.models.add("gemini-4-neon")
    project.spec["routing"]["primary"] = {"provider": "gemini", "model": "gemini-4-neon"}
    assert project.run().charged_usd == pytest.approx(vendors.bill)


def test_plan_shows_each_rate_and_its_source(project):
    printed = plan(priced(project, SLIP))
    assert "gemini-3.1-pro-preview: 0.002 / 0.012 / 0.002 (from the spec)" in printed
    assert "claude-opus-4-8: 5 / 25 / 0.5 (from genai-prices " in printed
    assert "Warning: The spec prices gemini-3.1-pro-preview at $0.002" in printed
    printed = plan(priced(project, None))
    assert "2 / 12 / 0.2; above 200,000 tokens 4 / 18 / 0.4 (from genai-prices " in printed
    assert "Gemini allows" not in printed
    assert "Gemini allows $10 in ten minutes" in plan(priced(project, {"input": 2, "output": 300}))
