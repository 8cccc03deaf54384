"""A format plug-in that was written for the release still works, and its calls keep their keys."""

import sys
from datetime import timedelta

import pytest

from reelcheck import digests
from reelcheck.calls.call import calls_of
from reelcheck.calls.roles import roles_of
from reelcheck.datasets import types
from reelcheck.pipeline.housekeeping.garbage import find_garbage
from reelcheck.store import layout, parquet
from tests.support.evaluations import sleeping_project

PLUGIN = """
from reelcheck.datasets.format import Format
from reelcheck.datasets.types import Question
from reelcheck.video.types import Window

WINDOWS = [
    Window(0, 1), Window(0.0, 1.0), Window(0, 0.5), Window(0),
    Window(-0.0), Window(), Window(0.5, 1),
]

def read(reading):
    table = reading.table()
    for number, window in enumerate(WINDOWS):
        question = Question(f"q{number}", "v0.mp4", f"Why {number}?", ("yes", "no"), window)
        reading.add(table, f"row {number}", question, "A")
    reading.found.questions = [question for question in reading.found.questions]

FORMAT = Format("Windows", read)
"""
# The release digested these numbers as the plug-in wrote them.
WRITTEN = ["0,1", "0.0,1.0", "0,0.5", "0,null", "-0.0,null", "0.0,null", "0.5,1"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "acme_windows.py").write_text(PLUGIN)
    (record := tmp_path / "acme-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[reelcheck.formats]\nacme.w = acme_windows:FORMAT\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(types, "_QUESTIONS_IN_A_PART", 4)  # so that only some are packed
    project = sleeping_project(tmp_path, videos=1)
    project.spec["dataset"] = {"questions": str(tmp_path / "questions.json"), "format": "acme.w"}
    yield project
    sys.modules.pop("acme_windows", None)


@pytest.mark.parametrize("limit", [None, 1])
def test_a_window_is_in_a_key_as_the_plugin_wrote_it(project, limit):
    project.spec["dataset"]["limit"] = limit
    prepared = project.prepare()
    checksum = digests.of_bytes((project.folder / "v0.mp4").read_bytes())
    expected = [digests.of_bytes(f'["{checksum}",{numbers}]'.encode()) for numbers in WRITTEN]
    assert [question.clip.key for question in prepared.questions] == expected
    role = roles_of(prepared.plan)["b"]
    keys = {call.key for question in prepared.questions for call in calls_of(role, question)}
    assert {call.key for call in project.calls_to_make()} == keys
    stored = parquet.from_bytes(prepared.objects[layout.QUESTIONS], layout.QUESTIONS)
    assert stored.column_names[-3:] == ["start", "end", "end_frame"]


@pytest.mark.slow
def test_gc_keeps_the_answers_of_an_unfinished_run(project):
    project.run()
    assert (len(project.records()), project.calls_to_make()) == (2 * len(WRITTEN), [])
    run = project.namespace.find_run(project.name)
    for key in {*run.store.list()} - {layout.PLAN, *project.prepare().objects}:
        run.store.delete(key)
    garbage = find_garbage(project.namespace, timedelta(0))
    assert (garbage.records, garbage.doubts, garbage.planning) == ({}, [], [])
