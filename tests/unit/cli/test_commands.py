import json
import subprocess
import sys

import pytest

from tests.support.commands import reelcheck
from tests.support.evaluations import Project


@pytest.fixture
def project(tmp_path, fake_models):
    return Project.create(tmp_path, {"b": fake_models["b"]})


def test_questions_prints_what_was_read(tmp_path):
    (tmp_path / "q.csv").write_text(
        "question_id;video;question;A;B;answer\n007;v.mp4;Hm?;yes;no;no"
    )
    row = json.loads(reelcheck("questions", tmp_path / "q.csv", "--format", "table").out)
    assert {key: value for key, value in row.items() if value is not None} == {
        "question_id": "007",
        "video": "v.mp4",
        "question": "Hm?",
        "options": ["yes", "no"],
        "answer": "B",
    }


@pytest.mark.parametrize("command", ["run", "plan", "questions"])
def test_a_missing_file_is_bad_input(tmp_path, command):
    outcome = reelcheck(command, tmp_path / "absent.csv")
    assert (outcome.code, outcome.err) == (2, f"error: {tmp_path}/absent.csv: not found\n")


def test_plan_counts_the_calls_and_starts_no_run(project):
    def plan():
        return reelcheck("plan", project.write(), "--store", project.store.uri).out

    assert "8 calls to make" in plan()
    assert project.namespace.history("trial").store.list() == []
    project.run()
    assert "0 calls to make" in plan()


def test_help_imports_nothing_heavy():
    heavy = {"torch", "ray", "sklearn", "pyarrow", "numpy"}
    script = f"import sys, reelcheck_cli.main; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
