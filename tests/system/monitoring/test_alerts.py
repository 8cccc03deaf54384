"""promtool's unit tests of the rendered rules. Time starts at 0, with a sample each minute."""

import json
import re

import pytest

from tests.support.servers.prometheus import CHART, TARGET_LABELS, promtool, rendered, write_rules

SYNC = "reelcheck_operator_last_sync_timestamp_seconds"


def series(name, values, **labels):
    """A number holds for eight hours; a string is in promtool's notation."""
    labels = TARGET_LABELS | {"pod": "old"} | labels
    matchers = ",".join(f'{label}="{value}"' for label, value in labels.items())
    values = values if isinstance(values, str) else f"{values}+0x480"
    return {"series": f"{name}{{{matchers}}}", "values": values}


def gauges(kind, values, **labels):
    """From two pods, as in a restart."""
    labels |= {"namespace": "research", kind: "a.b"}
    return [
        series(f"reelcheck_{kind}_{name}", value, pod=pod, **labels)
        for name, value in values.items()
        for pod in ("old", "new")
    ]


def reason(phase, name, values=1):
    return gauges("evaluation", {"reason": values}, phase=phase, reason=name)


def run(phase, because="JobRunning", **values):
    found = gauges("evaluation", values) + (reason(phase, because) if because else [])
    for each in ("Pending", "Running", "Suspended", "Paused", "Complete", "Failed"):
        found += gauges("evaluation", {"phase": int(each == phase)}, phase=each)
    return found


def schedule(**values):
    return gauges("schedule", {"valid": 1, "suspended": 0} | values)


def pending(values, pod):
    labels = {"namespace": "research", "evaluation": "a.b", "phase": "Pending"}
    return series("reelcheck_evaluation_phase", values, pod=pod, **labels)


def queued(because):
    return run("Pending", because, queued=1, queued_timestamp_seconds=0)


def failing(values, **others):
    return schedule(**others) + gauges("schedule", {"last_run_reason": values}, reason="HeadLost")


def spent(phase, charged, budget):
    return run(phase, charged_dollars=charged, budget_dollars=budget)


# The kubelet goes back and forth between these two.
PULLING = run("Pending", None) + reason("Pending", "ErrImagePull", "1 stale " * 30)
PULLING += reason("Pending", "ImagePullBackOff", "stale 1 " * 30)
BATCHED = run("Pending", "WaitingForBatch", batch_wait_timestamp_seconds=0)

# For each alert, its cases: the series, and whether it fires at each of some minutes.
CASES = {
    "RunStalled": {
        "no call": (run("Running", last_progress_timestamp_seconds=0), {29: False, 31: True}),
        "steady calls": (run("Running", last_progress_timestamp_seconds="0+60x60"), {50: False}),
        "not running": (run("Suspended", last_progress_timestamp_seconds=0), {50: False}),
    },
    "RunCannotStart": {
        "pending": (run("Pending"), {29: False, 31: True}),
        "queued": (queued("Queued"), {31: False}),
        "waiting for a batch": (BATCHED, {31: False}),
        "in a queue that does not exist": (run("Pending", "QueueMissing", queued=0), {31: True}),
        "with a reason that keeps changing": (PULLING, {31: True, 32: True}),
        "across a restart": (
            [pending("1+0x20 stale", "old"), pending("_x19 1+0x20", "new")],
            {31: True},
        ),
        "started": ([pending("1+0x20 0+0x20", "old")], {31: False}),
        "suspended": (run("Suspended"), {31: False}),
    },
    "RunQueueBlocked": {
        "stopped": (queued("QueueInactive"), {14: False, 16: True}),
        "waiting its turn": (queued("Queued"), {16: False}),
        "not queued": (run("Pending", "Unschedulable", queued=0), {16: False}),
    },
    "RunQueuedTooLong": {
        "waiting its turn": (queued("Queued"), {359: False, 361: True}),
        "stopped, which has its own alert": (queued("QueueInactive"), {361: False}),
        "admitted": (run("Pending", "Starting", queued=0), {361: False}),
    },
    "BatchOverdue": {
        "waiting": (
            run("Pending", "WaitingForBatch", batch_wait_timestamp_seconds=-27 * 3600),
            {89: False, 92: True},
        ),
        "suspended": (run("Suspended", batch_wait_timestamp_seconds=-99 * 3600), {92: False}),
    },
    "RunFailed": {
        "failed": (run("Failed", finished_timestamp_seconds=0), {1: True, 359: True, 361: False}),
        "complete": (run("Complete", finished_timestamp_seconds=0), {1: False}),
    },
    "RunPaused": {
        "paused": (run("Paused"), {4: False, 6: True}),
        "suspended": (run("Suspended"), {6: False}),
    },
    "BudgetNearlySpent": {
        "spending": (spent("Running", "0+1x10", 10), {8: False, 9: True}),
        "between attempts": (spent("Pending", 9.5, 10), {1: True}),
        "reserved for a batch": (
            BATCHED + gauges("evaluation", {"charged_dollars": 9.5, "budget_dollars": 10}),
            {1: False},
        ),
        "complete": (spent("Complete", 10, 10), {1: False}),
        "failed": (spent("Failed", 10, 10), {1: False}),
        "paused, which has its own alert": (spent("Paused", 10, 10), {1: False}),
        "a budget of 0": (spent("Running", "0 0 3 3", 0), {1: False, 3: False}),
        "no budget": (run("Running", charged_dollars=100), {1: False}),
    },
    "ScheduleMissed": {
        "overdue": (schedule(next_schedule_timestamp_seconds=600), {24: False, 26: True}),
        "on time": (schedule(next_schedule_timestamp_seconds="60+60x60"), {50: False}),
        "suspended": (schedule(next_schedule_timestamp_seconds=0, suspended=1), {50: False}),
        "invalid": (schedule(next_schedule_timestamp_seconds=0, valid=0), {50: False}),
    },
    "ScheduleInvalid": {
        "invalid": (schedule(valid=0), {4: False, 6: True}),
        "valid": (schedule(), {6: False}),
        "suspended": (schedule(valid=0, suspended=1), {6: False}),
    },
    "ScheduleFailing": {
        "until the next run": (failing("_ 1 stale"), {0: False, 1: True, 2: False}),
        "suspended": (failing(1, suspended=1), {1: False}),
    },
    "ScheduleRegressed": {
        "until a run recovers": (schedule(regressed="0 1 0"), {0: False, 1: True, 2: False}),
        "suspended": (schedule(regressed=1, suspended=1), {1: False}),
    },
    "RunRegressed": {
        "worse": (
            run("Complete", regressed=1, finished_timestamp_seconds=0),
            {1: True, 361: False},
        ),
        "no worse": (run("Complete", regressed=0, finished_timestamp_seconds=0), {1: False}),
    },
    "RunMaybeWorse": {
        "one dataset of a suite": (
            run("Complete", finished_timestamp_seconds=0)
            + gauges("evaluation", {"not_worse": 1, "regressed": 0}, dataset="a")
            + gauges("evaluation", {"not_worse": 0, "regressed": 0}, dataset="b"),
            {1: True},
        ),
        "not shown": (
            run("Complete", not_worse=0, finished_timestamp_seconds=0),
            {1: True, 361: False},
        ),
        "shown": (run("Complete", not_worse=1, finished_timestamp_seconds=0), {1: False}),
    },
    "ScheduleMaybeWorse": {
        "until a run passes": (schedule(not_worse="1 0 1"), {0: False, 1: True, 2: False}),
        "regressed, which has its own alert": (schedule(not_worse=0, regressed=1), {1: False}),
        "suspended": (schedule(not_worse=0, suspended=1), {1: False}),
    },
    "CheckpointUnchanged": {
        "for a while": (schedule(checkpoint_unchanged="0 1 0"), {0: False, 1: True, 2: False}),
        "suspended": (schedule(checkpoint_unchanged=1, suspended=1), {1: False}),
        "no pointer": (schedule(), {1: False}),
    },
    "OperatorDown": {
        "unreachable": ([series("up", 0)], {4: False, 6: True}),
        "no pod": ([], {4: False, 6: True}),
        "unreachable, then gone": ([series("up", "0 0 0 stale")], {6: True}),
        "only another release": ([series("up", 1, namespace="other")], {6: True}),
        "one pod of two": ([series("up", 0), series("up", 1, pod="new")], {6: False}),
    },
    "OperatorNotSyncing": {
        "stuck": ([series(SYNC, 0)], {15: False, 17: True}),
        "restarting in vain": ([series(SYNC, "0 0 0 stale _ " * 5)], {17: True}),
        "syncing": ([series(SYNC, "0+60x60")], {30: False}),
        "one pod of two": ([series(SYNC, 0), series(SYNC, "0+60x60", pod="new")], {30: False}),
        "down, which has its own alert": ([series(SYNC, "0 stale")], {9: False, 17: False}),
    },
}


def expectation(alert, minute, fires):
    subject = {"namespace": "research", "evaluation": "a.b"}
    if alert.startswith(("Schedule", "Checkpoint")):
        subject = {"namespace": "research", "schedule": "a.b"}
    elif alert.startswith("Operator"):
        subject = TARGET_LABELS
    labels = ",".join(f'{label}="{value}"' for label, value in subject.items())
    firing = f'ALERTS{{alertname="Reelcheck{alert}", alertstate="firing"}}'
    return {
        "expr": f"count without (alertname, alertstate, severity, reason) ({firing})",
        "eval_time": f"{minute}m",
        "exp_samples": [{"labels": f"{{{labels}}}", "value": 1}] if fires else [],
    }


def run_unit_tests(folder, tests):
    path = folder / "tests.json"
    path.write_text(json.dumps({"rule_files": [str(write_rules(folder))], "tests": tests}))
    promtool("test", "rules", path)


@pytest.mark.parametrize("alert", CASES)
def test_an_alert_fires_when_it_should_and_only_then(alert, tmp_path):
    tests = [
        {
            "name": name,
            "interval": "1m",
            "input_series": given,
            "promql_expr_test": [expectation(alert, *moment) for moment in moments.items()],
        }
        for name, (given, moments) in CASES[alert].items()
    ]
    run_unit_tests(tmp_path, tests)


def rules(*options):
    groups = rendered(*options)["PrometheusRule"][0]["spec"]["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"]}


def test_an_alert_says_what_happened_and_why(tmp_path):
    def check(alert, given, summary, **labels):
        labels |= {"namespace": "research", "evaluation": "a.b", "severity": "warning"}
        notes = rules()[f"Reelcheck{alert}"]["annotations"] | {"summary": f"research/a.b {summary}"}
        notes["description"] = re.sub(
            r"{{ \$labels\.(\w+) }}", lambda match: labels[match[1]], notes["description"]
        )
        expected = {"exp_labels": labels, "exp_annotations": notes}
        test = {"alertname": f"Reelcheck{alert}", "eval_time": "31m", "exp_alerts": [expected]}
        return {"interval": "1m", "input_series": given, "alert_rule_test": [test]}

    failed = run("Failed", "HeadEvicted", finished_timestamp_seconds=0)
    stalled = run("Running", last_progress_timestamp_seconds=0)
    blocked = "is in a queue that will not admit it: QueueInactive."
    tests = [
        check("BudgetNearlySpent", spent("Running", 9.5, 10), "has spent 95% of its budget."),
        check("RunFailed", failed, "has failed: HeadEvicted.", reason="HeadEvicted"),
        check(
            "RunPaused",
            run("Paused", "QuotaReached"),
            "is paused: QuotaReached.",
            reason="QuotaReached",
        ),
        check("RunCannotStart", PULLING, "has been pending for 30 minutes: ImagePullBackOff."),
        check("RunQueueBlocked", queued("QueueInactive"), blocked),
        check("RunStalled", stalled, "has finished no call for 30 minutes."),
    ]
    run_unit_tests(tmp_path, tests)


def test_every_alert_is_tested_and_links_to_its_own_section_of_the_manual():
    assert rules().keys() == {f"Reelcheck{alert}" for alert in CASES}
    page = "docs/reference/alerts.md"
    headings = re.findall(r"^### (.+)$", (CHART.parents[1] / page).read_text(), re.MULTILINE)
    assert sorted(headings) == sorted(rules())
    for name, rule in rules().items():
        assert rule["annotations"]["runbook_url"] == f"{page}#{name.lower()}"
        assert rule["annotations"].keys() == {"summary", "description", "runbook_url"}


def test_the_links_lead_to_where_the_administrator_keeps_the_page():
    page = "https://git.example/reelcheck/alerts.md?at=v1&plain=0"
    for name, rule in rules(f"--set-string=monitoring.alerts.runbookUrl={page}").items():
        assert rule["annotations"]["runbook_url"] == f"{page}#{name.lower()}"


def test_the_rule_file_also_works_without_the_chart():
    promtool("check", "rules", "--lint-fatal", CHART / "alerts" / "rules.yaml")
