"""Each vendor's prices and token counts, which the budget relies on."""

import subprocess
import sys
from typing import get_args

import pytest

from reelcheck.providers.pricing import most_input_tokens, usual_input_tokens
from reelcheck.providers.tariffs import tariff_of
from reelcheck.providers.vendors import VENDORS
from reelcheck.spec.models import ProviderName, RoutedModel
from reelcheck.video.types import Extent


def test_every_provider_in_a_spec_has_a_vendor():
    assert set(VENDORS) == set(get_args(ProviderName))


@pytest.mark.parametrize(
    ("provider", "side", "usual", "most"),
    [
        ("gemini", 280, 1120, 2240),
        ("gemini", 2800, 1120, 2240),
        ("anthropic", 280, 100, 100),
        ("openai", 280, 100, 7400),
        ("openai", 2800, 10_000, 10_000),
        ("local", 280, 100, 7400),
    ],
)
def test_the_tokens_of_a_frame(provider, side, usual, most):
    model, extent = (
        RoutedModel(provider=provider, model="m"),
        Extent(seconds=1, width=side, height=side),
    )
    assert usual_input_tokens(model, "", 2, extent) == 2 * usual
    assert most_input_tokens(model, "", 2, extent) == 2 * (most + 16) + 512


@pytest.mark.parametrize(("provider", "rate"), [("anthropic", 5), ("gemini", 4), ("openai", 4)])
def test_the_price_of_a_cache_write(provider, rate):
    model = RoutedModel(provider=provider, model="m", price={"input": 4, "output": 9})
    assert tariff_of(model).usual.cache_write == rate


def test_the_openai_sdk_never_meets_a_half_imported_httpx():
    code = "import sys, reelcheck.providers.openai_compatible; sys.modules['httpx'].Timeout"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
