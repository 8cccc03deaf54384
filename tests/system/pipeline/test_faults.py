"""Each fault ends in a clear message, or in none, and the next run goes on from what was stored."""

import errno
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from reelcheck.errors import IntegrityError, StoreError
from tests.support.evaluations import sleeping_project
from tests.support.servers.processes import eventually, require_programs
from tests.support.simulated import QUICK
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


def test_any_truncated_object_is_made_again_or_named_with_what_to_delete(tmp_path):
    project = sleeping_project(tmp_path, videos=2)
    project.spec |= {"targetCheck": QUICK, "report": {"thumbnails": 0}}
    expected, store = project.run().reliability, Path(project.store.uri)
    whole = shutil.copytree(store, tmp_path / "whole")
    for path in (path for path in whole.rglob("*.*") if path.parent.name != "tables"):
        shutil.rmtree(store)
        shutil.copytree(whole, store)
        os.truncate(cut := store / path.relative_to(whole), path.stat().st_size // 2)
        try:
            report = project.run()
        except IntegrityError as error:
            Path(re.fullmatch(rf"{cut} .* delete (\S+)", str(error))[1]).unlink()
            report = project.run()
        assert report.reliability == expected
        assert report.calls.made == (2 if "records" in path.parts else 0)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("writes", [0, 10, 20])
def test_a_store_that_fills_up_or_turns_read_only_is_named(tmp_path, monkeypatch, code, writes):
    project, allowed = sleeping_project(tmp_path, videos=4), iter(range(writes))

    def fsync(_):
        if next(allowed, None) is None:
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(StoreError, match=f"cannot write {project.store.uri}/.*{os.strerror(code)}"):
        project.run()
    monkeypatch.undo()
    kept = len(project.records())
    assert not list(Path(project.store.uri).rglob(".*"))
    assert (project.run().calls.made, len(project.records())) == (8 - kept, 8)


def test_ctrl_c_says_how_to_go_on_and_keeps_what_was_stored(tmp_path):
    project = sleeping_project(tmp_path, videos=20, seconds=1)
    command = ["reelcheck", "run", project.write(), "--store", project.store.uri]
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
