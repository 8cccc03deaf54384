"""Each fault ends in a clear message, or in none, and the next run goes on from what was stored."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.evaluations import sleeping_project
from tests.support.servers.processes import eventually, require_programs
from tests.support.sleeping import scorer

# A group starts early, so that the chaos rounds do not wait for all the other tests.
pytestmark = pytest.mark.xdist_group("faults")


def test_two_rounds_of_chaos_meet_every_fault_and_change_no_result():
    require_programs("etcd", "kube-apiserver", "minio")
    ended = subprocess.run(
        [sys.executable, "-m", "benchmarks.chaos", "--rounds", "2", "--outage", "3"],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"PYTEST_XDIST_WORKER": "gw12"},  # ports of its own
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert "All 2 rounds gave the undisturbed results" in ended.stdout


@pytest.mark.parametrize("executor", ["local", "ray"])
def test_ctrl_c_says_how_to_go_on_and_keeps_what_was_stored(tmp_path, executor):
    project = sleeping_project(tmp_path, videos=20, seconds=1)
    command = ["reelcheck", "run", project.write(), "--store", project.store.uri]
    command += ["--executor", executor]
    with subprocess.Popen(
        command,
        env=os.environ | scorer.ENVIRONMENT,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        eventually(project.record_files)
        os.killpg(run.pid, signal.SIGINT)
        printed = run.communicate()[1]
    assert run.returncode == 130
    assert "Traceback" not in printed
    assert "run the same command again" in printed
    assert 0 < (kept := len(project.records())) < 40
    assert project.run().calls.made == 40 - kept
