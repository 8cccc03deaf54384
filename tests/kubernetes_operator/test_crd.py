import json
import subprocess
import sys
from pathlib import Path

import pytest

from reelcheck.spec import EvaluationSpec
from reelcheck_operator.crd import custom_resource_definition

ROOT = Path(__file__).resolve().parents[2]
MODEL = {"name": "m", "model": "org/m"}
SPEC = {"dataset": {"questions": "s3://bucket/q.csv"}, "panel": {"models": [MODEL]}}


def evaluation(**changes):
    return {
        "apiVersion": "reelcheck.dev/v1alpha1",
        "kind": "Evaluation",
        "metadata": {"name": "trial"},
        "spec": SPEC | changes,
    }


@pytest.mark.parametrize(
    ("module", "path"),
    [("crd", "charts/reelcheck/crds/evaluations.yaml"), ("reference", "docs/fields.md")],
)
def test_generated_files_are_up_to_date(module, path):
    generated = subprocess.check_output(
        [sys.executable, "-m", f"reelcheck_operator.{module}"], text=True
    )
    assert (ROOT / path).read_text() == generated, "run `make generated`"


def test_the_schema_is_structural():
    text = json.dumps(custom_resource_definition())
    assert not [word for word in ("$ref", "anyOf", '"const"', '"null"') if word in text]


@pytest.mark.parametrize(
    ("panel", "routing"),
    [({}, {}), ({"views": {"dense": 4}}, {"primary": {"provider": "local", "model": "org/m"}})],
)
def test_the_api_server_fills_in_the_same_defaults_as_the_command(team, panel, routing):
    document = evaluation(panel=SPEC["panel"] | panel, routing=routing)
    team.apply(document)
    stored = team.get()["spec"]
    assert stored["targetCheck"]["pilotLogistic"]["c"] == 0.1
    assert EvaluationSpec.model_validate(stored) == EvaluationSpec.model_validate(document["spec"])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"wrokers": {}}, 'unknown field "spec.wrokers"'),
        ({"panel": {"models": []}}, "spec.panel.models"),
        ({"panel": {"models": [MODEL, MODEL]}}, "Duplicate value"),
        ({"panel": {"models": [MODEL | {"precision": "int4"}]}}, "Unsupported value"),
        ({"targetCheck": {"pilotFraction": 1}}, "should be less than 1"),
    ],
)
def test_a_bad_spec_is_refused_at_apply_time(team, changes, cause):
    assert cause in team.apply(evaluation(**changes), check=False).stderr


def test_only_the_workers_can_be_edited(team):
    team.apply(evaluation())
    team.apply(evaluation(workers={"max": 3}))
    for changes in (
        {"dataset": {"questions": "s3://bucket/other.csv"}},
        {"panel": {"models": [MODEL | {"frameSize": 64}]}},
        {"targetCheck": {"seed": 1}},
        {"routing": {}},
    ):
        assert "cannot be changed" in team.apply(evaluation(**changes), check=False).stderr


def test_of_routing_only_the_budget_can_be_edited_and_only_upwards(team):
    for routing in ({"budgetUSD": 1}, {"budgetUSD": 1.5}):
        team.apply(evaluation(routing=routing))
    other = {"provider": "gemini", "model": "another"}
    for routing, cause in (
        ({"budgetUSD": 1}, "can only be raised"),
        ({"budgetUSD": 2, "primary": other}, "primary cannot be changed"),
    ):
        assert cause in team.apply(evaluation(routing=routing), check=False).stderr


def test_the_example_is_accepted(team):
    assert "created" in team.kubectl("apply", "-f", ROOT / "examples" / "cluster.yaml").stdout
