import pytest

from tests.support.servers.vendors import Answer, Vendors, Verbatim
from tests.unit.providers.asking import (
    KEY_VARIABLES,
    REQUEST,
    endpoint_of,
    error_of,
    every_vendor,
    provider_for,
    reply_to,
)

AMBIENT = {
    "GEMINI_API_KEY": "ambient-1",
    "ANTHROPIC_AUTH_TOKEN": "ambient-2",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Team: ambient-3\nAuthorization: Bearer ambient-4",
    "OPENAI_ADMIN_KEY": "ambient-5",
    "OPENAI_ORG_ID": "ambient-6",
    "OPENAI_PROJECT_ID": "ambient-7",
    "OPENAI_CUSTOM_HEADERS": "X-Team: ambient-8\nAuthorization: Bearer ambient-9",
}


@every_vendor
def test_the_usual_key_is_sent_without_the_space_round_it(vendors, vendor, monkeypatch):
    key = vendors.environment[KEY_VARIABLES[vendor]]
    monkeypatch.setenv(KEY_VARIABLES[vendor], f" {key}\n")
    provider_for(vendor).ask(REQUEST)
    assert vendors.requests[0].key == key


def test_gemini_has_a_second_variable(vendors, monkeypatch):
    vendors.keys.add("second")
    monkeypatch.setenv("GEMINI_API_KEY", "second")
    provider_for("gemini").check()
    monkeypatch.delenv("GOOGLE_API_KEY")
    provider_for("gemini").check()
    first = vendors.environment["GOOGLE_API_KEY"]
    assert [request.key for request in vendors.requests] == [first, "second"]


@every_vendor
@pytest.mark.parametrize("value", ["", " \n", "secret\nsecret", "secret\u2019"])
def test_a_missing_or_mangled_key_is_fatal_and_names_its_variable(vendor, value, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLES[vendor], value)
    error = error_of(provider_for, vendor)
    assert error.fault == "fatal"
    assert KEY_VARIABLES[vendor] in error.message
    assert "secret" not in error.message


@every_vendor
def test_a_named_variable_has_no_fallback(vendor):
    error = error_of(lambda: provider_for(vendor, apiKeyEnv="UNSET_TEAM_KEY"))
    assert (error.fault, "UNSET_TEAM_KEY" in error.message) == ("fatal", True)


@every_vendor
@pytest.mark.parametrize("named", [False, True])
def test_an_endpoint_gets_no_credential_but_the_named_one(vendors, vendor, named, monkeypatch):
    for name, value in (AMBIENT | {"TEAM_KEY": "team-key"}).items():
        monkeypatch.setenv(name, value)
    with Vendors() as other:
        other.needs_key = False
        settings = {"apiKeyEnv": "TEAM_KEY"} if named else {}
        provider = provider_for(vendor, endpoint=endpoint_of(other, vendor), **settings)
        provider.check()
        provider.ask(REQUEST)
    assert vendors.requests == []
    assert [request.key for request in other.requests] == ["team-key" if named else "no-key"] * 2
    sent = "".join(str(request.headers) for request in other.requests)
    assert not [secret for secret in ("ambient", *vendors.keys) if secret in sent]


@every_vendor
def test_a_redirect_is_not_followed(vendors, vendor):
    with Vendors() as other:
        error = error_of(reply_to, vendors, vendor, Verbatim(307, "", {"location": other.url}))
    assert (error.fault, other.requests) == ("fatal", [])


@every_vendor
@pytest.mark.parametrize("key", ["wrong/key+0123456789", "hunter2"])
def test_a_wrong_key_that_the_server_echoes_is_hidden(vendors, vendor, key, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLES[vendor], key)
    provider = provider_for(vendor)
    for error in (error_of(provider.check), error_of(provider.ask, REQUEST)):
        assert error.message.endswith("API key not valid: [key]")
        assert key not in repr(error)
        assert (error.fault, error.__cause__, error.__context__) == ("fatal", None, None)


@every_vendor
@pytest.mark.parametrize("status", [200, 500])
def test_a_key_in_a_broken_reply_is_hidden_even_where_the_message_is_cut(vendors, vendor, status):
    key = vendors.environment[KEY_VARIABLES[vendor]]
    error = error_of(reply_to, vendors, vendor, Verbatim(status, key * 500))
    assert key[:8] not in repr(error)
    assert (error.__cause__, error.__context__) == (None, None)


def test_a_key_in_an_event_that_the_sdk_refuses_is_hidden(vendors):
    key = vendors.environment["GOOGLE_API_KEY"]
    error = error_of(reply_to, vendors, "gemini", Verbatim.stream([{"usageMetadata": key * 9}]))
    assert (error.fault, key[:8] in error.message) == ("transient", False)


@every_vendor
def test_a_key_in_a_reply_is_hidden(vendors, vendor):
    key = vendors.environment[KEY_VARIABLES[vendor]]
    reply = reply_to(vendors, vendor, Answer(key * 3, model_version=key))
    assert reply.text == "[key]" * 3
    assert key not in reply.model_dump_json()


@every_vendor
def test_a_short_dummy_key_leaves_replies_alone(vendors, vendor, monkeypatch):
    vendors.keys.add("A")
    monkeypatch.setenv(KEY_VARIABLES[vendor], "A")
    assert reply_to(vendors, vendor, "Answer: A").text == "Answer: A"
