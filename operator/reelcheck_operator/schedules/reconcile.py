"""Deciding what a ScheduledEvaluation should do, from its runs and the time. No side effects.

A tick is a time that matches the cron schedule.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from reelcheck import digests
from reelcheck.errors import InputError
from reelcheck.spec.evaluation import GROUP
from reelcheck_operator.api.conditions import Moment, Truth
from reelcheck_operator.api.schedule_spec import (
    MACROS,
    LastRun,
    LastSuccess,
    ScheduleStatus,
    Timing,
)
from reelcheck_operator.api.status import Status
from reelcheck_operator.kube import Owner

RUN_NOW = f"{GROUP}/run-now"
# By the reason of OnSchedule. For any other, the schedule is ready.
_READY: dict[str, Truth] = {
    "InvalidInput": "False",
    "RunRefused": "False",
    "RunNameTaken": "False",
    "KubernetesUnavailable": "Unknown",
}


@dataclass(frozen=True)
class Schedule:
    """A ScheduledEvaluation. `trigger` is the value of its run-now annotation."""

    name: str
    created: datetime
    timing: Timing
    trigger: str | None = None


@dataclass(frozen=True)
class ScheduledRun:
    """An Evaluation that a schedule created."""

    evaluation: Owner
    created: datetime
    status: Status
    may_send_batches: bool = False

    def is_kept_for_batch(self, now: datetime) -> bool:
        ended, seconds = self.status.completion_time, self.status.seconds_kept_for_batch
        return bool(ended and seconds and (now - ended).total_seconds() < seconds)

    @property
    def active(self) -> bool:
        """Whether the run counts for `concurrencyPolicy`.

        A paused run does not: it holds no resources, and would block every later run.
        """
        return not self.status.finished and self.status.phase != "Paused"

    def holds_next_back(self, timing: Timing) -> bool:
        """Whether the next run must wait for this active one.

        `Replace` deletes no run on the batch tier. In a full queue, these would pile up without
        limit and then each be paid for, so only one at a time may be waiting to start.
        """
        if timing.concurrency_policy == "Replace":
            is_under_way = self.status.phase == "Running" or self.status.has_sent_batches
            return self.may_send_batches and not is_under_way
        return timing.concurrency_policy == "Forbid"


@dataclass(frozen=True)
class ScheduleAction:
    """The runs to delete and the one to create, with the status to write afterwards."""

    status: ScheduleStatus
    create: str | None = None
    replace: list[Owner] = field(default_factory=list)
    requeue_at: datetime | None = None


def tick_after(timing: Timing, time: datetime) -> datetime:
    return next(tick for tick in _ticks(timing, time, reverse=False) if tick > time)


def latest_tick(timing: Timing, now: datetime) -> datetime:
    """Return the last tick at or before `now`."""
    just_after = now + timedelta(seconds=1)
    tick = next(tick for tick in _ticks(timing, just_after, reverse=True) if tick <= now)
    # In the hour that the clocks repeat, searching back skips a tick of the first pass.
    while (later := tick_after(timing, tick)) <= now:
        tick = later
    return tick


def _ticks(timing: Timing, start: datetime, *, reverse: bool) -> Iterator[datetime]:
    """Yield the ticks from `start` on, or raise `InputError` for a schedule that has none.

    When the clocks change, a skipped time comes right after the change, and a repeated one once.
    """
    expression = MACROS.get(timing.schedule.strip(), timing.schedule)
    try:
        local = start.astimezone(ZoneInfo(timing.time_zone))
        yield from (tick.astimezone(UTC) for tick in CronSim(expression, local, reverse=reverse))
    except CronSimError as error:
        raise InputError(f"schedule {timing.schedule}: {error}") from error
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InputError(f"timeZone {timing.time_zone} is not known") from error
    raise InputError(f"schedule {timing.schedule} never comes")


def observed(status: ScheduleStatus, runs: Sequence[ScheduledRun], at: Moment) -> ScheduleStatus:
    """Record the runs, given oldest first. What the status knows of deleted runs is kept."""
    status = status.updated(active=[run.evaluation.name for run in runs if run.active])
    for run in runs:
        name, found = run.evaluation.name, run.status
        if not status.last_run or run.created >= status.last_run.created:
            reason = failure.reason if (failure := found.condition("Failed")) else None
            last = LastRun(evaluation=name, created=run.created, phase=found.phase, reason=reason)
            status = status.updated(last_run=last)
            if found.checkpoints:
                status = _with_staleness(status, found, at)
        newest = not status.last_success or run.created >= status.last_success.created
        if found.phase == "Complete" and newest:
            success = LastSuccess(
                evaluation=name,
                created=run.created,
                headline=found.headline,
                results=found.results,
                datasets=found.results_by_dataset if found.datasets else {},
                checkpoints=found.checkpoints,
            )
            status = status.updated(
                last_success=success,
                last_successful_time=found.completion_time,
                checkpoints={n: used for n, used in found.checkpoints.items() if used.pointer},
            )
    return status


def _with_staleness(status: ScheduleStatus, run: Status, at: Moment) -> ScheduleStatus:
    """Copy a run's CheckpointChanged condition to its schedule."""
    if changed := run.condition("CheckpointChanged"):
        return status.with_condition(
            at, changed.type, changed.status, changed.reason, changed.message
        )
    return status.without_conditions("CheckpointChanged")


def decide(
    schedule: Schedule, status: ScheduleStatus, runs: Sequence[ScheduledRun], at: Moment
) -> ScheduleAction:
    """Return what to do now. However many ticks were missed, at most one run is started."""
    timing, since = schedule.timing, status.last_schedule_time or schedule.created
    tick, requeue_at = latest_tick(timing, at.now), tick_after(timing, at.now)
    status = status.updated(
        next_schedule_time=None if timing.suspend else tick_after(timing, since)
    )

    def no_run(truth: Truth, reason: str, message: str) -> ScheduleAction:
        explained = status.with_condition(at, "OnSchedule", truth, reason, message)
        return ScheduleAction(explained, requeue_at=requeue_at)

    due = tick > since and not timing.suspend
    late = (at.now - tick).total_seconds() > (timing.starting_deadline_seconds or math.inf)
    of_tick = f"{schedule.name}-{int(tick.timestamp()) // 60}"
    names = {run.evaluation.name for run in runs}
    if due and (not late or of_tick in names):
        name = of_tick
        started = status.updated(last_schedule_time=tick, next_schedule_time=requeue_at)
    elif schedule.trigger and schedule.trigger != status.last_trigger:
        name = f"{schedule.name}-m{digests.of_values(schedule.trigger, status.last_trigger)[:8]}"
        started = status.updated(last_trigger=schedule.trigger)
    elif timing.suspend:
        return no_run("Unknown", "Suspended", "spec.suspend is set")
    elif due:
        message = f"The run of {tick:%F %R} UTC was skipped: startingDeadlineSeconds had passed"
        return no_run("False", "MissedSchedule", message)
    else:
        last = f"The latest run is {status.last_run.evaluation}" if status.last_run else ""
        return no_run("True", "Scheduled", last or "No run has been due yet")

    # An operator may have created this run and died before it wrote the status.
    if name in names:
        return ScheduleAction(started, requeue_at=at.now)
    active = [run for run in runs if run.active]
    if ahead := [run for run in active if run.holds_next_back(timing)]:
        return no_run(
            "False", "RunStillActive", f"The next run waits for {ahead[0].evaluation.name}"
        )
    # No other run could collect a run's batches, and its status tells of one only after it is sent.
    unbatched = [run.evaluation for run in active if not run.may_send_batches]
    replaced = unbatched if timing.concurrency_policy == "Replace" else []
    return ScheduleAction(started, name, replaced, at.now)


def with_readiness(status: ScheduleStatus, at: Moment) -> ScheduleStatus:
    """A schedule is ready if it can start runs. As for a CronJob, how they end does not count."""
    state = status.condition("OnSchedule")
    if state is None:
        return status.with_summary(at, "Unknown", "Starting", "The first run is being created")
    return status.with_summary(at, _READY.get(state.reason, "True"), state.reason, state.message)


def beyond_history_limits(timing: Timing, runs: Sequence[ScheduledRun], at: Moment) -> list[Owner]:
    """Return the runs to delete, of those given oldest first."""
    limits = {
        "Complete": timing.successful_runs_history_limit,
        "Failed": timing.failed_runs_history_limit,
        # A paused run waits for a higher budget, and no other run can use its replies.
        "Paused": max(1, timing.failed_runs_history_limit),
    }
    return [
        run.evaluation
        for phase, limit in limits.items()
        for run in [run for run in reversed(runs) if run.status.phase == phase][limit:]
        if not run.is_kept_for_batch(at.now)
    ]
