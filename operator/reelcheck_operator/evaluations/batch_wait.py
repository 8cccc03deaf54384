"""Waiting for a vendor's batches with no job.

A driver that has nothing else to do ends its job. The Evaluation is then Pending, with the
condition BatchPending and a `retryTime`, and those two are all the state there is. While the
condition is True, each job is only a head pod that asks the vendor. Once that says that the batches
have ended, the condition is False and an ordinary job collects them.
"""

from datetime import UTC, datetime, timedelta

from reelcheck.errors import BatchPendingError, ReelcheckError
from reelcheck.job.progress import LONGEST_BATCH, BatchWait, Progress
from reelcheck.store.layout import RunHistory
from reelcheck.store.message_batches import BatchRecords
from reelcheck_operator.api.conditions import BATCH_NOT_COLLECTED, BATCH_PENDING, BATCH_SENT, Moment
from reelcheck_operator.api.status import BATCH_RESULTS_KEPT, Status
from reelcheck_operator.launchers.launcher import Cause

# Five minutes by default. Most batches end within an hour, and a look costs a pod's start.
_SHORTEST_WAIT_IN_RETRIES = 30
_LONGEST_WAIT = timedelta(hours=3)


def with_batches_sent(status: Status, progress: Progress, at: Moment) -> Status:
    """Note that the job has paid for a batch, and count each batch as progress."""
    if not (time := progress.last_batch_at):
        return status
    if not status.has_sent_batches:
        message = "The job has sent a batch, and has other work to do before it waits"
        status = status.with_condition(at, BATCH_PENDING, "False", BATCH_SENT, message)
    is_new = status.last_progress_time and time > status.last_progress_time
    return status.updated(last_progress_time=at.now) if is_new else status


def may_look_again(status: Status, at: Moment) -> bool:
    """Return whether a look that has failed can simply be left to the next one."""
    since = status.since(BATCH_PENDING, "True")
    return since is not None and at.now - since < LONGEST_BATCH


def seconds_to_next_look(status: Status, at: Moment) -> float:
    """Return how long the Evaluation needs nothing, which is 0 unless it is between two looks."""
    if status.waits_for_batch and status.retry_time:
        return max(0, (status.retry_time - at.now).total_seconds())
    return 0


def waiting(
    status: Status, what: str, wait: BatchWait | None, at: Moment, retry_seconds: float
) -> Status:
    """Set the time of the next look, for a status that has no job.

    Each wait is half as long as the batch is old, so a day takes fewer than 20 looks. As after a
    pause, the clock of the active deadline starts again with the next job.
    """
    since = wait.since if wait else status.since(BATCH_PENDING, "True") or at.now
    shortest = timedelta(seconds=_SHORTEST_WAIT_IN_RETRIES * retry_seconds)
    due = at.now + max(shortest, min((at.now - since) / 2, _LONGEST_WAIT))
    due = _to_the_second(max(due, wait.look_again) if wait else due)
    message = f"Waiting with no pod, and looking again at {due:%F %T} UTC. {what}"
    status = status.without_conditions("Submitted")
    status = status.with_condition(at, BATCH_PENDING, "True", BatchPendingError.reason, message)
    return status.updated(message=message, retry_time=due, start_time=None)


def wait_ended(status: Status, cause: Cause, at: Moment) -> Status:
    """Make the next job an ordinary one, which is due at once and has its whole active deadline."""
    status = status.with_condition(at, BATCH_PENDING, "False", *cause)
    return status.updated(retry_time=None, start_time=None)


def with_batches_left(status: Status, history: RunHistory, at: Moment) -> Status:
    """Warn if a run that has just failed leaves a batch behind.

    This asks the store, as a job may have died before it could report its batch.
    """
    if status.phase != "Failed" or not status.attempts:
        return status
    try:
        if not BatchRecords(history).open_ids():
            return status
        what = "has left a batch that is billed but not collected"
    except ReelcheckError:  # any that escaped would keep the failure from being written
        what = "may have left a batch, as the store cannot be read to tell"
    message = (
        f"The run {what}. Anthropic keeps a batch's results for {BATCH_RESULTS_KEPT.days} days. "
        "To collect them, start this run again, for example by raising backoffLimit"
    )
    return status.with_condition(at, BATCH_PENDING, "False", BATCH_NOT_COLLECTED, message)


def _to_the_second(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(microsecond=0)
