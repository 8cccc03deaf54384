from datetime import UTC, date, datetime

import genai_prices
import pytest
from genai_prices.data import providers
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.providers.tariffs import list_tariff, price_warning, tariff_of
from reelcheck.providers.types import Usage
from reelcheck.providers.vendors import VENDORS
from reelcheck.spec.models import RoutedModel
from tests.support.servers.vendors.billing import PRICES

DAY = date(2026, 12, 25)
LISTED = [
    (name, seller.id, model.id)
    for name, vendor in VENDORS.items()
    for seller in providers
    if seller.id == vendor.price_list
    for model in seller.models
    if list_tariff(name, model.id, DAY)
]


@pytest.mark.parametrize("model", PRICES)
def test_the_table_agrees_with_the_vendors_pages(model):
    rates = list_tariff("gemini" if "gemini" in model else "anthropic", model, DAY).usual
    assert (rates.input, rates.output, rates.cached_input) == PRICES[model]


@pytest.mark.parametrize(
    ("provider", "model", "dollars"),
    [
        ("anthropic", "claude-opus-5", 5),
        ("anthropic", "claude-sonnet-5-6", 2),
        ("anthropic", "claude-haiku-4-5-20251001", 1),
        ("anthropic", "claude-fable-5-2", 8),
        ("gemini", "models/gemini-3.5-flash", 1.5),
        ("openai", "gpt-4o-2024-08-06", 2.5),
        ("openai", "gpt-4o-2024-05-13", 5),
        # Near names, moving aliases, and another vendor's model.
        ("anthropic", "claude-opus-4-8-turbo", None),
        ("anthropic", "claude-opus-4-80", None),
        ("gemini", "gemini-3.6-flash-ultra", None),
        ("gemini", "gemini-pro-latest", None),
        ("openai", "claude-opus-4-8", None),
    ],
)
def test_only_the_very_model_gets_a_list_price(provider, model, dollars):
    tariff = list_tariff(provider, model, DAY)
    assert (tariff and tariff.usual.input) == dollars


def test_a_server_of_ones_own_does_not_get_openais_price():
    assert tariff_of(RoutedModel(provider="openai", model="gpt-4o"))
    assert not tariff_of(RoutedModel(provider="openai", model="gpt-4o", endpoint="http://vllm/v1"))


@pytest.mark.parametrize(("tier", "is_listed"), [("default", True), ("priority", False)])
def test_another_service_tier_does_not_get_the_standard_price(tier, is_listed):
    model = RoutedModel(provider="openai", model="gpt-4o", extraBody={"service_tier": tier})
    assert bool(tariff_of(model)) == is_listed


@given(st.sampled_from(LISTED), *[st.integers(0, 200_000)] * 3)
def test_a_cost_is_the_tables_own_and_within_the_worst_case(listed, plain, cached, output):
    provider, seller, model = listed
    extra = {"anthropic": "cache_write_tokens", "gemini": "input_audio_tokens"}.get(provider)
    part = plain // 2 if extra else 0
    written, audio = (part, 0) if provider == "anthropic" else (0, part)
    theirs = genai_prices.Usage(
        input_tokens=plain + cached,
        cache_read_tokens=cached,
        output_tokens=output,
        **({extra: part, "cache_audio_read_tokens": 0} if extra else {}),
    )
    when = datetime(DAY.year, DAY.month, DAY.day, tzinfo=UTC)
    price = genai_prices.calc_price(theirs, model, provider_id=seller, genai_request_timestamp=when)
    tariff = list_tariff(provider, model, DAY)
    usage = Usage(
        input=plain - written, cached_input=cached, cache_write=written, output=output, audio=audio
    )
    assert tariff.cost(usage) == pytest.approx(float(price.total_price))
    assert tariff.cost(usage) <= tariff.worst_case(plain + cached, output) + 1e-9


@pytest.mark.parametrize(
    ("prices", "warns"),
    [((5, 25), False), ((2.5, 12.5), False), ((0.5, 25), True), ((5, 250), True), ((0, 0), True)],
)
def test_a_price_far_from_the_list_is_pointed_out(prices, warns):
    price = dict(zip(("input", "output"), prices, strict=True))
    model = RoutedModel(provider="anthropic", model="claude-opus-4-8", price=price)
    assert bool(price_warning(model)) == warns
    assert price_warning(model.model_copy(update={"model": "unlisted"})) is None
