"""`reelcheck run` in a process of its own."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests.support.commands import reelcheck
from tests.support.evaluations import Project


@pytest.fixture
def project(tmp_path, tiny_models):
    return Project.create(tmp_path, {"b": tiny_models["b"]})


def test_a_run_starts_no_ray_and_its_repeat_imports_nothing_slow(project):
    def run():
        command = ["reelcheck", "run", project.write(), "--output", "out"]
        environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "CUDA_VISIBLE_DEVICES": ""}
        ended = subprocess.run(
            command, cwd=project.folder, env=environment, capture_output=True, text=True, check=True
        )
        return ended.stdout, set(re.findall(r"(?m)^import time:.*\| +(\w+)", ended.stderr))

    printed, imported = run()
    assert ("8 calls made" in printed, "torch" in imported, "ray" in imported) == (
        True,
        True,
        False,
    )
    printed, imported = run()
    assert "0 calls made, 8 reused" in printed
    assert not imported & {"ray", "torch", "transformers", "sklearn", "scipy", "matplotlib"}


def test_a_ray_that_cannot_start_is_one_line_and_a_kept_log(project):
    ended = subprocess.run(
        ["reelcheck", "run", project.write(), "--executor", "ray"],
        cwd=project.folder,
        env=os.environ | {"RAY_OVERRIDE_RESOURCES": "not JSON"},
        capture_output=True,
        text=True,
    )
    (line,) = (line for line in ended.stderr.splitlines() if not line.startswith("Starting"))
    logs = Path(re.search(r"logs are in (\S+)\.", line)[1])
    try:
        assert (ended.returncode, "--executor local" in line) == (1, True)
        assert "Traceback" in (logs / "start.log").read_text()
    finally:
        shutil.rmtree(logs)


def test_embedded_ray_stays_on_loopback_and_leaves_only_the_results(project):
    command = ["reelcheck", "run", project.write(), "--output", "out", "--executor", "ray"]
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
