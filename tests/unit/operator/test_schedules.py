from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.errors import InputError
from reelcheck.job.progress import UsedCheckpoint
from reelcheck.results.summary import Summary
from reelcheck_operator.api.conditions import Moment
from reelcheck_operator.api.schedule_spec import ScheduleStatus, Timing
from reelcheck_operator.api.status import Status
from reelcheck_operator.evaluations.headline import with_checkpoint_condition
from reelcheck_operator.kube import Owner
from reelcheck_operator.schedules import reconcile
from reelcheck_operator.schedules.reconcile import Schedule, ScheduledRun

CREATED = datetime(2026, 3, 1, 12, tzinfo=UTC)
NIGHT = datetime(2026, 3, 2, 2, tzinfo=UTC)
NIGHTS_RUN = f"n-{int(NIGHT.timestamp()) // 60}"


def decide(now, runs=(), status=None, trigger=None, created=CREATED, **timing):
    schedule = Schedule("n", created, Timing(**{"schedule": "0 2 * * *"} | timing), trigger)
    return reconcile.decide(schedule, status or ScheduleStatus(), runs, Moment(now, 1))


def run(name, phase, day=0, **status):
    return ScheduledRun(
        Owner("team", name, name), CREATED + timedelta(days=day), Status(phase=phase, **status)
    )


def starts(first, last, step, **timing):
    status, now, times = ScheduleStatus(), first, []
    while (now := now + step) < last:
        decision = decide(now, status=status, created=first, **timing)
        status = decision.status
        times += [status.last_schedule_time] if decision.create else []
    return times


@pytest.mark.parametrize("schedule", ["0 2 * * *", "30 2 * * *"])
@pytest.mark.parametrize(
    "saturday", [datetime(2026, 3, 28, tzinfo=UTC), datetime(2026, 10, 24, tzinfo=UTC)]
)
def test_daily_at_two_in_berlin_runs_once_a_day_across_both_clock_changes(schedule, saturday):
    first, last = saturday - timedelta(hours=6), saturday + timedelta(days=2, hours=12)
    times = starts(first, last, timedelta(minutes=5), schedule=schedule, time_zone="Europe/Berlin")
    local = [time.astimezone(ZoneInfo("Europe/Berlin")) for time in times]
    assert [time.day - saturday.day for time in local] == [0, 1, 2]
    assert [time.hour for time in local] == [2, 3 if saturday.month == 3 else 2, 2]


@given(
    st.sampled_from(["0 2 * * *", "30 1,2 * * *", "*/20 * * * *", "15 */2 * * sun", "@hourly"]),
    st.sampled_from(["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "UTC"]),
    st.sampled_from([(3, 8), (3, 28), (4, 4), (10, 3), (10, 24), (11, 1)]),
)
def test_an_operator_that_sleeps_until_told_runs_each_tick_once_and_on_time(schedule, zone, day):
    first = now = datetime(2026, *day, tzinfo=UTC)
    status, names = ScheduleStatus(), []
    while now < first + timedelta(hours=30):
        decision = decide(now, status=status, created=first, schedule=schedule, time_zone=zone)
        assert bool(decision.create) == (now != first)
        assert decision.status.next_schedule_time > now
        names.append(decision.create)
        status, now = decision.status, decision.status.next_schedule_time
    assert len(set(names)) == len(names)


def test_a_tick_is_caught_up_within_the_hour_that_the_clocks_repeat():
    now = datetime(2026, 10, 25, 1, 10, tzinfo=UTC)
    decision = decide(now, schedule="30 2 * * *", time_zone="Europe/Berlin")
    assert decision.status.last_schedule_time == now - timedelta(minutes=40)


def test_a_checkpoint_whose_run_failed_is_still_new():
    def night(day, phase):
        used = UsedCheckpoint(path="/step", digest=str(day), pointer="/latest")
        return run(str(day), phase, day, checkpoints={"m": used})

    runs = [night(0, "Complete"), night(1, "Failed")]
    assert (
        reconcile.observed(ScheduleStatus(), runs, Moment(NIGHT, 1)).checkpoints["m"].digest == "0"
    )


def test_500_missed_ticks_give_one_run_or_none_past_the_starting_deadline():
    now = NIGHT + timedelta(days=500, hours=1)
    decision = decide(now)
    assert decision.create
    assert decision.status.last_schedule_time == now - timedelta(hours=1)
    assert decide(now, status=decision.status).create is None

    skipped = decide(now, starting_deadline_seconds=3599)
    assert (skipped.create, skipped.status.next_schedule_time) == (None, NIGHT)
    assert skipped.status.condition("OnSchedule").reason == "MissedSchedule"


@pytest.mark.parametrize(
    ("policy", "phase", "created", "replaced"),
    [
        ("Allow", "Running", NIGHTS_RUN, []),
        ("Forbid", "Running", None, []),
        ("Forbid", "Suspended", None, []),
        ("Forbid", "Paused", NIGHTS_RUN, []),
        ("Replace", "Pending", NIGHTS_RUN, ["old"]),
        ("Replace", "Complete", NIGHTS_RUN, []),
    ],
)
def test_the_concurrency_policy(policy, phase, created, replaced):
    decision = decide(NIGHT, [run("old", phase)], concurrency_policy=policy)
    assert (decision.create, [old.name for old in decision.replace]) == (created, replaced)
    assert decision.status.last_schedule_time == (NIGHT if created else None)


@pytest.mark.parametrize(("policy", "created"), [("Forbid", None), ("Replace", NIGHTS_RUN)])
@pytest.mark.parametrize("is_waiting", [True, False])
def test_a_run_on_the_batch_tier_is_active_but_never_replaced(policy, created, is_waiting):
    waits = Status().with_condition(Moment(NIGHT, 1), "BatchPending", "True", "WaitingForBatch", "")
    old = (
        run("old", "Pending", conditions=waits.conditions) if is_waiting else run("old", "Running")
    )
    old = replace(old, may_send_batches=True)
    decision = decide(NIGHT, [old], concurrency_policy=policy)
    assert (decision.create, decision.replace) == (created, [])


@pytest.mark.parametrize("phase", ["Pending", "Suspended"])
@pytest.mark.parametrize(("policy", "count"), [("Replace", 1), ("Allow", 5)])
def test_replace_piles_up_no_runs_on_the_batch_tier_that_cannot_start(phase, policy, count):
    runs, status = [], None
    for day in range(5):
        decision = decide(NIGHT + timedelta(days=day), runs, status, concurrency_policy=policy)
        status = decision.status
        assert not decision.replace
        if decision.create:
            runs.append(replace(run(decision.create, phase, day), may_send_batches=True))
    assert len(runs) == count


@pytest.mark.parametrize("policy", ["Allow", "Forbid", "Replace"])
def test_a_run_that_a_dying_operator_created_is_adopted_however_late(policy):
    timing = {"concurrency_policy": policy, "starting_deadline_seconds": 10}
    decision = decide(NIGHT + timedelta(hours=1), [run(NIGHTS_RUN, "Running")], **timing)
    assert (decision.create, decision.replace) == (None, [])
    assert decision.status.last_schedule_time == NIGHT


def test_a_suspended_schedule_starts_only_what_is_asked_for_and_that_once():
    assert decide(NIGHT, suspend=True).create is None
    asked = decide(NIGHT, suspend=True, trigger="a")
    assert (asked.status.last_schedule_time, asked.status.next_schedule_time) == (None, None)
    assert decide(NIGHT, status=asked.status, suspend=True, trigger="a").create is None
    again = decide(NIGHT, status=asked.status, suspend=True, trigger="b")
    assert len({None, asked.create, again.create}) == 3


@pytest.mark.parametrize("timing", [{"schedule": "0 0 30 2 *"}, {"time_zone": "Mars/Olympus"}])
def test_a_schedule_that_cannot_be_kept_is_named(timing):
    with pytest.raises(InputError, match=r"0 0 30 2|Mars"):
        decide(NIGHT, **timing)


def test_history_is_trimmed_and_the_latest_results_outlive_their_run():
    phases = ["Complete", "Failed", "Complete", "Paused", "Running"]
    runs = [
        run(str(day), phase, day, results=Summary(verdict=str(day), models={}))
        for day, phase in enumerate(phases)
    ]
    timing = Timing(schedule="@daily", successful_runs_history_limit=1, failed_runs_history_limit=0)
    beyond = reconcile.beyond_history_limits(timing, runs, Moment(NIGHT, 1))
    assert [owner.name for owner in beyond] == ["0", "1"]
    status = reconcile.observed(ScheduleStatus(), runs, Moment(NIGHT, 1))
    status = reconcile.observed(status, runs[:1], Moment(NIGHT, 1))
    assert (status.last_success.results.verdict, status.last_run.evaluation) == ("2", "4")


@pytest.mark.parametrize(("days", "deleted"), [(28.9, ["plain"]), (29, ["plain", "left"])])
def test_a_failed_run_outlasts_the_history_limit_while_its_batch_can_be_collected(days, deleted):
    left = Status().with_condition(
        Moment(NIGHT, 1), "BatchPending", "False", "BatchNotCollected", ""
    )
    runs = [
        run("left", "Failed", completion_time=NIGHT, conditions=left.conditions),
        run("plain", "Failed", completion_time=NIGHT),
        run("newest", "Failed", completion_time=NIGHT),
    ]
    at = Moment(NIGHT + timedelta(days=days), 1)
    beyond = reconcile.beyond_history_limits(Timing(schedule="@daily"), runs, at)
    assert [owner.name for owner in beyond] == deleted


@pytest.mark.parametrize(("previous", "changed"), [({"m": "a"}, "False"), ({"m": "b"}, "True")])
def test_only_a_pointers_checkpoint_is_expected_to_change(previous, changed):
    checkpoints = {
        "m": UsedCheckpoint(path="/step-9", digest="a", pointer="/latest"),
        "baseline": UsedCheckpoint(path="org/m", digest="c"),
    }
    status = with_checkpoint_condition(
        Status(checkpoints=checkpoints), previous | {"baseline": "c"}, Moment(NIGHT, 1)
    )
    assert status.condition("CheckpointChanged").status == changed
