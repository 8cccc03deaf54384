import json
import re
import subprocess
import sys
from importlib.metadata import requires, version
from unittest.mock import Mock

import pytest
import typer

from reelcheck_cli.main import RUN_EXTRA_MODULES, app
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
    assert (outcome.code, outcome.out) == (2, "")
    assert outcome.err.startswith(f"error: {tmp_path}/absent.csv")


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


def test_version_is_the_installed_one():
    outcome = reelcheck("--version")
    assert (outcome.code, outcome.out) == (0, f"reelcheck {version('reelcheck')}\n")


def test_every_option_has_a_sentence_of_help():
    for name, command in typer.main.get_command(app).commands.items():
        for text in (command.help, *(option.help for option in command.params)):
            assert text.strip().endswith("."), (name, text)
        assert reelcheck(name, "--help").code == 0


def test_only_a_module_of_the_run_extra_is_blamed_on_it(monkeypatch):
    def lacking(name):
        monkeypatch.setattr(
            "reelcheck_cli.main.app", Mock(side_effect=ModuleNotFoundError(name=name))
        )
        return reelcheck("run")

    assert "`run` extra" in lacking("torch").code
    with pytest.raises(ModuleNotFoundError):
        lacking("sklearn")


def test_the_run_extras_modules_are_all_known():
    extra = [line for line in requires("reelcheck") if re.search("extra == .run.", line)]
    packages = {re.match(r"[\w-]+", line)[0] for line in extra}
    modules = {re.sub("[._]", "-", module) for module in RUN_EXTRA_MODULES}
    assert packages ^ modules == {"pillow", "PIL", "google"}
