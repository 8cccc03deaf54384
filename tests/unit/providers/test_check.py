import pytest

from tests.support.servers.vendors import Verbatim, openai
from tests.unit.providers.asking import error_of, every_vendor, provider_for


@every_vendor
def test_a_known_model_takes_one_free_request(vendors, vendor):
    provider_for(vendor).check()
    assert ([request.method for request in vendors.requests], vendors.bill) == (["GET"], 0)


@pytest.mark.parametrize(
    ("vendor", "reason"),
    [("gemini", "not found"), ("anthropic", "not found"), ("openai", "served-model")],
)
def test_an_unknown_model_is_fatal(vendors, vendor, reason):
    error = error_of(provider_for(vendor, model="misspelt").check)
    assert (error.fault, error.may_be_billed) == ("fatal", False)
    assert "misspelt" in error.message
    assert reason in error.message


@every_vendor
@pytest.mark.parametrize("status", [200, 404, 405, 429, 503])
def test_a_server_that_cannot_say_passes(vendors, vendor, status):
    vendors.intercept = lambda request: Verbatim(status, "<html>Not here</html>")
    provider_for(vendor, model="misspelt").check()
    assert vendors.requests


@pytest.mark.parametrize("vendor", ["gemini", "anthropic"])
def test_a_gateway_that_only_lists_the_model_passes(vendors, vendor):
    vendors.intercept = lambda request: Verbatim(404, "") if "/models/" in request.path else None
    provider_for(vendor).check()
    assert len(vendors.requests) == 2


def test_a_tag_that_requests_may_leave_out_passes(vendors):
    vendors.models = {"served-model:latest"}
    provider_for("openai").check()
    assert len(vendors.requests) == 1


def test_a_key_that_may_not_list_models_passes(vendors):
    vendors.intercept = lambda request: openai.error(403, None, "Missing scopes: api.model.read")
    provider_for("openai").check()
    assert len(vendors.requests) == 1


def described(vendors, description):
    vendors.intercept = lambda request: Verbatim(200, description)


def lacking(*path):
    description = {"supported": False}
    for name in reversed(["capabilities", *path]):
        description = {name: description}
    return description


@pytest.mark.parametrize(
    ("vendor", "description", "bad", "good", "reason"),
    [
        ("anthropic", {"lifecycle": "retired"}, {}, None, "retired"),
        ("anthropic", lacking("image_input"), {}, None, "no images"),
        ("anthropic", lacking("thinking", "types", "adaptive"), {}, {"effort": "none"}, "none"),
        ("anthropic", lacking("effort"), {}, {"effort": "none"}, "`effort: none`"),
        ("anthropic", lacking("effort", "max"), {"effort": "max"}, {}, "no effort max"),
        ("anthropic", {"max_tokens": 16_000}, {"maxOutputTokens": 16_001}, {}, "at most 16000"),
        ("anthropic", {"max_input_tokens": 200_000}, {"frames": 101}, {"frames": 100}, "100"),
        ("gemini", {"supportedGenerationMethods": ["embedContent"]}, {}, None, "generate text"),
        ("gemini", {"thinking": False}, {}, {"effort": "none"}, "does not think"),
        ("gemini", {"outputTokenLimit": 8192}, {}, {"maxOutputTokens": 8192}, "at most 8192"),
        ("gemini", {"maxTemperature": 1}, {"temperature": 1.5}, {"temperature": 1}, "up to 1"),
        (
            "gemini",
            {"inputTokenLimit": 1_048_576},
            {"frames": 1000},
            {"frames": 1000, "mediaResolution": "low"},
            "1,048,576 tokens",
        ),
    ],
)
def test_what_the_models_description_rules_out_is_fatal(
    vendors, vendor, description, bad, good, reason
):
    described(vendors, description)
    error = error_of(provider_for(vendor, **bad).check, bad.get("frames", 0))
    assert (error.fault, error.may_be_billed) == ("fatal", False)
    assert reason in error.message
    if good is not None:
        provider_for(vendor, **good).check(good.get("frames", 0))


@pytest.mark.parametrize(
    ("bad", "good", "reason"),
    [
        ({"owned_by": "vllm", "max_model_len": 4096}, {"max_model_len": 8192}, "holds 4096 tokens"),
        ({"owned_by": "vllm", "max_model_len": 2048}, {"owned_by": "other"}, "from 4096"),
        (
            {"owned_by": "llamacpp", "capabilities": ["completion"]},
            {"capabilities": ["completion", "multimodal"]},
            "--mmproj",
        ),
    ],
)
def test_what_an_engines_list_rules_out_is_fatal(vendors, bad, good, reason):
    described(vendors, {"data": [{"id": "another"}, {"id": "served-model"} | bad]})
    error = error_of(provider_for("openai").check)
    assert (error.fault, reason in error.message) == ("fatal", True)
    described(vendors, {"data": [{"id": "another"} | bad, {"id": "served-model"} | bad | good]})
    provider_for("openai").check()


@pytest.mark.parametrize("vendor", ["gemini", "anthropic"])
@pytest.mark.parametrize("nothing", [None, 0, "unknown"])
def test_a_description_that_says_nothing_clear_passes(vendors, vendor, nothing):
    names = "capabilities max_tokens max_input_tokens outputTokenLimit inputTokenLimit thinking"
    described(vendors, dict.fromkeys(names.split(), nothing) | {"lifecycle": "deprecated"})
    provider_for(vendor).check(500)
    assert len(vendors.requests) == 1
