"""`reelcheck.load` and `reelcheck.compare`, and what they return."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reelcheck
from reelcheck.check import check_saved
from reelcheck.errors import InputError, ReelcheckError
from tests.support.commands import reelcheck as command
from tests.support.evaluations import question
from tests.support.scripts import served_project, thing

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=alert(1)> $a$"
IN_A_NEW_PROCESS = """
import os, sys
before = dict(os.environ)
import reelcheck
reelcheck.compare(sys.argv[1], reelcheck.load(sys.argv[1]))
assert dict(os.environ) == before
"""


@pytest.fixture
def project(tmp_path, vendors, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REELCHECK_STORE", str(tmp_path / "store"))
    project = served_project(tmp_path)
    project.panel["models"][0]["answer"] = "generate"
    project.spec["report"] = {"thumbnails": 0}
    return project


def run(project, name, output):
    project.name = name
    return command("run", project.write(), "--output", output)


def test_runs_folders_and_results_load_and_compare_as_the_commands_do(project, vendors):
    run(project, "old", "old-folder")
    vendors.script = lambda call: f"Answer: {'ABC'[thing(call) % 3]}"
    run(project, "new", "new-folder")
    old, copied = reelcheck.load("old"), reelcheck.load(Path("old-folder"))
    assert old.accuracy == json.loads(Path("old-folder/report.json").read_text())["accuracy"]
    assert old.answers["correct"].to_pylist() == [True, False, False, True]
    assert (old.metrics()["ours/accuracy"], old.metrics()["ours/labelled"]) == (0.5, 4)
    assert old.metrics() == copied.metrics() == reelcheck.load(old.run).metrics()
    assert "ours   50.0%" in repr(old)

    run(project, "old", "old-folder")  # which rewrites the report behind both
    expected = json.loads(command("compare", "old", "new", "--json").out)
    for before, after in ((old, "new"), (copied, Path("new-folder"))):
        assert reelcheck.compare(before, after).model_dump(mode="json") == expected
    assert "+50.00" in str(reelcheck.compare(old, "new"))
    assert reelcheck.compare("new", "old", not_worse_than=1).passed is False

    run(project, "new", "old-folder")
    with pytest.raises(InputError, match="another result since"):
        reelcheck.compare(copied, "new")
    for absent in ("older", Path("old"), "no/folder", "", None):
        with pytest.raises(InputError):
            reelcheck.load(absent)
    with pytest.raises(InputError, match="metric"):
        reelcheck.compare(old, old, metric="f1")


def test_suites_are_compared_by_dataset_and_none_is_left_out_in_silence(project):
    project.add_dataset("first", project.rows)
    project.add_dataset("second", [question(9, 0)])
    run(project, "whole", "whole-folder")
    found = reelcheck.compare("whole", "whole-folder")
    assert (list(found.datasets), found.passed) == (["first", "second"], None)
    assert "<td>second</td><td>ours</td>" in found._repr_html_()

    project.spec["datasets"][1]["questions"] = "absent.json"
    assert run(project, "part", "part-folder").code == 2
    for part in map(reelcheck.load, ("part", "part-folder")):
        assert (list(part.datasets), list(part.problems)) == (["first"], ["second"])
        assert "second has no results" in repr(part)
    with pytest.raises(InputError, match="not both suites have results for second"):
        reelcheck.compare("whole", part)
    with pytest.raises(ReelcheckError, match="only with a suite"):
        reelcheck.compare("whole", "whole:first")
    assert reelcheck.compare("whole:first", part.datasets["first"]).models["ours"].points == 0


def test_names_stay_text_and_imports_leave_no_variable(tmp_path):
    keys = [{"question_id": f"q{number}", "group_id": f"v{number}"} for number in range(4)]
    scores = {"model": MARKUP, "view": "base", "p_A": 0.7, "p_B": 0.3}
    paths = [str(tmp_path / name) for name in ("responses.json", "labels.json", "out")]
    Path(paths[0]).write_text(json.dumps([key | scores for key in keys]))
    Path(paths[1]).write_text(json.dumps([key | {"answer": "A"} for key in keys]))
    check_saved(*paths)
    result = reelcheck.load(paths[2])
    for shown in (result, reelcheck.compare(result, result)):
        assert "<td>&lt;img src=x onerror=alert(1)&gt; $a$</td>" in shown._repr_html_()
        assert "<img" not in shown._repr_html_()
        assert MARKUP in repr(shown)
    subprocess.run([sys.executable, "-c", IN_A_NEW_PROCESS, paths[2]], check=True, env={})


def test_tables_that_are_read_late_never_come_from_another_result(tmp_path, monkeypatch):
    def check(confidence):
        keys = [{"question_id": f"q{number}", "group_id": f"v{number}"} for number in range(4)]
        base = {"model": "m", "view": "base", "p_A": 0.7, "p_B": 0.3}
        other = base | {"view": "other", "p_A": confidence, "p_B": 1 - confidence}
        Path("responses.json").write_text(json.dumps([k | v for k in keys for v in (base, other)]))
        Path("labels.json").write_text(json.dumps([key | {"answer": "A"} for key in keys]))
        check_saved("responses.json", "labels.json", "out")
        return reelcheck.load(Path("out"))

    monkeypatch.chdir(tmp_path)
    replaced, repeated, kept = check(0.9), check(0.7), check(0.7)
    monkeypatch.chdir(tmp_path.parent)
    assert replaced.answers == kept.answers
    assert repeated.suspect_labels["gold_support"].to_pylist() == [0.7] * 4
    for table in ("suspect_labels", "probes"):
        with pytest.raises(InputError, match="another result since"):
            getattr(replaced, table)

    shutil.rmtree(tmp_path / "out")
    assert len(repeated.suspect_labels) == 4
    with pytest.raises(ReelcheckError, match=r"out/report\.json"):
        _ = kept.probes
