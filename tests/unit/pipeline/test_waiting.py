"""`reelcheck run` and `reelcheck.run` while the vendor's stand-in holds a batch."""

import sys
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

import reelcheck as library
from reelcheck.errors import BatchPendingError, StoreError
from reelcheck.job.log import read_log
from reelcheck.pipeline import waiting
from reelcheck_cli import running
from tests.support.commands import reelcheck
from tests.support.evaluations import question
from tests.support.scripts import batch_project


@pytest.fixture
def project(tmp_path, vendors):
    vendors.batches.hold = True
    return batch_project(tmp_path)


def run(project, *options):
    return reelcheck("run", project.write(), "--store", project.store.uri, *options)


def sleep_as(monkeypatch, *steps):
    """Each sleep of the wait takes one of these steps instead."""
    left = list(steps)
    monkeypatch.setattr(waiting, "time", SimpleNamespace(sleep=lambda _: left.pop(0)()))
    return left


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.slow
def test_leaving_and_coming_back_pays_once(project, vendors, monkeypatch):
    left = run(project, "--no-wait")
    assert (left.code, left.out) == (6, "")
    assert left.err.endswith(
        "paused: Claude is still working on 1 batch with 4 calls. The batch goes on; run this "
        "again to collect it\n"
    )
    assert (project.progress.phase, project.progress.calls.failed) == ("Paused", 0)

    sleep_as(monkeypatch, interrupt)
    monkeypatch.setattr(running, "os", SimpleNamespace(_exit=sys.exit))
    stopped = run(project)
    assert stopped.code == 130
    assert "the batch goes on at the vendor; run the same command again to collect" in stopped.err

    with pytest.raises(BatchPendingError, match="1 batch with 4 calls") as raised:
        library.run(project.write(), project.store.uri, wait=False, quiet=True)
    assert raised.value.since < raised.value.look_again

    vendors.batches.end()
    assert run(project, "--no-wait").code == 0
    assert (len(vendors.batches.created), len(vendors.calls)) == (1, 4)


@pytest.mark.slow
def test_a_suite_waits_by_default_and_shows_its_results_once(project, vendors, monkeypatch):
    project.add_dataset("first", project.rows)
    assert run(project, "--no-wait").code == 6
    vendors.batches.end()
    project.add_dataset("second", [question(number, 0) for number in range(10, 13)])
    history = project.namespace.history(project.name)

    def only_the_second_waits():
        phases = {name: dataset.phase for name, dataset in project.progress.datasets.items()}
        assert phases == {"first": "Complete", "second": "Paused"}

    left = sleep_as(monkeypatch, only_the_second_waits, int, vendors.batches.end)
    outcome = run(project)
    assert (outcome.code, left) == (0, [])
    assert (outcome.out.count("Dataset first"), outcome.out.count("no results")) == (1, 0)
    assert [len(batch.requests) for batch in vendors.batches.created] == [4, 3]
    attempts = read_log(history)
    assert len(attempts) == 3  # a look is no attempt
    assert "ERROR" not in {entry.level for attempt in attempts for entry in attempt.entries}


@pytest.mark.parametrize("hours", [1, 25])
def test_the_wait_outlasts_an_outage_of_the_store_unless_the_batch_is_overdue(hours, monkeypatch):
    now, outages, shown = datetime.now(UTC), [StoreError("down")], []

    def look(*_):
        if outages:
            raise outages.pop()

    monkeypatch.setattr(waiting.look, "require_batches_ended", look)
    sleep_as(monkeypatch, int, int)
    pending = BatchPendingError("Claude works", now - timedelta(hours=hours), now)
    with pytest.raises(StoreError) if hours == 25 else nullcontext():
        waiting.wait_for_batches(None, None, pending, lambda line: nullcontext(shown.append(line)))
    assert shown[0].startswith("Claude works. Waiting since ")
    assert len(shown) == (1 if hours == 25 else 2)
