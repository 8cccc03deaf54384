import socket

import pytest

from tests.support.servers.processes import eventually
from tests.support.servers.vendors import Trouble, Verbatim, claude, gemini, openai
from tests.unit.providers.asking import REQUEST, error_of, every_vendor, provider_for, reply_to


@every_vendor
@pytest.mark.parametrize(
    ("trouble", "fault", "may_be_billed", "reason"),
    [
        (Trouble.OVERLOADED, "transient", False, "overloaded"),
        (Trouble.THROTTLED, "throttled", False, "429"),
        (Trouble.DAILY_QUOTA, "quota", False, "quota"),
        (Trouble.NO_CREDIT, "quota", False, "credit"),
        (Trouble.BAD_REQUEST, "rejected", False, "invalid"),
        (Trouble.TOO_LARGE, "rejected", False, "too large"),
        (Trouble.WRONG_KEY, "fatal", False, "key not valid"),
        (Trouble.UNKNOWN_MODEL, "fatal", False, "not found"),
        (Trouble.MID_STREAM_ERROR, "transient", True, "overloaded"),
        (Trouble.CUT_STREAM, "transient", True, "reason"),
        (Trouble.DROPPED, "transient", True, "broke off"),
        (Trouble.DROPPED_MID_BODY, "transient", True, "broke off"),
        (Trouble.NOT_JSON, "transient", True, "reply"),
        (Trouble.EMPTY_OBJECT, "transient", True, "reply"),
    ],
)
def test_a_trouble_is_one_request_and_leaves_the_provider_usable(
    vendors, vendor, trouble, fault, may_be_billed, reason
):
    outcomes = iter([trouble, "Answer: C"])
    vendors.script = lambda call: next(outcomes)
    provider = provider_for(vendor)
    error = error_of(provider.ask, REQUEST)
    assert (error.fault, error.may_be_billed) == (fault, may_be_billed)
    assert reason in error.message.lower()
    assert (len(vendors.requests), vendors.bill > 0) == (1, may_be_billed)
    assert provider.ask(REQUEST).text == "Answer: C"


@every_vendor
@pytest.mark.parametrize("trouble", [Trouble.SILENT, Trouble.TRICKLE])
def test_a_call_ends_at_its_deadline_and_hangs_up(vendors, vendor, trouble):
    vendors.script = lambda call: trouble
    error = error_of(provider_for(vendor, timeoutSeconds=0.3).ask, REQUEST)
    assert (error.fault, error.may_be_billed) == ("transient", True)
    assert "timed out after 0.3 s" in error.message
    eventually(lambda: vendors.at_once == 0)


@every_vendor
def test_a_server_that_is_down_bills_nothing(vendor):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        provider = provider_for(
            vendor, endpoint=f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        )
        error = error_of(provider.ask, REQUEST)
        provider.check()
    assert (error.fault, error.may_be_billed) == ("transient", False)
    assert "cannot connect" in error.message


def test_a_base_url_without_a_scheme_is_fatal(vendors, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"127.0.0.1:{vendors.port}")
    error = error_of(provider_for("anthropic").ask, REQUEST)
    assert (error.fault, error.may_be_billed) == ("fatal", False)


@pytest.mark.parametrize(
    ("vendor", "response", "fault"),
    [
        ("gemini", gemini.over_quota("GenerateRequestsPerDay-FreeTier", limit=0), "fatal"),
        ("gemini", gemini.over_quota("FileStorageBytesPerProject"), "throttled"),
        ("gemini", gemini.error(429, "RESOURCE_EXHAUSTED", "Try again later."), "throttled"),
        ("gemini", gemini.error(402, "PAYMENT_REQUIRED", "Pay."), "quota"),
        ("gemini", gemini.error(403, "PERMISSION_DENIED", "The project is suspended."), "fatal"),
        ("gemini", gemini.error(400, "FAILED_PRECONDITION", "Unsupported location."), "fatal"),
        ("gemini", gemini.error(400, "FAILED_PRECONDITION", "File not ACTIVE."), "media-gone"),
        ("gemini", Verbatim(429, {"error": {"details": [1, {"violations": 2}]}}), "throttled"),
        ("anthropic", claude.error(400, "invalid", "You reached your API usage limits."), "quota"),
        ("anthropic", claude.error(429, "limit", "Stop.", "contract_spend_limit_reached"), "quota"),
        ("anthropic", claude.error(403, "permission_error", "Not allowed."), "fatal"),
        ("anthropic", Verbatim(408, ""), "transient"),
        ("openai", openai.error(429, "rate_limit_exceeded", "Request too large."), "rejected"),
        ("openai", openai.error(400, None, "logprobs are not supported."), "fatal"),
        ("openai", Verbatim(422, {"detail": [{"msg": "Too many images."}]}), "rejected"),
        ("openai", Verbatim(401, {"error": "Unauthorized"}), "fatal"),
    ],
)
def test_the_vendors_own_errors(vendors, vendor, response, fault):
    error = error_of(reply_to, vendors, vendor, response)
    assert (error.fault, error.may_be_billed) == (fault, False)


@every_vendor
@pytest.mark.parametrize("body", [[], [{"choices": 3}], [{"candidates": 3}], [[1]]])
def test_events_of_the_wrong_shape_are_transient(vendors, vendor, body):
    error = error_of(reply_to, vendors, vendor, Verbatim.stream(body))
    assert (error.fault, error.may_be_billed) == ("transient", True)


def test_geminis_error_between_events_is_reported(vendors):
    stream = Verbatim.stream([{"candidates": [{"content": {"parts": [{"text": "Answer: A"}]}}]}])
    body = stream.body + '{\n"error": {"code": 503, "message": "Overloaded."}\n}\n'
    error = error_of(reply_to, vendors, "gemini", Verbatim(200, body, stream.headers))
    assert (error.fault, error.may_be_billed) == ("transient", True)
    assert "Overloaded." in error.message


@every_vendor
def test_the_suggested_wait_is_passed_on(vendors, vendor):
    assert error_of(reply_to, vendors, vendor, Trouble.THROTTLED).retry_after == 0.05


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("Thu, 01 Jan 2015 00:00:00 GMT", 0), ("-1", 0), ("inf", None), ("soon", None)],
)
def test_the_forms_of_retry_after(vendors, header, seconds):
    response = Verbatim(503, "", {"retry-after": header})
    assert error_of(reply_to, vendors, "openai", response).retry_after == seconds


@every_vendor
def test_a_gateways_long_error_page_is_cut_short(vendors, vendor):
    error = error_of(reply_to, vendors, vendor, Verbatim(502, "Bad gateway\n" * 10_000))
    assert error.fault == "transient"
    assert "HTTP 502: Bad gateway Bad" in error.message
    assert len(error.message) <= 1000


@every_vendor
@pytest.mark.parametrize(
    ("status", "billed"), [(499, True), (504, True), (524, True), (502, False)]
)
def test_a_call_that_a_gateway_stopped_waiting_for_may_be_billed(vendors, vendor, status, billed):
    error = error_of(reply_to, vendors, vendor, Verbatim(status, "No answer"))
    assert (error.fault, error.may_be_billed) == ("transient", billed)


@pytest.mark.parametrize(
    ("vendor", "events", "fault", "overloaded"),
    [
        ("gemini", [gemini.refuse(Trouble.OVERLOADED).body], "transient", True),
        ("gemini", [gemini.refuse(Trouble.DAILY_QUOTA).body], "quota", False),
        ("anthropic", [claude.refuse(Trouble.THROTTLED).body], "throttled", False),
        (
            "anthropic",
            [{"type": "message_start", "message": {}}, claude.refuse(Trouble.OVERLOADED).body],
            "transient",
            True,
        ),
    ],
)
def test_an_error_before_any_output_is_the_same_as_its_http_error(
    vendors, vendor, events, fault, overloaded
):
    error = error_of(reply_to, vendors, vendor, Verbatim.stream(events))
    assert (error.fault, error.may_be_billed, error.overloaded) == (fault, False, overloaded)
