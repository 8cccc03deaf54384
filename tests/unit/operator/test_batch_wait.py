"""A run that only waits for a vendor's batch has no job, and is looked at ever less often."""

from datetime import timedelta
from unittest.mock import Mock

import pytest

from reelcheck.errors import NewerFormatError, StoreError
from reelcheck.job.progress import BatchWait, DatasetProgress
from reelcheck.results.summary import Summary
from reelcheck.store.backends import FolderStore, open_store
from reelcheck.store.layout import Namespace
from reelcheck.store.message_batches import INTENT, BatchRecords, Settlement, key_of
from reelcheck_operator.api.status import Status
from reelcheck_operator.evaluations.batch_wait import seconds_to_next_look, with_batches_left
from reelcheck_operator.evaluations.edits import after_edit, spec_digests
from reelcheck_operator.evaluations.readiness import with_readiness
from reelcheck_operator.launchers.launcher import Cause, Job
from tests.support.reconciling import NOON, progress, reconciled, rules

HOUR = 3600
EXITED = Job("SUCCEEDED", generation=1)
EVICTED = Job("FAILED", trouble=Cause("HeadEvicted", "Pod head was evicted."))
ENDED = progress("Paused", 0, 0, 0, reason="BatchEnded", message="Ended")


def pending(look_again=60, **fields):
    wait = BatchWait(since=NOON, look_again=NOON + timedelta(seconds=look_again))
    said = {"reason": "WaitingForBatch", "message": "Claude has 8 calls", "batch_wait": wait}
    return progress("Paused", 0, 0, **said, **fields)


def waiting(**spec):
    first = rules(**spec)
    status = after_edit(Status(), spec_digests(first.spec), first.at)
    return reconciled(status, EXITED, pending(), **spec)


def edited(status, seconds, generation, **spec):
    later = rules(seconds, generation, **spec)
    return later.between_jobs(after_edit(status, spec_digests(later.spec), later.at)), later


def test_the_status_says_what_it_waits_for_and_until_when_and_is_not_stalled():
    status = with_readiness(waiting(backoffLimit=0), rules().at)
    assert (status.phase, status.job, status.failures) == ("Pending", None, 0)
    assert status.message == (
        "Waiting with no pod, and looking again at 2026-01-01 12:05:00 UTC. Claude has 8 calls"
    )
    assert {c.type: (c.status, c.reason) for c in status.conditions} == {
        "BatchPending": ("True", "WaitingForBatch"),
        "Ready": ("Unknown", "WaitingForBatch"),
        "Reconciling": ("True", "WaitingForBatch"),
    }
    stored = Status.model_validate_json(status.model_dump_json())
    assert seconds_to_next_look(stored, rules(100).at) == 200
    assert [rules(seconds).wants_job(stored) for seconds in (299, 300)] == [False, True]


def test_a_day_takes_few_looks_and_none_is_a_failure():
    status, times = waiting(backoffLimit=0), [0]
    while times[-1] < 24 * HOUR:
        times.append((status.retry_time - NOON).total_seconds())
        look = pending(total=0)
        status = reconciled(status, EXITED, look, times[-1], len(times), backoffLimit=0)
        assert (status.phase, status.failures, status.progress.total) == ("Pending", 0, 8)
    assert times[:5] == [0, 300, 600, 900, 1350]
    assert (len(times) - 1, times[-1] - times[-2]) == (17, 3 * HOUR)


def test_the_driver_may_ask_for_a_longer_wait():
    assert reconciled(Status(), EXITED, pending(900)).retry_time == NOON + timedelta(seconds=900)


def test_once_the_batch_has_ended_an_ordinary_job_is_due_at_once():
    status = reconciled(waiting(), EXITED, ENDED, 400, attempt=2)
    assert (status.waits_for_batch, status.failures) == (False, 0)
    assert rules(400).wants_job(status)
    assert reconciled(status, EVICTED, None, 500, attempt=3).failures == 1


@pytest.mark.parametrize(
    ("job", "stored"),
    [(EVICTED, None), (EXITED, progress("Failed", 0, 0, 0, reason="ProviderUnavailable"))],
)
def test_a_failed_look_counts_only_when_the_batch_is_overdue(job, stored):
    status = reconciled(waiting(), job, stored, 2 * HOUR, attempt=2)
    assert (status.failures, status.retry_time) == (0, NOON + timedelta(hours=3))
    assert "The last look at the vendor's batches failed" in status.message
    status = reconciled(status, job, stored, 25 * HOUR, attempt=3, backoffLimit=0)
    assert (status.phase, status.waits_for_batch) == ("Failed", False)


def test_no_deadline_gives_up_on_a_batch_that_is_paid_for():
    limits = {"activeDeadlineSeconds": 2 * HOUR, "startDeadlineSeconds": 60}
    status = reconciled(Status(), Job("RUNNING"), progress("Scoring", 0, 0), **limits)
    status = reconciled(status, EXITED, pending(), **limits)
    assert rules(9 * HOUR, **limits).within_deadlines(status) == status
    for before, failures in ((status, 0), (reconciled(status, EXITED, ENDED, attempt=2), 1)):
        unplaced = reconciled(before, Job("PENDING"), None, 9 * HOUR, attempt=3, **limits)
        unplaced = reconciled(unplaced, Job("PENDING"), None, 9 * HOUR + 60, attempt=3, **limits)
        assert (unplaced.phase, unplaced.job, unplaced.failures) == ("Pending", None, failures)


def test_a_slow_look_uses_none_of_the_active_deadline():
    limits = {"activeDeadlineSeconds": 60, "startDeadlineSeconds": HOUR}
    status = reconciled(waiting(**limits), Job("PENDING"), None, 300, attempt=2, **limits)
    status = reconciled(status, Job("PENDING"), None, 900, attempt=2, **limits)
    assert (status.phase, status.job) == ("Pending", "job-2")
    status = reconciled(status, EXITED, ENDED, 1000, attempt=2, **limits)
    for seconds, phase in ((1000, "Pending"), (1059, "Pending"), (1060, "Failed")):
        status = reconciled(status, Job("PENDING"), None, seconds, attempt=3, **limits)
        assert status.phase == phase


def test_a_failed_run_says_whether_it_has_left_a_batch_until_it_starts_again(tmp_path, monkeypatch):
    history, at = Namespace(open_store(str(tmp_path)), "team").history("trial"), rules().at
    status = after_edit(Status(), spec_digests(rules(backoffLimit=0).spec), at)
    failed = reconciled(status, EVICTED, None, backoffLimit=0)  # before it could report a batch
    history.message_batches.put(key_of("a" * 32, INTENT), b"")
    assert with_batches_left(waiting(), history, at) == waiting()
    left = with_readiness(with_batches_left(failed, history, at), at)
    assert "billed but not collected" in left.condition("BatchPending").message
    assert (left.seconds_kept_for_batch, left.condition("Ready").reason) == (
        29 * 24 * HOUR,
        "HeadEvicted",
    )
    again, later = edited(left, 10, 2, backoffLimit=1)
    assert (later.wants_job(again), again.condition("BatchPending")) == (True, None)

    BatchRecords(history).settle("a" * 32, Settlement(settled_at=NOON, misses={}))
    assert with_batches_left(failed, history, at) == failed

    for error in (StoreError("down"), NewerFormatError("upgrade")):
        monkeypatch.setattr(FolderStore, "list", Mock(side_effect=error))
        assert with_batches_left(failed, history, at).seconds_kept_for_batch == 29 * 24 * HOUR


@pytest.mark.parametrize("phase", ["Scoring", "Planning"])  # sending, and collecting
def test_each_batch_counts_as_progress_although_no_call_finishes(phase):
    def after(status, hours, last_batch):
        said = progress(phase, 0, 0, last_batch_at=NOON + timedelta(hours=last_batch))
        return reconciled(status, Job("RUNNING"), said, hours * HOUR)

    status = reconciled(Status(), Job("RUNNING"), progress(phase, 0, 0))
    assert not status.has_sent_batches
    for hours in (1, 2, 3, 4):
        status = after(status, hours, hours - 0.1)
        assert (status.job, status.condition("Stopping")) == ("job-1", None)
    assert (status.has_sent_batches, status.waits_for_batch) == (True, False)
    stalled = after(status, 6, 3.9)
    assert (stalled.condition("Stopping") or stalled.ended_attempts[0]).reason == (
        "ProgressDeadlineExceeded"
    )


def test_suspending_stops_the_looks_and_resuming_looks_at_once():
    status, later = edited(waiting(), 10, 2, suspend=True)
    assert (status.phase, later.wants_job(status)) == ("Suspended", False)
    status, later = edited(status, 20, 3)
    assert (later.wants_job(status), status.waits_for_batch) == (True, True)


@pytest.mark.parametrize(
    ("change", "starts"), [({"routing": {"budgetUSD": 9}}, True), ({"backoffLimit": 9}, False)]
)
def test_only_an_edit_that_concerns_the_job_starts_one(change, starts):
    status, later = edited(waiting(), 10, 2, **change)
    assert (later.wants_job(status), status.waits_for_batch) == (starts, not starts)


def test_a_suite_has_no_verdict_while_a_dataset_waits():
    results = Summary(verdict="words", passed=True, models={})
    datasets = {
        "a": DatasetProgress(phase="Complete", results=results),
        "b": DatasetProgress(phase="Paused", reason="WaitingForBatch"),
    }
    status = reconciled(Status(), EXITED, pending(datasets=datasets))
    assert status.results_by_dataset == {"a": results}
    assert [condition.type for condition in status.conditions] == ["BatchPending"]
