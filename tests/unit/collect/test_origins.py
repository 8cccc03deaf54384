"""Which model and which server the replies came from."""

from types import SimpleNamespace

import pytest

from reelcheck.calls.served_by import ServedBy, origin_warnings, redirection_warnings
from reelcheck.providers.servers import named_server, server_here
from reelcheck.spec.models import RoutedModel
from tests.support.scripts import CLAUDE, SERVED, routing_project
from tests.support.servers.vendors import Answer, Vendors

ANTHROPIC = "https://api.anthropic.com"
ROLE = SimpleNamespace(name="resolver", model=RoutedModel(**CLAUDE), pinned=None)


@pytest.mark.parametrize("suffix", ["", "-002", "-20260101", "-2026-01-01", "@20260101", ":latest"])
def test_a_dated_snapshot_is_the_model_that_was_asked_for(suffix):
    assert origin_warnings(ROLE, {ServedBy(CLAUDE["model"] + suffix, ANTHROPIC)}) == []


@pytest.mark.parametrize("suffix", ["-lite", "-mini-2026-01-01", "-1", ".5", "0", "-70b"])
def test_a_longer_name_is_another_model(suffix):
    assert origin_warnings(ROLE, {ServedBy(got := CLAUDE["model"] + suffix, ANTHROPIC)}) == [
        f"resolver asked for claude-opus-4-8, and got {got}."
    ]


@pytest.mark.parametrize(
    ("variable", "server"),
    [
        ("", ANTHROPIC),
        ("HTTPS://API.anthropic.com:443/", ANTHROPIC),
        ("http://user:p@ss@gateway:8080/Claude/?token=secret", "http://gateway:8080/Claude"),
    ],
)
def test_a_server_has_one_spelling_and_no_credentials(monkeypatch, variable, server):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", variable)
    assert (server_here(ROLE.model), named_server(ROLE.model)) == (server, ANTHROPIC)
    warned = redirection_warnings(ROLE, {ServedBy(None, ANTHROPIC)})
    assert bool(warned) == (server != ANTHROPIC)


@pytest.mark.slow
def test_replies_of_a_server_from_the_environment_are_pointed_out(project, vendors, monkeypatch):
    project.spec["routing"]["primary"] = SERVED | {"frames": 1, "perturb": False}
    rows, project.rows, first = project.rows, project.rows[:1], f"{vendors.url}/v1"
    assert (
        f"The replies of routing/primary came from {first}, where the spec means "
        "https://api.openai.com/v1."
    ) in project.run().warnings

    project.rows = rows[:2]
    with Vendors() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", second := f"{other.url}/v1")
        report = project.run()
    warnings = " ".join(report.warnings)
    assert report.routing.stages["primary"].servers == {first: 3, second: 3}
    assert f"came from {', '.join(sorted([first, second]))}," in warnings
    assert f"sends routing/primary to {second}, but stored replies from {first} were" in warnings


def test_an_endpoints_trailing_slash_is_not_paid_for(project, vendors):
    project.rows, vendors.needs_key = project.rows[:1], False
    for slash, made in (("", 3), ("/", 0)):
        primary = SERVED | {"endpoint": f"{vendors.url}/v1{slash}", "frames": 1, "perturb": False}
        project.spec["routing"]["primary"] = primary
        report = project.run()
        assert report.calls.made == made
        assert not any("came from" in warning for warning in report.warnings)


def test_a_swapped_panel_member_is_pointed_out_by_every_run(tmp_path, vendors, fake_models):
    project = routing_project(tmp_path, models={"b": fake_models["b"]})
    del project.spec["routing"]
    project.panel["models"].append(SERVED | {"name": "served"})
    vendors.script = lambda _: Answer("A", model_version="served-model-mini")
    for _ in range(2):
        warnings = project.run().warnings
        assert "served asked for served-model, and got served-model-mini." in warnings
