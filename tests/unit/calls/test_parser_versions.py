"""Old runs verify with their own parser, and are read again when that is free."""

import hashlib
import random

import pytest

from reelcheck.calls import parser_v1
from reelcheck.errors import InputError
from reelcheck.pipeline.verify import verify_run
from reelcheck.store import layout
from tests.support.scripts import calls_by_vendor, routing_project
from tests.support.upgrades import change_list_prices, upgrade_pyarrow
from tests.unit.calls.parser_cases import KITCHEN

UNREAD_BY_VERSION_1 = "The answer is A"
MISREAD_BY_VERSION_1 = "Answer: B\nA would be better."


@pytest.fixture
def project(tmp_path, vendors):
    vendors.script = lambda call: UNREAD_BY_VERSION_1 if call.vendor == "gemini" else "Answer: B"
    return routing_project(tmp_path, questions=2)


def as_the_release(project, step):
    """Version 1 is the plan's default, so this stores the plan that release 0.1 would."""
    project.spec["routing"]["parserVersion"] = 1
    assert b"parserVersion" not in project.prepare().plan_file
    result = step()
    del project.spec["routing"]["parserVersion"]
    return result


def parser_warnings(report):
    return " ".join(warning for warning in report.warnings if "parserVersion" in warning)


def verify(project, *reports):
    for report in reports:
        verify_run(project.namespace, project.namespace.find_run(report.run))


def test_a_new_run_reads_with_the_newest_parser(project, vendors):
    report = project.run()
    assert calls_by_vendor(vendors) == {"gemini": 6}
    assert not parser_warnings(report)
    verify(project, report)


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.slow
def test_an_old_run_is_corrected_for_free_and_still_verifies(project, monkeypatch, upgraded):
    old = as_the_release(project, project.run)
    if upgraded:
        change_list_prices(monkeypatch)
        upgrade_pyarrow(monkeypatch)
    new = project.run()
    assert (old.routing.disagreements, new.routing.disagreements, new.calls.made) == (2, 0, 0)
    assert "reads 6 of the stored replies differently" in parser_warnings(new)
    assert old.run in parser_warnings(new)
    verify(project, old, new)
    assert project.run().run == new.run != old.run
    assert as_the_release(project, project.run).run == old.run


@pytest.mark.slow
def test_a_correction_that_may_cost_calls_waits_to_be_asked_for(project, vendors):
    vendors.script = lambda call: MISREAD_BY_VERSION_1 if call.vendor == "gemini" else "Answer: B"
    old = as_the_release(project, project.run)
    again = project.run()
    assert (again.run, again.calls.made) == (old.run, 0)
    assert "set routing.parserVersion: 2" in parser_warnings(again)
    project.spec["routing"]["parserVersion"] = 2
    verify(project, old, project.run())
    assert calls_by_vendor(vendors) == {"gemini": 6, "anthropic": 2}


@pytest.mark.parametrize("damaged", [False, True])
def test_an_old_run_keeps_its_name_where_the_versions_agree(project, vendors, damaged):
    vendors.script = lambda _: "Answer: A"
    old = as_the_release(project, project.run)
    if damaged:
        project.namespace.find_run(old.run).store.put(layout.PLAN, b"damaged")
    again = project.run()
    assert (again.run, again.calls.made, parser_warnings(again)) == (old.run, 0, "")


def test_an_unknown_version_is_refused(project):
    project.spec["routing"]["parserVersion"] = 3
    with pytest.raises(InputError, match="parserVersion"):
        project.prepare()


def test_version_1_reads_as_the_release_did():
    """The digest was taken with the release's parser, on the same seeded replies."""
    pieces = [*"ABCDab\n.,:?()", " or ", " not ", " is ", "If ", "Wait", "Answer: ", "**", *KITCHEN]
    pieces += [
        "The answer is ",
        "\nAnswer: B",
        "correct",
        " because ",
        "\\boxed{",
        "</think>",
        ". ",
    ]
    draw = random.Random(0)
    replies = ("".join(draw.choices(pieces, k=1 + number % 7)) for number in range(3000))
    readings = "".join(parser_v1.parse_answer(reply, KITCHEN) or "-" for reply in replies)
    assert hashlib.sha256(readings.encode()).hexdigest()[:16] == "7ca76734b100b30a"
