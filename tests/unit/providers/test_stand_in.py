"""The budget's tests trust the stand-in's bill and its limits, so these are checked too."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from reelcheck.providers.types import Request
from tests.support.clips import write_clip
from tests.support.servers.processes import eventually
from tests.support.servers.vendors import Answer, Vendors, environment_for
from tests.unit.providers.asking import QUESTION, REQUEST, error_of, frames, provider_for


@pytest.mark.parametrize(("seconds", "prices"), [(2, (2, 12)), (700, (4, 18))])
def test_gemini_bills_by_the_second_and_more_for_a_long_prompt(vendors, tmp_path, seconds, prices):
    vendors.script = lambda call: Answer(output_tokens=10**6)
    provider = provider_for("gemini")
    clip = write_clip(tmp_path / "clip.mp4", frames=seconds, fps=1)
    provider.ask(Request(QUESTION, provider.upload(clip, "video/mp4", "ab")))
    assert vendors.bill * 1e6 == pytest.approx((300 * seconds + 4) * prices[0] + 16_384 * prices[1])


def test_claude_bills_a_cache_write_and_then_a_read(vendors):
    vendors.script = lambda call: Answer(output_tokens=10)
    provider, media, cached = provider_for("anthropic"), frames(2, (1024, 576)), 2 * 37 * 21
    usages = [provider.ask(Request(QUESTION, media, mark)).usage for mark in (True, True, False)]
    assert [(usage.input, usage.cache_write, usage.cached_input) for usage in usages] == [
        (4, cached, 0),
        (4, 0, cached),
        (4 + cached, 0, 0),
    ]
    assert vendors.bill * 1e6 == pytest.approx(cached * (6.25 + 0.5 + 5) + 3 * (4 * 5 + 10 * 25))


def test_calls_over_the_limit_are_throttled_and_free(vendors):
    go_on = threading.Event()
    vendors.script = lambda call: go_on.wait(60) and Answer(output_tokens=10)
    vendors.max_at_once = 1
    provider = provider_for("openai")
    with ThreadPoolExecutor() as pool:
        admitted = pool.submit(provider.ask, REQUEST)
        eventually(lambda: vendors.at_once)
        error = error_of(provider.ask, REQUEST)
        go_on.set()
    assert (admitted.result().text, error.fault, vendors.peak) == ("Answer: A", "throttled", 1)
    assert [call.status for call in vendors.calls] == [200, 429]
    assert vendors.bill * 1e6 == pytest.approx(8 * 1 + 10 * 2)


def test_a_port_can_be_chosen_and_used_again():
    with Vendors() as first:
        provider = provider_for("openai", endpoint=f"{first.url}/v1", apiKeyEnv="OPENAI_API_KEY")
        provider.ask(REQUEST)
    with Vendors(port=first.port) as second:
        provider.ask(REQUEST)
    assert second.environment == environment_for(first.port)
    assert len(first.calls) == len(second.calls) == 1
