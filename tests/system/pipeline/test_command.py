"""`reelcheck run` in a process of its own."""

import json
import subprocess
import time

import psutil
import pytest

from tests.support.commands import reelcheck
from tests.support.evaluations import Project


@pytest.fixture
def project(tmp_path, tiny_models):
    return Project.create(tmp_path, {"b": tiny_models["b"]})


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
