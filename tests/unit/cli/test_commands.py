import json
import subprocess
import sys
import time

import psutil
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


def test_embedded_ray_stays_on_loopback_and_leaves_only_the_results(project):
    command = ["reelcheck", "run", project.write(), "--output", "out"]
    driver = psutil.Popen(command, cwd=project.folder, stdout=subprocess.PIPE, text=True)
    addresses, children = set(), set()
    while driver.poll() is None:
        try:
            children.update(driver.children(recursive=True))
            for process in filter(psutil.Process.is_running, [driver, *children]):
                for link in process.net_connections():
                    addresses.update(end.ip for end in (link.laddr, link.raddr) if end)
        except psutil.Error:
            continue
        time.sleep(0.2)
    printed = driver.communicate()[0]

    assert driver.returncode == 0
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert psutil.wait_procs(children, timeout=60)[1] == []
    assert "8 calls made" in printed
    assert f"Report: {project.folder}/out/report.html" in printed
    report = json.loads((project.folder / "out" / "report.json").read_text())
    assert (report["formatVersion"], report["calls"]) == (1, {"made": 8, "reused": 0, "failed": 0})
    assert reelcheck("verify", "trial", "--store", project.folder / ".reelcheck").code == 0


def test_help_imports_nothing_heavy():
    heavy = {"torch", "ray", "sklearn", "pyarrow", "numpy"}
    script = f"import sys, reelcheck_cli.main; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
