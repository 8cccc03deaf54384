"""Programs and worker images of release 0.1 keep working. v1.json lists what they know."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from importlib import import_module
from pathlib import Path

import pytest

from reelcheck.base import SpecSchema, added_field
from reelcheck.deployment.bundle import Bundle
from reelcheck.errors import NewerFormatError
from reelcheck.job.permissions import Permissions
from reelcheck.job.request import JobOrder
from reelcheck.runs.plan import Plan
from reelcheck.spec.validation import parse_evaluation
from tests.compat.fields import fields_by_path

RELEASE = json.loads(Path(__file__).with_name("v1.json").read_text())


@pytest.mark.parametrize("module", RELEASE["names"])
def test_public_names_are_importable_from_where_they_were(module):
    imported = import_module(module)
    assert [name for name in RELEASE["names"][module].split() if not hasattr(imported, name)] == []


def test_an_old_path_gives_the_same_class_as_the_new_one():
    from reelcheck.report.schema import Report

    from reelcheck.reliability.responses import ModelSetup, Setup

    assert Report is import_module("reelcheck.results.report").Report
    assert Setup is ModelSetup
    with pytest.raises(ModuleNotFoundError):
        import_module("reelcheck.report.no_such_module")


@pytest.mark.parametrize("document", [JobOrder, Plan, Bundle])
def test_a_field_that_the_release_lacks_is_not_written_at_its_default(document):
    found = dict(fields_by_path(document, document.__name__))
    for path, names in RELEASE["fields"].items():
        if path.partition(".")[0] == document.__name__:
            released = names.split()
            assert [name for name in found[path] if name in released] == released
            for name, field in found[path].items():
                left_out = field.exclude_if and field.exclude_if(field.default)
                assert name in released or left_out, f"declare {path}.{name} with added_field"


def test_an_added_field_is_written_once_it_is_set():
    class Part(SpecSchema):
        new_limit: int = added_field(3, ge=1)

    assert Part().model_dump_json() == "{}"
    assert Part(newLimit=4).model_dump_json() == '{"newLimit":4}'


def test_a_spec_that_uses_nothing_new_gives_the_releases_job_order():
    order = JobOrder(
        job="job",
        evaluation=parse_evaluation(json.loads(RELEASE["evaluation"]), "spec"),
        store="s3://store",
        permissions=Permissions(store="s3://store"),
    )
    command, _, argument = order.entrypoint().rpartition(" ")
    assert command == "python -m reelcheck_ray.job"
    assert json.loads(urlsafe_b64decode(argument)) == json.loads(RELEASE["jobOrder"])


def test_an_order_that_uses_a_newer_field_names_it():
    order = json.loads(RELEASE["jobOrder"])
    order["evaluation"]["spec"]["dataset"]["unheardOf"] = True
    with pytest.raises(NewerFormatError, match=r"dataset\.unheardOf"):
        JobOrder.from_argument(urlsafe_b64encode(json.dumps(order).encode()).decode())
