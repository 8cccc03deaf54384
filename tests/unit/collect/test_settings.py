"""Settings that a vendor refuses, ignores or charges for."""

import re
from dataclasses import replace

import pytest

from reelcheck.errors import InputError, ModelError
from reelcheck.providers.ignored import ignored_settings
from reelcheck.providers.vendors import VENDORS
from reelcheck.spec.models import RoutedModel
from tests.support.commands import reelcheck
from tests.support.scripts import CLAUDE, GEMINI, SERVED
from tests.support.servers.vendors import Answer, Verbatim


def limit_claude(monkeypatch, **limits):
    """Scale a limit down to the tests' tiny clips."""
    claude = VENDORS["anthropic"]
    limited = replace(claude, request_limits=replace(claude.request_limits, **limits))
    monkeypatch.setitem(VENDORS, "anthropic", limited)


def test_a_retired_resolver_is_refused_before_the_primary_is_paid(project, vendors):
    retired = Verbatim(200, {"lifecycle": "retired"})
    vendors.intercept = lambda request: retired if "models/claude" in request.path else None
    with pytest.raises(ModelError, match=r"routing/resolver.*it is retired"):
        project.run()
    assert (vendors.calls, vendors.uploads) == ([], [])
    assert len(vendors.requests) == 2  # The primary's check does not outlive the run.


@pytest.mark.parametrize(
    ("limits", "frames", "problem"),
    [
        ({}, 601, "at most 600 frames in a request, not 601"),
        ({"side": 16}, 21, "at most 16 pixels a side when there are more than 20"),
        ({"megabytes": 0.1}, 500, "at most 0.1 MB, and 500 frames"),
    ],
)
def test_too_large_a_request_is_refused_before_any_is_sent(
    project, vendors, monkeypatch, limits, frames, problem
):
    limit_claude(monkeypatch, **limits)
    project.spec["routing"]["resolver"] = CLAUDE | {"frames": frames}
    with pytest.raises(InputError, match=problem):
        project.run()
    outcome = reelcheck("plan", project.write(), "--store", project.store.uri)
    assert (outcome.code, vendors.requests) == (2, [])


@pytest.mark.parametrize(("model", "code"), [("claude-opus-4-8", 2), ("served-model", 0)])
def test_behind_an_endpoint_only_the_vendors_own_models_have_its_limits(
    project, vendors, model, code
):
    resolver = CLAUDE | {"model": model, "endpoint": vendors.url, "frames": 601}
    project.spec["routing"]["resolver"] = resolver
    assert reelcheck("plan", project.write(), "--store", project.store.uri).code == code


def test_the_clips_decide_and_a_finished_run_is_not_refused(project, vendors, monkeypatch):
    project.spec["routing"]["resolver"] = CLAUDE | {"frames": 600, "frameSize": 4096}
    assert project.run().calls.made == 12
    limit_claude(monkeypatch, frames=1)
    assert project.run().calls.reused == 12


@pytest.mark.parametrize(
    ("model", "warning"),
    [
        (GEMINI, None),
        (GEMINI | {"model": "gemini-4-carbon"}, "ignore the temperature"),
        (GEMINI | {"model": "models/gemini-3.6-flash", "temperature": 1}, "not at 1"),
        (GEMINI | {"model": "gemini-4-carbon", "omitTemperature": True}, None),
        (GEMINI | {"effort": "none"}, "thinks as much as it does by default"),
        (GEMINI | {"frameSize": 512}, "`frameSize` has no effect"),
        (GEMINI | {"frameSize": 512, "frames": 8}, None),
        (GEMINI | {"temperature": 1, "omitTemperature": True}, "`omitTemperature` is set"),
        (CLAUDE | {"effort": "none"}, None),
        (CLAUDE | {"model": "claude-opus-5-6", "effort": "none"}, "by default"),
        (SERVED, None),
        (SERVED | {"effort": "high"}, None),
        (SERVED | {"effort": "high", "endpoint": "http://llama/v1"}, "set `thinking` instead"),
        (SERVED | {"effort": "none"}, "by default"),
    ],
)
def test_a_setting_that_is_ignored_draws_a_warning(model, warning):
    warnings = ignored_settings(RoutedModel(**model))
    assert [warning in text for text in warnings] == ([True] if warning else [])


def test_the_report_keeps_the_warning_and_the_new_efforts_are_sent(project, vendors):
    vendors.models.add("gemini-4-neon")
    primary = {"provider": "gemini", "model": "gemini-4-neon", "effort": "minimal"}
    project.rows, vendors.script = project.rows[:1], lambda _: "Hard to say."
    project.spec["routing"] = {"primary": primary, "resolver": CLAUDE | {"effort": "xhigh"}}
    assert any("ignore the temperature" in warning for warning in project.run().warnings)
    sent = {call.vendor: call.body for call in vendors.calls}
    assert sent["gemini"]["generationConfig"]["thinkingConfig"] == {"thinking_level": "MINIMAL"}
    assert sent["anthropic"]["output_config"] == {"effort": "xhigh"}


@pytest.mark.slow
def test_geminis_frame_rate_and_resolution_are_sent_keyed_and_bounded(project, vendors):
    project.rows, vendors.script = project.rows[:1], lambda _: Answer(output_tokens=8)
    for settings in ({}, {"mediaResolution": "low"}, {"fps": 24, "mediaResolution": "high"}):
        primary = GEMINI | {"maxOutputTokens": 8} | settings
        project.spec["routing"] = {"primary": primary, "resolver": CLAUDE | {"frames": 1}}
        printed = reelcheck("plan", project.write(), "--store", project.store.uri).out
        before = vendors.bill
        report = project.run()
        most = float(re.search(r"primary .*\$([\d.]+)", printed)[1])
        assert (report.calls.made, vendors.bill - before <= most) == (3, True)
        assert not [warning for warning in report.warnings if "worst case" in warning]
    body = vendors.calls[-1].body
    video = body["contents"][0]["parts"][0]
    assert (video["videoMetadata"], video["mediaProcessing"]) == ({"fps": 24}, "STATIC")
    assert body["generationConfig"]["mediaResolution"] == "MEDIA_RESOLUTION_HIGH"
    assert report.stages["primary"].request_settings == {"fps": 24, "mediaResolution": "high"}
    primary["fps"] = 24.0
    assert project.run().calls.made == 0
