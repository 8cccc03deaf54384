"""When a spec is the run that is already stored, and when it is another."""

import json
import subprocess
import sys
from dataclasses import replace

import pyarrow as pa
import pytest

from reelcheck.errors import NewerFormatError
from reelcheck.pipeline.verify import verify_run
from reelcheck.planning.prepare import commit
from reelcheck.runs.plan import read_plan, read_questions
from reelcheck.store import layout, parquet
from reelcheck.store.manifest import Entry, Manifest, rows_of
from tests.support.scripts import GEMINI, routing_project
from tests.support.upgrades import change_list_prices, upgrade_pyarrow


@pytest.fixture
def project(tmp_path):
    return routing_project(tmp_path)


def start(project):
    return commit(project.prepare(), project.namespace.history("trial"))


def start_with_edited_plan(project, edit):
    prepared = project.prepare()
    edit(plan := json.loads(prepared.plan_file))
    edited = replace(prepared, plan_file=json.dumps(plan).encode())
    return commit(edited, project.namespace.history("trial"))


def test_a_new_list_price_is_for_new_calls_and_leaves_the_plan_alone(project, monkeypatch):
    run = start(project)
    change_list_prices(monkeypatch)
    prepared = project.prepare()
    assert (prepared.digest, prepared.plan) == (run.digest, read_plan(run))
    assert prepared.plan.tariffs["routing/primary"].usual.input != 70
    assert prepared.tariffs["routing/primary"].usual.input == 70
    assert "list price" in prepared.warnings[0]


def test_a_resumed_run_is_charged_todays_price_and_still_verifies(project, vendors, monkeypatch):
    run = start(project)
    change_list_prices(monkeypatch)
    report = project.run()
    assert report.run == run.reference
    assert report.routing.cost_usd == pytest.approx(vendors.bill)  # which is at the old prices
    assert report.charged_usd > 7 * vendors.bill > 0
    verify_run(project.namespace, run)


def test_a_price_in_the_spec_is_part_of_the_run(project):
    run = start(project)
    project.spec["routing"]["primary"] = GEMINI | {"price": {"input": 1, "output": 1}}
    assert start(project) != run


def test_a_plan_stored_before_a_field_existed_is_the_same_run(project):
    run = start_with_edited_plan(project, lambda plan: plan["dataset"].pop("limit"))
    assert start(project) == run
    assert read_plan(run).dataset.limit is None


def test_a_reworded_quirk_is_the_same_run(project):
    project.rows[0]["options"] = ["cat", "dog", "dog"]
    run = start_with_edited_plan(project, lambda plan: plan["quirks"][0].update(rule="Other."))
    assert start(project) == run


@pytest.mark.parametrize("part", [lambda plan: plan, lambda plan: plan["dataset"]])
def test_a_plan_with_an_unknown_field_is_newer_and_is_another_run(project, part):
    run = start_with_edited_plan(project, lambda plan: part(plan).update(novelty=1))
    with pytest.raises(NewerFormatError, match="novelty"):
        read_plan(run)
    run.set_finished("0" * 16)
    assert start(project) != run


@pytest.mark.parametrize("edit", [{"answer": "B"}, {"question": "Why?"}, {"category": "new"}])
def test_after_an_upgrade_each_table_finds_its_own_run(project, monkeypatch, edit):
    first, rows = start(project), project.rows
    upgrade_pyarrow(monkeypatch)
    project.rows = [rows[0] | edit, *rows[1:]]
    assert start(project) != first
    project.rows = rows
    assert start(project) == first == project.namespace.find_run("trial")
    assert read_questions(first, read_plan(first)) == project.prepare().questions


@pytest.mark.parametrize("key", [layout.QUESTIONS, layout.TEST_LABELS])
def test_a_matched_runs_damaged_table_is_repaired(project, monkeypatch, key):
    run = start(project)
    sound = run.store.get(key)
    run.store.put(key, b"damaged")
    change_list_prices(monkeypatch)
    assert (start(project), run.store.get(key)) == (run, sound)


def test_a_damaged_plan_is_repaired(project):
    run = start(project)
    run.store.put(layout.PLAN, b"damaged")
    assert read_plan(start(project)).digest == run.digest


def test_a_damaged_table_that_this_pyarrow_cannot_write_again_gives_a_sound_new_run(
    project, monkeypatch
):
    run = start(project)
    run.store.put(layout.QUESTIONS, b"damaged")
    upgrade_pyarrow(monkeypatch)
    assert (new := start(project)) != run
    assert len(read_questions(new, read_plan(new))) == 4


def seal_manifest(run, entries):
    return Manifest.of([rows_of(entries)]).seal(run)


def test_a_manifest_keeps_its_folder_until_its_rows_change(project, monkeypatch):
    run, entry = start(project), Entry("q", "m", "base", "key", None, "failed")
    digest = seal_manifest(run, [entry])
    run.results(digest).put(layout.MANIFEST, b"damaged")
    assert seal_manifest(run, [entry]) == digest
    upgrade_pyarrow(monkeypatch)
    assert seal_manifest(run, [replace(entry, object="name", failure=None)]) != digest
    assert seal_manifest(run, [entry]) == digest
    assert list(Manifest.read(run, digest).entries()) == [entry]


def test_an_added_column_changes_the_rows_only_once_it_is_filled():
    stored, empty, filled = (
        parquet.to_bytes(pa.table({"a": [1, 2]} | added))
        for added in ({}, {"b": [None, None]}, {"b": [None, "x"]})
    )
    assert parquet.same_rows(stored, empty, "table")
    assert not parquet.same_rows(stored, filled, "table")


@pytest.mark.slow
def test_planning_a_plain_spec_imports_nothing_slow(project, fake_models):
    project.panel["models"] = [{"name": "b", "model": str(fake_models["b"])}]
    program = """
import pathlib, sys
from reelcheck.planning.prepare import prepare
from reelcheck.spec.loading import load_evaluation
from reelcheck.store import backends, layout
namespace = layout.Namespace(backends.open_store(sys.argv[2]), "default")
prepare(load_evaluation(pathlib.Path(sys.argv[1])), namespace, on_gpu=False)
print(sorted({"sklearn", "scipy", "matplotlib", "torch", "ray"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", program, project.write(), project.store.uri]
    assert subprocess.check_output(command, text=True) == "[]\n"
