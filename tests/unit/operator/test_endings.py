"""Retries on spot nodes, stops that wait for paid calls, edits, and the summary conditions."""

import random

import pytest

from reelcheck.errors import StoreError
from reelcheck.results.summary import Summary
from reelcheck_operator.api.status import KEPT_ATTEMPTS, Status
from reelcheck_operator.evaluations.edits import after_edit, spec_digests
from reelcheck_operator.evaluations.endings import refused
from reelcheck_operator.evaluations.readiness import with_key_warning, with_readiness
from reelcheck_operator.launchers.launcher import Cause, Job
from tests.support.reconciling import RUNNING, progress, reconciled, rules

EVICTED = Job("FAILED", trouble=Cause("HeadEvicted", "Pod head was evicted."))
SCORING, STARVED = progress("Scoring"), progress("Scoring", waiting_for_scorer=True)
STOPPED = progress("Paused", reason="StopRequested")
DRAIN_SECONDS = 630


def after_losses(counts):
    """The status after heads were lost that had each made and reused that many calls."""
    status = Status()
    for attempt, (made, reused) in enumerate(counts, 1):
        assert not status.finished
        stored = progress("Scoring", made, reused, total=999)
        status = reconciled(status, EVICTED, stored, attempt=attempt)
    return status


def reasons(status):
    return [ended.reason for ended in status.ended_attempts]


def test_a_run_that_gets_further_each_time_survives_any_number_of_losses():
    status = after_losses((2, 2 * number) for number in range(30))
    assert (status.phase, status.failures, status.attempts) == ("Pending", 1, 30)
    assert reasons(status) == ["HeadEvicted"] * KEPT_ATTEMPTS
    last = status.ended_attempts[-1]
    assert (last.job, last.message) == ("job-30", "Pod head was evicted.")


@pytest.mark.parametrize(
    "counts",
    [
        pytest.param([(5, 0), (0, 5), (0, 5), (0, 5)], id="only reused"),
        pytest.param([(0, 5), (0, 6), (0, 7), (0, 8)], id="reused more, which another name made"),
        pytest.param([(5, 0)] * 4, id="made the same again"),
    ],
)
def test_a_head_that_dies_without_new_answers_reaches_the_limit(counts):
    failure = after_losses(counts).condition("Failed")
    assert (failure.reason, failure.message[:23]) == ("HeadEvicted", "Gave up at backoffLimit")


@pytest.mark.parametrize(("made", "phase"), [(0, "Failed"), (2, "Pending")])
def test_a_missed_start_deadline_is_retried_only_if_the_run_is_half_done(made, phase):
    starved = progress("Scoring", made, 0, waiting_for_scorer=True)
    status = reconciled(Status(), RUNNING, starved, paid=False)
    status = reconciled(status, RUNNING, starved, 3600, paid=False)
    assert (status.phase, reasons(status)) == (phase, ["StartDeadlineExceeded"])


def test_a_run_that_the_release_left_half_done_is_retried_after_a_missed_start_deadline():
    left = after_losses([(2, 0)]).updated(stored_calls=0)
    status = reconciled(left, Job("PENDING"), None, attempt=2)
    status = reconciled(status, Job("PENDING"), None, 3600, attempt=2)
    assert (status.phase, reasons(status)[-1]) == ("Pending", "StartDeadlineExceeded")


@pytest.mark.parametrize(
    ("stored", "obstacle", "shown"),
    [
        (None, None, "KeyNotDeclared"),
        (None, Cause("ContainerCreating", ""), "KeyNotDeclared"),
        (None, Cause("ErrImagePull", ""), "ErrImagePull"),
        (SCORING, None, "JobRunning"),
    ],
)
def test_an_undeclared_key_shows_while_pods_start_and_hides_no_other_cause(stored, obstacle, shown):
    status, at = reconciled(Status(), RUNNING, stored, obstacle=obstacle), rules().at
    status = with_readiness(with_key_warning(status, ["A_KEY"], at), at)
    assert (status.job, status.condition("Ready").reason) == ("job-1", shown)
    assert with_key_warning(status, [], at).condition("KeysDeclared") is None


@pytest.mark.parametrize(
    ("stored", "settings", "reason", "phase", "failures"),
    [
        (SCORING, {"activeDeadlineSeconds": 99}, "DeadlineExceeded", "Failed", 0),
        (SCORING, {"progressDeadlineSeconds": 99}, "ProgressDeadlineExceeded", "Pending", 1),
        (STARVED, {"startDeadlineSeconds": 99}, "StartDeadlineExceeded", "Pending", 1),
        (STARVED, {"obstacle": Cause("AutoscalerDied", "")}, "AutoscalerDied", "Pending", 1),
        (SCORING, {"suspend": True}, "SuspendedBySpec", "Suspended", 0),
        (SCORING, {"deleted": True}, "Deleted", "Suspended", 0),
        (SCORING, {"generation": 2}, "SpecChanged", "Pending", 0),
    ],
)
def test_every_stop_waits_for_paid_calls_but_not_for_ever(
    stored, settings, reason, phase, failures
):
    status = reconciled(reconciled(Status(), RUNNING, stored), RUNNING, stored, 100, **settings)
    status = reconciled(status, RUNNING, stored, 99 + DRAIN_SECONDS, **settings)
    assert (status.job, status.condition("Stopping").reason) == ("job-1", reason)
    blind = rules(100 + DRAIN_SECONDS, **{k: v for k, v in settings.items() if k != "obstacle"})
    for end in (
        reconciled(status, Job("FAILED"), STOPPED, 700, **settings),
        reconciled(status, EVICTED, stored, 700, **settings),
        reconciled(status, RUNNING, stored, 100 + DRAIN_SECONDS, **settings),
        blind.within_deadlines(blind.unreachable(status, StoreError("down"))),
    ):
        assert (end.job, end.phase, end.failures, reasons(end)) == (None, phase, failures, [reason])
        assert (end.stop_time, end.condition("Stopping")) == (None, None)
    done = progress("Complete", results=Summary(verdict="words", models={}))
    assert reconciled(status, None, done, 700, **settings).phase == "Complete"


@pytest.mark.parametrize(("stored", "paid"), [(SCORING, False), (progress("Planning"), True)])
def test_a_deadline_does_not_wait_where_no_paid_call_can_be_in_flight(stored, paid):
    status = reconciled(Status(), RUNNING, stored)
    late = reconciled(status, RUNNING, stored, 9, activeDeadlineSeconds=9, paid=paid)
    assert late.condition("Failed").reason == "DeadlineExceeded"


@pytest.mark.parametrize("undone", [{"suspend": True}, {"activeDeadlineSeconds": 5}])
def test_a_stop_whose_cause_is_undone_leads_to_a_new_job(undone):
    status = reconciled(reconciled(Status(), RUNNING, SCORING), RUNNING, SCORING, 5, **undone)
    status = reconciled(status, Job("FAILED"), STOPPED, 60)
    assert (rules(60).wants_job(status), status.failures) == (True, 0)


def test_a_head_whose_node_is_silent_is_lost_only_if_its_driver_is_too():
    cut_off = Job("RUNNING", trouble=Cause("HeadNodeLost", "Pod head lost its node."))
    status = reconciled(Status(), cut_off, SCORING, 29)
    assert (status.phase, status.message) == ("Running", "Scoring. Pod head lost its node.")
    lost = reconciled(status, cut_off, SCORING, 30)
    assert (lost.failures, reasons(lost)) == (1, ["HeadNodeLost"])


def test_a_driver_that_fails_because_its_head_is_dying_does_not_hide_the_cause():
    (ended,) = reconciled(Status(), EVICTED, progress("Failed", message="Ray died.")).ended_attempts
    assert (ended.reason, ended.message) == ("HeadEvicted", "Pod head was evicted. Then: Ray died.")


def test_a_workers_trouble_shows_while_it_lasts_and_in_the_failure_that_follows():
    short = Job("RUNNING", trouble=Cause("OOMKilled", "Pod gpu ran out of memory."))
    status = reconciled(Status(), short, SCORING)
    assert (status.phase, status.condition("PodsHealthy").reason) == ("Running", "OOMKilled")
    assert reconciled(status, RUNNING, SCORING).condition("PodsHealthy") is None
    ended = reconciled(status, None, progress("Failed", message="A scorer died."))
    assert ended.message.endswith("A scorer died. Before that: Pod gpu ran out of memory.")


def test_only_a_hopeless_wait_in_a_queue_counts_and_the_pods_then_get_their_full_time():
    queued, missing = Job("QUEUED"), Cause("QueueMissing", "No LocalQueue gpus.")
    status = reconciled(Status(), queued, None, obstacle=missing)
    assert "No LocalQueue" in reconciled(status, queued, None, 3600, obstacle=missing).message
    assert reconciled(status, queued, None, 3600, obstacle=missing).phase == "Failed"
    for reason in ("Queued", "QueueInactive"):
        assert reconciled(status, queued, None, 3600, obstacle=Cause(reason, "")).phase == "Pending"
    admitted = reconciled(status, Job("PENDING"), None, 3599)
    assert reconciled(admitted, Job("PENDING"), None, 7198).phase == "Pending"


def edited(status, generation, **spec):
    now = rules(generation=generation, **spec)
    return after_edit(status, spec_digests(now.spec), now.at)


@pytest.mark.parametrize(
    ("edit", "new_job", "revives"),
    [
        ({"ttlSecondsAfterFinished": 5}, False, False),
        ({"suspend": False}, False, False),
        ({"backoffLimit": 9}, False, True),
        ({"activeDeadlineSeconds": 999}, False, True),
        ({"startDeadlineSeconds": 999}, False, True),
        ({"progressDeadlineSeconds": 999}, False, True),
        ({"workers": {"max": 3}}, True, True),
        ({"budgetUSD": 0}, True, True),
        ({"routing": {"budgetUSD": 0}}, True, True),
        ({"cluster": {"head": {"memory": "16Gi"}}}, True, True),
        ({"trackers": {"wandb": {"project": "p"}}}, True, True),
    ],
)
def test_an_edit_restarts_a_job_only_if_the_job_needs_it(edit, new_job, revives):
    running = reconciled(edited(Status(), 1), RUNNING, SCORING)
    status = reconciled(edited(running, 2, **edit), RUNNING, SCORING, generation=2, **edit)
    assert (status.condition("Stopping") is not None) == new_job
    failed = reconciled(running, None, progress("Failed", reason="InvalidInput"))
    again = edited(failed, 2, **edit)
    assert rules(generation=2, **edit).wants_job(again) == revives
    assert (again.condition("Failed") is None, again.completion_time is None) == (revives, revives)


def test_a_harmless_edit_does_not_hide_an_earlier_one_or_revive_what_the_release_failed():
    running, more = reconciled(edited(Status(), 1), RUNNING, SCORING), {"workers": {"max": 3}}
    assert edited(edited(running, 2, **more), 3, backoffLimit=9, **more).job_generation == 1
    failed = reconciled(Status(observed_generation=1), None, None, backoffLimit=0)
    assert edited(failed, 2, **more).phase == "Failed"


@pytest.mark.parametrize("seed", range(10))
def test_whatever_happens_each_job_ends_once_and_the_summary_matches_the_phase(seed):
    rng, status, submitted = random.Random(seed), Status(), []
    jobs = [RUNNING] * 6 + [Job("PENDING"), Job("QUEUED"), EVICTED, None]
    writes = [None, SCORING, SCORING, STARVED, STOPPED, progress("Paused", reason="BudgetReached")]
    for step in range(150):
        settings = {"suspend": rng.random() < 0.1, "generation": 1 + step // 20, "backoffLimit": 9}
        now = rules(step * 400, **settings)
        status = status if status.job else now.between_jobs(status)
        if now.wants_job(status):
            submitted.append(f"job-{len(submitted) + 1}")
        if status.job or now.wants_job(status):
            seen = rng.choice(jobs), rng.choice(writes)
            status = reconciled(status, *seen, step * 400, len(submitted), **settings)
        ended = [attempt.job for attempt in status.ended_attempts]
        assert ended == [job for job in submitted if job != status.job][-KEPT_ATTEMPTS:]
        status = with_readiness(status, now.at)
        working = status.phase in ("Pending", "Running")
        assert status.condition("Ready").status == ("Unknown" if working else "False")
        assert status.condition("Reconciling").status == str(working)
        assert (status.condition("Stalled") is None) == working
        if status.finished:
            assert status.condition("Ready").reason == status.condition("Failed").reason
            break


@pytest.mark.parametrize(("seconds", "drain"), [(5, False), (3630, True)])
def test_a_spec_that_cannot_be_read_fails_once_the_job_has_stopped_or_its_time_is_up(
    seconds, drain
):
    invalid = Cause("InvalidInput", "two budgets")
    status = refused(reconciled(Status(), RUNNING, SCORING), invalid, rules().at, drain=True)
    assert (status.phase, status.job, status.stop_time) == ("Running", "job-1", rules().at.now)
    status = refused(status, invalid, rules(seconds).at, drain=drain)
    assert (status.phase, status.job, status.message) == ("Failed", None, "two budgets")
