"""The release took faults for answers. Its runs verify as they are, and heal when run again."""

import tarfile
from collections import Counter
from pathlib import Path

import pytest

from reelcheck.pipeline.verify import verify_run
from reelcheck.store import layout
from tests.compat.released import Archived, serve_inputs
from tests.support.scripts import thing


@pytest.fixture
def folder(tmp_path, hub, vendors, monkeypatch):
    with tarfile.open(Path(__file__).with_name("v1-faults.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    serve_inputs(tmp_path, hub, monkeypatch)
    vendors.script = lambda call: f"Answer: {'ABC'[thing(call) % 3]}"
    return tmp_path


def run_and_count(project, vendors):
    vendors.calls.clear()
    report = project.run()
    verify_run(project.namespace, project.namespace.find_run(project.name))
    return report, Counter(map(thing, vendors.calls))


@pytest.mark.parametrize("name", ["gemini", "anthropic", "openai"])
@pytest.mark.slow
def test_only_stored_faults_are_bought_again_and_then_only_truncated_replies(folder, vendors, name):
    project = Archived.named(folder, name)
    released = verify_run(project.namespace, project.namespace.find_run(name))
    assert released.routing.accuracy["routed"].right == 1

    report, asked = run_and_count(project, vendors)
    assert asked == {0: 2, 1: 2, 2: 2}
    assert (report.run, report.routing.accuracy["routed"].right) == (released.run, 4)
    assert report.charged_usd == pytest.approx(released.charged_usd + vendors.bill)

    for role in project.spec["routing"].values():
        role["maxOutputTokens"] = 200
    report, asked = run_and_count(project, vendors)
    assert (asked, report.routing.accuracy["routed"].right) == ({4: 2}, 5)


@pytest.mark.slow
def test_a_released_reply_is_found_under_its_cap_when_no_newer_one_names_that_cap(folder, vendors):
    project = Archived.named(folder, "gemini")
    for role in project.spec["routing"].values():
        role["maxOutputTokens"] = 200
    assert run_and_count(project, vendors)[1] == {0: 2, 1: 2, 2: 2, 4: 2}


def test_a_served_panel_members_stored_empty_replies_are_asked_again(folder, vendors):
    project = Archived.named(folder, "panel")
    verify_run(project.namespace, project.namespace.find_run("panel"))
    assert run_and_count(project, vendors)[1] == {0: 2, 1: 2, 2: 2}
    assert len(project.result_rows(layout.RESPONSES)) == 12
