"""What a call costs, and the most that it can cost."""

import math

from reelcheck.base import Schema
from reelcheck.providers.types import Usage
from reelcheck.spec.models import ModelSource, RoutedModel
from reelcheck.video.types import Extent

_LONG_PROMPT_TOKENS = 200_000
_CLAUDE_CACHE_WRITE = 1.25
# Roles, separators and a server's own system prompt.
_TEMPLATE_TOKENS = 512
_TOKENS_BETWEEN_FRAMES = 16


class Rates(Schema):
    """Dollars for a million tokens."""

    input: float
    output: float
    cached_input: float
    cache_write: float


class Tariff(Schema):
    usual: Rates
    long_prompt: Rates | None = None

    def cost(self, usage: Usage) -> float:
        rates = self._rates(usage.input + usage.cached_input + usage.cache_write)
        return sum(getattr(usage, part) * rate for part, rate in rates) / 1e6

    def worst_case(self, input_tokens: int, output_tokens: int) -> float:
        rates = self._rates(input_tokens)
        dearest = max(rates.input, rates.cached_input, rates.cache_write)
        return (input_tokens * dearest + output_tokens * rates.output) / 1e6

    def _rates(self, input_tokens: int) -> Rates:
        return (input_tokens > _LONG_PROMPT_TOKENS and self.long_prompt) or self.usual


def _rates(provider: str, uncached: float, output: float, cached: float) -> Rates:
    write = uncached * (_CLAUDE_CACHE_WRITE if provider == "anthropic" else 1)
    return Rates(input=uncached, output=output, cached_input=cached, cache_write=write)


# Input, output and cached input in December 2026, then the same for long prompts.
_LIST_PRICES: dict[tuple[str, str], list[tuple[float, float, float]]] = {
    ("gemini", "gemini-3.1-pro-preview"): [(2, 12, 0.2), (4, 18, 0.4)],
    ("gemini", "gemini-4-carbon"): [(4, 20, 0.2)],
    ("gemini", "gemini-4-neon"): [(3, 15, 0.15)],
    ("gemini", "gemini-4-hydrogen"): [(1.5, 7.5, 0.075)],
    ("anthropic", "claude-opus-4-8"): [(5, 25, 0.5)],
    ("anthropic", "claude-opus-5-5"): [(4, 20, 0.2)],
    ("anthropic", "claude-opus-5-6"): [(4, 20, 0.2)],
}


def tariff_of(model: ModelSource) -> Tariff | None:
    tiers = _LIST_PRICES.get((model.provider, model.model), [])
    if model.is_local:
        tiers = [(0, 0, 0)]
    elif price := model.price:
        cached = price.input if price.cached_input is None else price.cached_input
        tiers = [(price.input, price.output, cached)]
    if not tiers:
        return None
    usual, *long_prompt = (_rates(model.provider, *tier) for tier in tiers)
    return Tariff(usual=usual, long_prompt=long_prompt[0] if long_prompt else None)


def most_output_tokens(model: ModelSource) -> int:
    return model.output_cap if isinstance(model, RoutedModel) else 1


def most_input_tokens(model: ModelSource, text: str, frames: int | None, extent: Extent) -> int:
    """`frames` is None for the clip itself. No tokenizer makes more tokens than bytes."""
    if frames is None:
        media = 330 * (math.ceil(extent.seconds) + 1)  # high resolution, sound and timestamps
    elif model.provider == "gemini":
        media = frames * (2240 + _TOKENS_BETWEEN_FRAMES)
    elif model.provider == "anthropic":
        media = frames * (_patches(extent) + _TOKENS_BETWEEN_FRAMES)
    else:  # any model at all: this covers InternVL's 13 tiles and LLaVA-OneVision's 10
        media = frames * (max(7400, _patches(extent)) + _TOKENS_BETWEEN_FRAMES)
    return media + len(text.encode()) + _TEMPLATE_TOKENS


def usual_input_tokens(model: ModelSource, text: str, frames: int | None, extent: Extent) -> int:
    if frames is None:
        media = 100 * math.ceil(extent.seconds)
    else:
        media = frames * (1120 if model.provider == "gemini" else _patches(extent))
    return media + len(text) // 4


def _patches(extent: Extent) -> int:
    return math.ceil(extent.width / 28) * math.ceil(extent.height / 28)
