"""Empty replies and other faults of the server or the account, which are not answers."""

import pytest

from reelcheck.errors import ModelError, ProviderUnavailableError, TooManyFailuresError
from reelcheck.pipeline.verify import verify_run
from tests.support.commands import reelcheck
from tests.support.scripts import (
    CLAUDE,
    GEMINI,
    SERVED,
    calls_by_vendor,
    in_turn,
    routing_project,
    served_project,
    thing,
)
from tests.support.servers.vendors import Answer, Verbatim, claude, openai

EMPTY = Answer("", first_token=[])
TWICE = {"samples": 2, "perturb": False, "frames": 2}
every_primary = pytest.mark.parametrize(
    "primary", [GEMINI, CLAUDE, SERVED], ids=lambda model: model["provider"]
)


@every_primary
def test_an_empty_reply_is_asked_again_and_charged_and_goes_to_no_resolver(
    tmp_path, vendors, primary
):
    project = routing_project(tmp_path, 1, 1, primary=primary | TWICE)
    vendors.script = in_turn({(primary["provider"], 0): [EMPTY, Answer(" \n")]})
    report = project.run()
    assert (len(vendors.calls), report.calls.made, report.calls.failed) == (4, 2, 0)
    assert (report.routing.disagreements, report.routing.accuracy["routed"].avg) == (0, 1)
    assert report.charged_usd == pytest.approx(vendors.bill)
    assert project.progress.spending.attempts["routing/primary"] == {
        "faulty-reply": 2,
        "replied": 2,
    }

    history = project.namespace.history("trial")
    for page in history.spend.list():
        history.spend.delete(page)
    assert project.run().charged_usd == pytest.approx(vendors.bill)
    assert len(vendors.calls) == 4


@pytest.mark.parametrize(
    ("primary", "reason", "calls"),
    [
        *((GEMINI, r, 3) for r in ("OTHER", "UNEXPECTED_TOOL_CALL", "MALFORMED_RESPONSE")),
        (CLAUDE, "pause_turn", 3),
        (SERVED, "insufficient_system_resource", 3),
        (GEMINI, "RECITATION", 2),
        (CLAUDE, "refusal", 2),
        (CLAUDE, "model_context_window_exceeded", 2),
        (SERVED, "content_filter", 2),
    ],
)
def test_only_an_ending_that_is_the_servers_fault_is_asked_again(
    tmp_path, vendors, primary, reason, calls
):
    resolver = SERVED if primary is CLAUDE else CLAUDE
    project = routing_project(tmp_path, 1, 1, primary=primary | TWICE, resolver=resolver)
    vendors.script = in_turn({(primary["provider"], 0): [Answer("Answer: B", reason)]})
    project.run()
    assert calls_by_vendor(vendors)[primary["provider"]] == calls
    assert len(vendors.calls) == 3  # the resolver is asked only about the model's own endings


@pytest.mark.slow
def test_a_run_during_an_outage_fails_and_the_next_one_is_whole(project, vendors):
    vendors.script = lambda _: EMPTY
    with pytest.raises((TooManyFailuresError, ProviderUnavailableError), match="reply is empty"):
        project.run()
    assert calls_by_vendor(vendors).keys() == {"gemini"}
    vendors.script = lambda call: f"Answer: {'ABC'[thing(call) % 3]}"
    report = project.run()
    assert report.routing.accuracy["routed"].avg == 1
    assert report.charged_usd == pytest.approx(vendors.bill)


@pytest.mark.slow
def test_a_question_that_is_always_empty_is_paid_for_a_bounded_number_of_times(tmp_path, vendors):
    primary = GEMINI | {"samples": 2, "maxAttempts": 4}
    project = routing_project(tmp_path, 1, 2, primary=primary, maxFailedFraction=0.5)
    vendors.script = lambda call: EMPTY if thing(call) else "Answer: A"
    asked = []
    for _ in range(5):
        report = project.run()
        assert report.calls.failed == 2
        asked.append(sum(map(thing, vendors.calls)) // 2)
    assert asked == [3, 6, 9, 10, 10]
    assert "not asked again after 10 faulty replies" in report.failures[0].cause
    assert "About 0 calls" in reelcheck("plan", project.write(), "--store", project.store.uri).out
    verify_run(project.namespace, project.namespace.find_run("trial"))

    primary["maxAttempts"], vendors.script = 5, lambda _: "Answer: B"
    assert dict(project.run().calls) == {"made": 2, "reused": 2, "failed": 0}


@pytest.mark.parametrize(
    ("primary", "disabled"),
    [
        (GEMINI, Answer("", "PUP_LIMITED_DISABLED")),
        (
            CLAUDE,
            claude.error(400, "invalid_request_error", "This organization has been disabled."),
        ),
        (SERVED, openai.error(429, "billing_not_active", "The account is not active.")),
    ],
)
def test_a_disabled_account_ends_the_run_at_once(tmp_path, vendors, primary, disabled):
    primary = primary | {"maxConcurrency": 1, "perturb": False}
    project = routing_project(tmp_path, 1, 1, primary=primary)
    vendors.script = lambda _: disabled
    with pytest.raises(ModelError, match=r"disabled|not active"):
        project.run()
    assert len(vendors.calls) == 1
    vendors.script = lambda _: "Answer: A"
    report = project.run()
    assert (report.calls.made, report.charged_usd) == (3, pytest.approx(vendors.bill))


@pytest.mark.parametrize("logprobs", [None, {"content": []}])
def test_a_served_panel_members_empty_reply_is_asked_again(tmp_path, vendors, logprobs):
    choice = {"message": {"content": ""}, "finish_reason": "stop", "logprobs": logprobs}
    vendors.script = in_turn({("openai", 0): [Verbatim(200, {"choices": [choice]})]})
    report = served_project(tmp_path).run()
    assert (len(vendors.calls), report.calls.made, report.calls.failed) == (9, 8, 0)
    assert report.panel["ours"].calls_with_absent_letters == 0
