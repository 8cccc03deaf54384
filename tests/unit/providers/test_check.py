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
