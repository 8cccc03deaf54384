"""A store that is damaged, full or read-only ends in a clear message, and loses nothing."""

import errno
import os
import re
import shutil
from pathlib import Path

import pytest

from reelcheck.errors import IntegrityError, StoreError
from reelcheck.store import lease
from tests.support.commands import reelcheck
from tests.support.evaluations import sleeping_project
from tests.support.simulated import QUICK


@pytest.mark.slow
def test_any_truncated_object_is_made_again_or_named_with_the_way_out(tmp_path):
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
            way_out = re.fullmatch(
                rf"{cut} .*(?: delete (\S+)|`reelcheck repair trial`.*)", str(error)
            )
            if way_out[1]:
                Path(way_out[1]).unlink()
            else:
                assert reelcheck("repair", "trial", "--store", store).code == 0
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
    monkeypatch.setenv(lease.TERM_VARIABLE, "0.05")  # it could not be released
    kept = len(project.records())
    assert not list(Path(project.store.uri).rglob(".*"))
    assert (project.run().calls.made, len(project.records())) == (8 - kept, 8)
