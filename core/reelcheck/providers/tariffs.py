"""A model's prices: those in the spec, or else the list prices in the genai-prices package.

Only the table that is installed with the package is read, so nothing is fetched.
"""

import re
from datetime import UTC, date, datetime, time
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

from reelcheck.base import Schema, added_field
from reelcheck.providers.types import Reply, Usage
from reelcheck.providers.vendors import VENDORS, vendor_of
from reelcheck.spec.models import ModelSource, ProviderName, Tier

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

TIER_FACTORS: dict[Tier, float] = {"standard": 1, "batch": 0.5, "flex": 0.5}
_LONG_PROMPT_TOKENS = 200_000
_SNAPSHOT_DATE = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d)$")
# Discounts and dearer tiers stay within this factor, and a slipped decimal point does not.
_FAR_FROM_LIST_PRICE = 5


class Rates(Schema):
    """Dollars for a million tokens."""

    input: float
    output: float
    cached_input: float
    cache_write: float


class Tariff(Schema):
    """A model's prices. Some models charge more for a long prompt, or for sound."""

    usual: Rates
    long_prompt: Rates | None = None
    long_prompt_tokens: int = added_field(_LONG_PROMPT_TOKENS)
    audio_surcharge: float = added_field(0.0)
    """What a million tokens of sound cost on top of their price as input."""

    def cost(self, usage: Usage, price_factor: float = 1, tier: Tier = "standard") -> float:
        """Return the dollars that these tokens cost."""
        rates = self._rates(usage.input + usage.cached_input + usage.cache_write)
        cost: float = sum(getattr(usage, part) * rate for part, rate in rates)
        cost = (cost + usage.audio * self.audio_surcharge) * TIER_FACTORS[tier]
        if tier == "flex":  # Google does not promise to halve the price of cached tokens as well.
            cost += usage.cached_input * rates.cached_input * (1 - TIER_FACTORS[tier])
        return cost / 1e6 * price_factor

    def cost_of(self, reply: Reply) -> float | None:
        """Return the dollars that a reply is billed, or None if its tokens were not counted."""
        return self.cost(reply.usage, reply.price_factor, reply.tier) if reply.usage else None

    def worst_case(self, input_tokens: int, output_tokens: int) -> float:
        """Return the most dollars that these tokens can cost, whatever kind the input is."""
        rates = self._rates(input_tokens)
        highest = max(rates.input, rates.cached_input, rates.cache_write) + self.audio_surcharge
        return (input_tokens * highest + output_tokens * rates.output) / 1e6

    def _rates(self, input_tokens: int) -> Rates:
        return (input_tokens > self.long_prompt_tokens and self.long_prompt) or self.usual


def tariff_of(model: ModelSource, day: date | None = None) -> Tariff | None:
    """Return the spec's price for a model, or else its list price on this day, or else None."""
    if model.is_local:
        return Tariff(usual=Rates(input=0, output=0, cached_input=0, cache_write=0))
    if not (price := model.price):
        return _list_tariff_of(model, day)
    cached = price.input if price.cached_input is None else price.cached_input
    write = price.input * vendor_of(model).cache_write_factor
    return Tariff(
        usual=Rates(input=price.input, output=price.output, cached_input=cached, cache_write=write)
    )


def price_source(model: ModelSource) -> str:
    """Return where `tariff_of` finds a model's price."""
    return "the spec" if model.price else f"genai-prices {version('genai-prices')}"


def price_warning(model: ModelSource) -> str | None:
    """Return a warning if the spec's price is so far from the list price that it may be a slip."""
    if not (typed := model.price) or not (listed := _list_tariff_of(model, None)):
        return None
    pairs = (typed.input, listed.usual.input), (typed.output, listed.usual.output)
    if all(max(pair) <= _FAR_FROM_LIST_PRICE * min(pair) for pair in pairs):
        return None
    return (
        f"The spec prices {model.model} at ${typed.input:g} for a million input tokens and "
        f"${typed.output:g} for a million output tokens, but its list prices are "
        f"${listed.usual.input:g} and ${listed.usual.output:g}. The costs and the budget rest on "
        "the spec's: correct or remove `price` if it is wrong."
    )


@cache
def list_tariff(provider: ProviderName, model_id: str, day: date) -> Tariff | None:
    """Return the list price on this day of exactly this model, or of a dated snapshot of it."""
    from genai_prices.data import providers

    name, seller = model_id.removeprefix("models/"), VENDORS[provider].price_list
    found = next(entry for entry in providers if entry.id == seller).find_model(name)
    # The table also matches by prefix, which would price a new model like an older relative.
    if not found or found.id not in (name, _SNAPSHOT_DATE.sub("", name)):
        return None
    return _tariff(found.get_prices(datetime.combine(day, time(), UTC)), provider)


def _list_tariff_of(model: ModelSource, day: date | None) -> Tariff | None:
    if model.provider == "openai" and model.endpoint:
        return None  # Any server can use any name.
    if (model.extra_body or {}).get("service_tier") not in (None, "default"):
        return None  # The list has only the standard tier, and another may cost twice as much.
    return list_tariff(model.provider, model.model, day or datetime.now(UTC).date())


def _tariff(prices: "ModelPrice", provider: ProviderName) -> Tariff | None:
    from genai_prices.types import TieredPrices, calc_unit_price

    plain, output = prices.input_mtok, prices.output_mtok
    if plain is None or output is None or prices.input_image_mtok or prices.input_video_mtok:
        return None  # It is not priced by the kinds of token that replies count.
    parts = {
        "input": plain,
        "output": output,
        "cached_input": prices.cache_read_mtok or plain,
        "cache_write": prices.cache_write_mtok or plain,
    }
    tiered = (price for price in parts.values() if isinstance(price, TieredPrices))
    starts = sorted(tier.start for price in tiered for tier in price.tiers)

    def rates(prompt: int) -> Rates:
        return Rates(**{k: float(calc_unit_price(v, 1, prompt, 1)) for k, v in parts.items()})

    audio = float(calc_unit_price(prices.input_audio_mtok, 1, 0, 1)) if provider == "gemini" else 0
    return Tariff(
        usual=rates(0),
        long_prompt=rates(starts[-1] + 1) if starts else None,
        long_prompt_tokens=starts[0] if starts else _LONG_PROMPT_TOKENS,
        audio_surcharge=max(audio - rates(0).input, 0),
    )
