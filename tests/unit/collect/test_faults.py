"""What a run does when a provider misbehaves."""

import asyncio
import threading
import time

import pytest

from reelcheck.collect.api import dispatch
from reelcheck.collect.api.limits import RateLimiter
from reelcheck.collect.api.worker import ApiWorker
from reelcheck.errors import (
    ModelError,
    ProviderUnavailableError,
    QuotaReachedError,
    TooManyFailuresError,
)
from reelcheck.spec.models import RoutedModel
from reelcheck.store import layout
from tests.support.scripts import (
    CLAUDE,
    GEMINI,
    SERVED,
    assert_no_key,
    calls_by_vendor,
    dispute_odd_things,
    in_turn,
    routing_project,
    thing,
)
from tests.support.servers.vendors import Trouble


def attempts(project, role="primary"):
    return project.progress.spending.attempts[f"routing/{role}"]


@pytest.mark.slow
def test_a_daily_quota_pauses_the_run_although_it_suggests_a_short_wait(project, vendors):
    vendors.script = lambda call: Trouble.DAILY_QUOTA if thing(call) == 3 else "Answer: A"
    with pytest.raises(QuotaReachedError, match="PerDay"):
        project.run()
    assert 1 <= sum(call.status == 429 for call in vendors.calls) <= 3
    assert vendors.files == {}

    vendors.script = lambda _: "Answer: A"
    assert project.run().calls.failed == 0
    assert sum(call.status == 200 for call in vendors.calls) == 12


@pytest.mark.parametrize("trouble", [Trouble.OVERLOADED, Trouble.SILENT, Trouble.TRICKLE])
@pytest.mark.slow
def test_a_call_that_never_succeeds_is_given_up_and_tried_by_the_next_run(
    project, vendors, trouble
):
    project.spec["routing"] = {
        "primary": GEMINI | {"timeoutSeconds": 2, "maxAttempts": 2},
        "maxFailedFraction": 0.3,
    }
    vendors.script = lambda call: trouble if thing(call) == 0 else "Answer: B"
    report = project.run()
    assert dict(report.calls) == {"made": 9, "reused": 0, "failed": 3}
    assert attempts(project) == {"replied": 9, "transient": 6}
    assert project.progress.spending.retries == {"routing/primary": 3, "routing/resolver": 0}
    assert dict(project.progress.disagreement) == {"answered": 4, "disputed": 0}
    assert calls_by_vendor(vendors) == {"gemini": 15}
    assert "gave up after 2 attempts" in report.failures[0].cause
    assert (report.routing.labelled_questions, report.routing.outcomes["primary"]["failed"]) == (
        4,
        3,
    )

    vendors.script = lambda _: "Answer: B"
    assert dict(project.run().calls) == {"made": 3, "reused": 9, "failed": 0}


@pytest.mark.parametrize("trouble", [Trouble.OVERLOADED, Trouble.BAD_REQUEST])
def test_an_outage_ends_the_run_early_and_costs_nothing(tmp_path, vendors, trouble):
    primary = GEMINI | {"maxConcurrency": 2, "maxAttempts": 2}
    project = routing_project(
        tmp_path, 1, 60, primary=primary, resolver=CLAUDE | {"maxConcurrency": 2}
    )
    vendors.script = lambda _: trouble
    with pytest.raises(ProviderUnavailableError, match="calls keep failing"):
        project.run()
    assert calls_by_vendor(vendors).keys() == {"gemini"}
    assert len(vendors.calls) < 100
    assert project.progress.spending.charged_usd == 0


@pytest.mark.parametrize("trouble", [Trouble.MID_STREAM_ERROR, Trouble.CUT_STREAM, Trouble.DROPPED])
def test_a_broken_reply_is_asked_for_again_and_never_scored(project, vendors, trouble):
    project.rows = project.rows[:1]
    vendors.script = in_turn({("gemini", 0): [trouble, "Hm."], ("anthropic", 0): [trouble]}, "C")
    report = project.run()
    (row,) = project.result_rows(layout.ROUTING)
    assert (sorted(filter(None, row["samples"])), row["resolver"]) == (["C", "C"], "C")
    assert attempts(project, "resolver") == {"transient": 1, "replied": 1}
    assert project.progress.spending.retries == {"routing/primary": 1, "routing/resolver": 1}
    assert report.routing.cost_usd < vendors.bill < report.charged_usd


@pytest.mark.parametrize("fate", ["PROCESSING", "FAILED"])
@pytest.mark.slow
def test_an_upload_that_never_becomes_usable_is_made_once(project, vendors, fate):
    project.spec["routing"]["primary"] = GEMINI | {"timeoutSeconds": 1}
    project.rows, vendors.upload_fate = project.rows[:3], fate
    with pytest.raises(TooManyFailuresError, match=f"(?s)9 of the 9 calls.*v0.mp4: .*{fate}"):
        project.run()
    assert (len(vendors.uploads), vendors.files, vendors.calls) == (2, {}, [])


@pytest.mark.slow
def test_an_expired_upload_is_made_again(project, vendors):
    project.rows, project.spec["routing"]["primary"] = (
        project.rows[:1],
        GEMINI | {"maxConcurrency": 1},
    )

    def expire_once(_):
        if len(vendors.calls) == 1:
            vendors.files.clear()
        return "Answer: A"

    vendors.script = expire_once
    assert project.run().calls.made == 3
    assert (len(vendors.uploads), vendors.files) == (2, {})


def test_a_bad_video_fails_only_its_questions(project, vendors):
    (project.folder / "v1.mp4").write_bytes(b"not a video")
    project.spec["routing"]["maxFailedFraction"] = 0.5
    report = project.run()
    assert [(f.video, f.calls) for f in report.failures] == [("v1.mp4", 6)]
    assert report.routing.accuracy["routed"].avg == 0.25
    assert "Questions with no routed answer, which count as wrong: 2." in report.warnings


@pytest.mark.parametrize("variable", ["GOOGLE_API_KEY", "ANTHROPIC_API_KEY"])
def test_a_wrong_or_missing_key_fails_the_run_before_anything_is_spent(
    project, vendors, monkeypatch, variable
):
    monkeypatch.setenv(variable, "a-key-that-is-wrong")
    with pytest.raises(ModelError, match=r"(?i)key") as refusal:
        project.run()
    assert "a-key-that-is-wrong" not in str(refusal.value)
    monkeypatch.delenv(variable)
    with pytest.raises(ModelError, match=variable):
        project.run()
    assert (vendors.calls, vendors.uploads) == ([], [])
    assert_no_key(vendors, project.folder)


@pytest.mark.parametrize(("role", "model"), [("primary", GEMINI), ("resolver", CLAUDE)])
def test_an_unknown_model_fails_the_run_before_anything_is_spent(project, vendors, role, model):
    project.spec["routing"][role] = model | {"model": "retired"}
    with pytest.raises(ModelError, match=rf"routing/{role} \(retired\): .*404"):
        project.run()
    assert vendors.calls == []


@pytest.mark.slow
def test_concurrency_falls_to_what_the_provider_allows(tmp_path, vendors):
    project = routing_project(tmp_path, 2, 30, primary=GEMINI | {"maxConcurrency": 32})
    vendors.max_at_once = 4
    vendors.script = lambda call: time.sleep(0.1) or dispute_odd_things(call)
    assert dict(project.run().calls) == {"made": 105, "reused": 0, "failed": 0}
    assert 0 < attempts(project)["throttled"] < 105


def test_one_429_with_one_call_in_flight_halves_the_limit():
    async def admitted_after_a_429():
        limiter, admitted = RateLimiter([RoutedModel(**CLAUDE)]), []
        async with limiter.slot(0):
            limiter.slow_down()

        async def call():
            async with limiter.slot(0):
                admitted.append(None)
                await asyncio.Event().wait()

        await asyncio.wait([asyncio.create_task(call()) for _ in range(64)], timeout=0.05)
        return len(admitted)

    assert asyncio.run(admitted_after_a_429()) == 32


@pytest.mark.slow
def test_the_resolvers_first_failures_do_not_stop_a_run_that_stays_within_its_limit(
    tmp_path, vendors
):
    narrow = {"maxConcurrency": 1, "frames": 1}
    primary, resolver = CLAUDE | narrow | {"samples": 2}, SERVED | narrow
    project = routing_project(tmp_path, 1, 60, primary=primary, resolver=resolver)
    project.spec["routing"]["maxFailedFraction"] = 0.25
    failures = iter([Trouble.TOO_LARGE] * 12)
    vendors.script = lambda call: next(failures, "A") if call.vendor == "openai" else "Hm."
    assert dict(project.run().calls) == {"made": 168, "reused": 0, "failed": 12}


def test_few_clips_are_prepared_at_once_and_none_after_the_end(tmp_path, vendors, monkeypatch):
    project, prepare, started = routing_project(tmp_path, 4, 4), ApiWorker.prepare, []

    def second_waits_for_the_end(worker, role, clip, video):
        started.append(clip)
        if len(started) > 1:
            assert ended.wait(120)
        return prepare(worker, role, clip, video)

    def noting_the_end(dispatcher):
        ended.set()
        return finish(dispatcher)

    ended, finish = threading.Event(), dispatch.ApiDispatcher.finish
    monkeypatch.setattr(dispatch.ApiDispatcher, "finish", noting_the_end)
    monkeypatch.setattr(dispatch, "CLIPS_PREPARED_AT_ONCE", 1)
    monkeypatch.setattr(ApiWorker, "prepare", second_waits_for_the_end)
    vendors.script = lambda _: Trouble.DAILY_QUOTA
    with pytest.raises(QuotaReachedError):
        project.run()
    assert (len(started), len(vendors.uploads), vendors.files) == (2, 2, {})
