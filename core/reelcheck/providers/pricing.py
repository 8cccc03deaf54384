"""What a call costs, and the most that it can cost."""

import math

from reelcheck.base import Schema
from reelcheck.providers.types import Usage
from reelcheck.providers.vendors import Vendor, vendor_of
from reelcheck.spec.models import ModelSource, RoutedModel
from reelcheck.video.types import Extent

_LONG_PROMPT_TOKENS = 200_000
# An allowance for roles, separators and a server's own system prompt.
_TEMPLATE_TOKENS = 512
_TOKENS_BETWEEN_FRAMES = 16


class Rates(Schema):
    """Dollars for a million tokens."""

    input: float
    output: float
    cached_input: float
    cache_write: float


class Tariff(Schema):
    """A model's prices. Some models charge more for a prompt of over 200,000 tokens."""

    usual: Rates
    long_prompt: Rates | None = None

    def cost(self, usage: Usage) -> float:
        """Return the dollars that these tokens cost."""
        rates = self._rates(usage.input + usage.cached_input + usage.cache_write)
        return sum(getattr(usage, part) * rate for part, rate in rates) / 1e6

    def worst_case(self, input_tokens: int, output_tokens: int) -> float:
        """Return the most dollars that a call can cost, whether or not its input is cached."""
        rates = self._rates(input_tokens)
        highest = max(rates.input, rates.cached_input, rates.cache_write)
        return (input_tokens * highest + output_tokens * rates.output) / 1e6

    def _rates(self, input_tokens: int) -> Rates:
        return (input_tokens > _LONG_PROMPT_TOKENS and self.long_prompt) or self.usual


def tariff_of(model: ModelSource) -> Tariff | None:
    """Return the spec's price for a model, or else its list price, or None if neither is known."""
    vendor = vendor_of(model)
    tiers = vendor.list_prices.get(model.model, [])
    if model.is_local:
        tiers = [(0, 0, 0)]
    elif price := model.price:
        cached = price.input if price.cached_input is None else price.cached_input
        tiers = [(price.input, price.output, cached)]
    if not tiers:
        return None
    usual, *long_prompt = (_rates(vendor, *tier) for tier in tiers)
    return Tariff(usual=usual, long_prompt=long_prompt[0] if long_prompt else None)


def most_output_tokens(model: ModelSource) -> int:
    """Return the cap on a call's output. A panel member is asked for one token."""
    return model.output_cap if isinstance(model, RoutedModel) else 1


def most_input_tokens(model: ModelSource, text: str, frames: int | None, extent: Extent) -> int:
    """Return an upper bound on a call's input tokens. `frames` is None for an uploaded clip."""
    if frames is None:
        media = 330 * (math.ceil(extent.seconds) + 1)  # high resolution, sound and timestamps
    else:
        vendor = vendor_of(model)
        each = max(vendor.most_frame_tokens, _usual_frame_tokens(vendor, extent))
        media = frames * (each + _TOKENS_BETWEEN_FRAMES)
    return media + len(text.encode()) + _TEMPLATE_TOKENS  # A token is at least one byte.


def usual_input_tokens(model: ModelSource, text: str, frames: int | None, extent: Extent) -> int:
    """Return an estimate of a call's input tokens. `frames` is None for an uploaded clip."""
    if frames is None:
        media = 100 * math.ceil(extent.seconds)
    else:
        media = frames * _usual_frame_tokens(vendor_of(model), extent)
    return media + len(text) // 4


def _usual_frame_tokens(vendor: Vendor, extent: Extent) -> int:
    return vendor.usual_frame_tokens or math.ceil(extent.width / 28) * math.ceil(extent.height / 28)


def _rates(vendor: Vendor, uncached: float, output: float, cached: float) -> Rates:
    write = uncached * vendor.cache_write_factor
    return Rates(input=uncached, output=output, cached_input=cached, cache_write=write)
