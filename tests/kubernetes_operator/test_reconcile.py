from datetime import UTC, datetime, timedelta

import pytest

from reelcheck.progress import Progress, Summary
from reelcheck.report.schema import Calls
from reelcheck_operator import reconcile
from reelcheck_operator.launcher import Job, LauncherError
from reelcheck_operator.status import Status

NOON = reconcile.Moment(datetime(2026, 1, 1, 12, tzinfo=UTC), generation=1)
LATER = reconcile.Moment(NOON.now + timedelta(hours=1), generation=1)


def progress(phase, **fields):
    models = {"m": Calls(made=2, reused=1)}
    return Progress(phase=phase, updated_at=NOON.now, total=8, models=models, **fields)


def complete(passed):
    return progress("Complete", results=Summary(verdict="words", passed=passed, models={}))


@pytest.mark.parametrize(
    ("job", "stored", "phase", "conditions"),
    [
        (Job("PENDING"), None, "Pending", {}),
        (Job("RUNNING"), progress("Scoring"), "Running", {}),
        (Job("RUNNING"), complete(True), "Complete", {"TargetCheckPassed": ("True", "Passed")}),
        (None, complete(False), "Complete", {"TargetCheckPassed": ("False", "NotPassed")}),
        (None, complete(None), "Complete", {"TargetCheckPassed": ("Unknown", "NotEvaluated")}),
        (Job("FAILED"), progress("Failed", reason="Why"), "Failed", {"Failed": ("True", "Why")}),
        (Job("FAILED"), progress("Scoring"), "Failed", {"Failed": ("True", "JobFailed")}),
        (Job("SUCCEEDED"), None, "Failed", {"Failed": ("True", "JobFailed")}),
        (Job("STOPPED"), progress("Scoring"), "Failed", {"Failed": ("True", "JobStopped")}),
        (None, progress("Scoring"), "Failed", {"Failed": ("True", "JobLost")}),
    ],
)
def test_the_store_has_the_last_word_and_a_dead_job_is_never_running(
    job, stored, phase, conditions
):
    status = reconcile.followed(Status(), "id", job, stored, NOON)
    found = {item.type: (item.status, item.reason) for item in status.conditions}
    assert status.phase == phase
    assert conditions.items() <= found.items()
    assert ("Complete" in found, "Failed" in found) == (phase == "Complete", phase == "Failed")


def test_a_job_is_submitted_only_when_nothing_knows_of_one():
    assert reconcile.needs_submission(Status(), None, None)
    assert not reconcile.needs_submission(Status(), Job("PENDING"), None)
    assert not reconcile.needs_submission(Status(), None, progress("Scoring"))
    assert not reconcile.needs_submission(Status(job="id"), None, None)


def test_an_unchanged_run_gives_an_unchanged_status_even_after_an_outage():
    observed = ("id", Job("RUNNING"), progress("Scoring"))
    status = reconcile.followed(Status(), *observed, NOON)
    assert status.progress.percent == 37
    hindered = reconcile.hindered(status, LauncherError("down"), LATER)
    assert (hindered.phase, hindered.message) == ("Running", "Retrying: down")
    assert reconcile.followed(hindered, *observed, LATER) == status


def test_a_paused_run_rests_unless_its_spec_has_changed_since_its_job_was_submitted():
    edited = reconcile.Moment(LATER.now, generation=2)
    ended = (Job("FAILED", generation=1), progress("Paused", reason="QuotaReached"))
    status = reconcile.followed(Status(), "id", *ended, NOON)
    assert (status.phase, reconcile.at_rest(status, LATER)) == ("Paused", True)
    assert reconcile.needs_resumption(status, edited)
    assert reconcile.needs_resumption(reconcile.followed(Status(), "id", *ended, edited), edited)
