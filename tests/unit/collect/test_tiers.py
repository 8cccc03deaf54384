"""The `tier` of a model: the spec, the prices, and Gemini's flex queue."""

import re
from dataclasses import replace

import pytest
from pydantic import ValidationError

from reelcheck.errors import ModelError
from reelcheck.providers.tariffs import tariff_of
from reelcheck.providers.types import Usage
from reelcheck.spec.models import RoutedModel
from tests.support.commands import reelcheck
from tests.support.evaluations import question
from tests.support.scripts import CLAUDE, GEMINI, SERVED, dispute_odd_things, in_turn
from tests.support.servers.vendors import Answer, Trouble, gemini
from tests.support.servers.vendors.billing import Tokens

FLEX = GEMINI | {"tier": "flex"}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GEMINI | {"tier": "batch"}, "provider gemini has no tier batch; use tier: flex"),
        (CLAUDE | {"tier": "flex"}, "provider anthropic has no tier flex; use tier: batch"),
        (SERVED | {"tier": "batch"}, "provider openai has no tier batch; remove `tier`"),
        ({"provider": "local", "model": "m", "tier": "flex"}, "has no tier flex; remove `tier`"),
    ],
)
def test_a_tier_that_the_vendor_lacks_is_refused(model, message):
    with pytest.raises(ValidationError, match=message):
        RoutedModel.model_validate(model)


def test_the_standard_tier_spelled_out_is_the_same_plan(project):
    project.spec["routing"]["primary"] = GEMINI
    digest = project.prepare().digest
    project.spec["routing"]["primary"] = GEMINI | {"tier": "standard"}
    assert project.prepare().digest == digest


def test_batch_halves_every_token_and_flex_all_but_the_cached():
    price = {"input": 2, "output": 12, "cachedInput": 0.2}
    tariff = tariff_of(RoutedModel.model_validate(GEMINI | {"price": price}))
    usage = Usage(input=10**6, cached_input=10**6, output=10**6)
    costs = [tariff.cost(usage, tier=tier) for tier in ("standard", "batch", "flex")]
    assert costs == pytest.approx([14.2, 7.1, 7.2])


def test_shed_calls_are_free_and_stay_on_the_flex_tier(project, vendors):
    project.rows, project.spec["routing"]["primary"] = project.rows[:1], FLEX | {"maxAttempts": 2}
    vendors.script = in_turn({("gemini", 0): [Trouble.OVERLOADED] * 7})
    report = project.run()
    assert (report.calls.made, len(vendors.calls)) == (3, 10)
    assert {(c.tier, c.headers["x-server-timeout"]) for c in vendors.calls} == {("flex", "1500")}
    assert report.charged_usd == pytest.approx(vendors.bill) == report.routing.cost_usd


def test_a_resolver_and_a_panel_member_on_the_flex_tier_cost_half(project, vendors):
    model, vendors.script = GEMINI | {"frames": 1}, dispute_odd_things
    project.rows, bills = project.rows[1:2], []
    for project.name in ("standard", "flex"):
        vendors.bill, vendors.calls = 0, []
        chosen = model | {"tier": project.name}
        project.spec["routing"] |= {"primary": chosen, "resolver": chosen | {"frames": 2}}
        project.panel["models"] = [GEMINI | {"name": "member", "tier": project.name}]
        report = project.run()
        assert report.routing.disagreements == 1
        assert report.routing.cost_usd + report.panel["member"].cost_usd == pytest.approx(
            vendors.bill
        )
        bills.append(vendors.bill)
    assert {call.tier for call in vendors.calls} == {"flex"}
    assert bills[1] == pytest.approx(bills[0] / 2)


def test_the_tier_may_be_stated_in_a_header_alone(project, vendors):
    def script(call):
        stream = gemini.answer(replace(call, tier=None), Answer(), Tokens(1000, output=10))
        return replace(stream, headers=stream.headers | {"X-Gemini-Service-Tier": "flex"})

    project.rows, project.spec["routing"]["primary"] = project.rows[:1], FLEX
    vendors.script = script
    assert project.run().routing.cost_usd == pytest.approx(3 * (2000 + 120) / 2e6)


@pytest.mark.slow
def test_a_server_that_ignores_the_tier_is_paid_in_full_and_not_for_long(project, vendors):
    def script(call):
        call.tier = "standard"
        return "Answer: A"

    project.rows, project.spec["routing"]["primary"] = (
        project.rows[:1],
        FLEX | {"maxConcurrency": 1},
    )
    vendors.script = script
    report = project.run()
    assert report.charged_usd == pytest.approx(vendors.bill) == report.routing.cost_usd
    assert any("3 of its new replies did not state that tier" in w for w in report.warnings)

    project.rows = [question(number, 0) for number in range(10, 30)]
    with pytest.raises(ModelError, match="To go on at that price, remove `tier`"):
        project.run()
    assert len(vendors.calls) <= 3 + 11


def test_plan_shows_both_prices_and_adds_up_the_chosen_ones(project):
    project.spec["routing"]["primary"] = FLEX
    shown = reelcheck("plan", project.write(), "--store", project.store.uri).out
    both = r"{}: \$([\d.]+) with tier: standard{}, \$([\d.]+) with tier: {}\n".format
    primary = re.search(both("primary", "", r"flex \(chosen\)"), shown).groups()
    resolver = re.search(both("resolver", r" \(chosen\)", "batch"), shown).groups()
    for full, half in (primary, resolver):
        assert float(half) == pytest.approx(float(full) / 2, abs=0.01)
    total = float(re.search(r"Cost: about \$([\d.]+),", shown)[1])
    assert total == pytest.approx(float(primary[1]) + float(resolver[0]), abs=0.011)
