"""A store that the release wrote is run again: the same runs, the same results, and no call.

Its manifests hold the release's key for every kind of call, so a change to any key fails here.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import reelcheck
from reelcheck.pipeline.verify import verify_run
from reelcheck.runs.plan import read_plan, read_questions
from reelcheck.store import layout
from tests.compat.released import Archived, serve_inputs
from tests.support.upgrades import change_list_prices, upgrade_pyarrow

# Each run's digest, and its manifest's.
RUNS = {
    "panel": ("0d670198030ad846", "0181fcb56544f12e"),
    "reused": ("95a59f8a81fccdf4", "3fd8b64978a3280d"),
    "routed": ("934195f615d95a5a", "7d434b3a07acdeaf"),
    "perturbed": ("0a9be185b3896659", "b2f5f15a2098a1aa"),
    "local": ("b2ce049f6ca8f536", "882c7e29b35036e6"),
}
SEALED = (layout.MANIFEST, layout.SEAL, layout.DECISION, layout.RESPONSES, layout.PLAN)


@pytest.fixture
def folder(tmp_path, hub, monkeypatch):
    with tarfile.open(Path(__file__).with_name("v1-rerun.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    serve_inputs(tmp_path, hub, monkeypatch)
    return tmp_path


@pytest.fixture(params=["unchanged", "upgraded"])
def environment(request, monkeypatch):
    """After an upgrade, list prices differ and pyarrow writes other bytes for the same rows."""
    if request.param == "upgraded":
        change_list_prices(monkeypatch)
        upgrade_pyarrow(monkeypatch)


def identity(project):
    """The store's objects that a repeated run must neither change nor add to."""
    files = Path(project.store.uri).rglob("*")
    return {
        path: path.read_bytes()
        for path in files
        if path.is_file()
        and (path.name in SEALED or {"records", "replies", "sides"} & {*path.parts})
    }


def figures(value):
    """A report's numbers by their path. Its sentences may be reworded."""
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {f"{key}/{at}": n for key, part in parts for at, n in figures(part).items()}
    return {"": value} if isinstance(value, int | float) else {}


@pytest.mark.parametrize("name", RUNS)
def test_a_released_run_is_repeated_without_a_call(folder, environment, vendors, name):
    project = Archived.named(folder, name)
    before, released = identity(project), json.loads(project.results().get(layout.REPORT_JSON))
    report = project.run()
    run = project.namespace.find_run(name)
    assert (run.digest, run.require_finished()) == RUNS[name]
    assert report.run == run.reference
    calls = released.pop("calls")
    assert (report.calls.made, report.calls.failed, vendors.calls) == (0, 0, [])
    assert report.calls.reused == calls["made"] + calls["reused"]
    assert identity(project) == before
    expected, found = figures(released | {"seconds": None}), figures(report.model_dump(mode="json"))
    assert {key: found.get(key) for key in expected} == pytest.approx(expected)
    verify_run(project.namespace, run)


@pytest.mark.parametrize("name", ["panel", "routed"])
def test_an_empty_store_gets_the_releases_plan_and_split(folder, name):
    project = Archived.named(folder, name)
    run = project.namespace.find_run(name)
    stored = read_plan(run)
    project.store_uri = str(folder / "empty")
    prepared = project.prepare()
    assert prepared.questions == read_questions(run, stored)
    # These depend on the versions of pyarrow and of the parser, on the date and on wording.
    fields = ("checksums", "parser_version", "tariffs", "quirks")
    given = {field: getattr(stored, field) for field in fields}
    assert prepared.plan.model_copy(update=given).digest == RUNS[name][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("default", "tests"),
    [("None", "test_rerun and repeated and unchanged"), ("added_field(None)", "test_interfaces")],
)
def test_all_holds_when_every_part_of_the_spec_and_the_plan_gains_a_field(tmp_path, default, tests):
    source = shutil.copytree(Path(reelcheck.__file__).parent, tmp_path / "reelcheck")
    grown = f"class SpecSchema(SpecSchema):\n    novelty: int | None = {default}\n"
    (source / "base.py").write_text((source / "base.py").read_text() + grown)
    plan = (source / "runs/plan.py").read_text()
    assert "    namespace: str\n" in plan
    field = f"    namespace: str\n    novelty: int | None = {default}\n"
    plan = plan.replace("    namespace: str\n", field).replace(
        "Document, ", "added_field, Document, ", 1
    )
    (source / "runs/plan.py").write_text(plan)
    command = [sys.executable, "-m", "pytest", str(Path(__file__).parent), "-k", tests]
    command += ["-m", "not slow"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
