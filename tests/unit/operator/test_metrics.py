import re
from types import SimpleNamespace

import pytest
from prometheus_client import REGISTRY, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from reelcheck.results.report import Figures
from reelcheck.results.summary import MAX_TASK_NAME_CHARACTERS, MAX_TASKS, Summary
from reelcheck_operator.api.status import Status
from reelcheck_operator.runtime import health
from reelcheck_operator.runtime.metrics import GAUGES, Metrics
from tests.support.servers.prometheus import CHART, DASHBOARD
from tests.support.statuses import (
    HOSTILE_TASK,
    because,
    checkpoints,
    complete,
    fleet,
    owner,
    results,
    scheduled,
)


def exposed(metrics):
    health.RECONCILES.labels("Evaluation", "success").inc()
    health.RECONCILE_SECONDS.labels("Evaluation").observe(0.1)
    return (generate_latest(metrics) + generate_latest(REGISTRY)).decode()


def samples(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def series(metrics):
    return samples(generate_latest(metrics).decode())


def test_every_metric_in_the_dashboard_and_the_alerts_exists():
    text = DASHBOARD.read_text() + (CHART / "alerts" / "rules.yaml").read_text()
    named = set(re.findall(r"\breelcheck_\w+", text))
    assert len(named) > 30
    metrics, waiting = fleet(), because(Status(), "BatchPending", "True", "WaitingForBatch")
    metrics.show_evaluation(owner("batched"), waiting)
    assert named <= {sample.name for sample in samples(exposed(metrics))}


def test_the_manual_lists_every_gauge():
    manual = (CHART.parents[1] / "docs/reference/metrics.md").read_text()
    listed = set(re.findall(r"`(\w+)[`{]", manual))
    assert not {name for gauges in GAUGES.values() for name in gauges} - listed


def test_a_hostile_task_name_stays_one_label_value():
    found = series(fleet())
    assert {s.labels["task"] for s in found if "task" in s.labels} == {"counting", HOSTILE_TASK}
    assert all(sample.name.startswith("reelcheck_") for sample in found)


def test_a_table_with_a_category_for_each_question_gives_few_series():
    tasks = {f"task {n}": Figures(questions=1, accuracy=1, gain=0) for n in range(5000)}
    tasks["x" * (MAX_TASK_NAME_CHARACTERS + 1)] = Figures(questions=9, accuracy=1, gain=0)
    reliability = SimpleNamespace(
        models={"a": SimpleNamespace(tasks=tasks)},
        skipped=None,
        model_dump=lambda: {"models": {"a": {"selected": "original"}}},
    )
    absent = dict.fromkeys(("routing", "escalation", "regression", "protocol", "dataset"))
    absent |= {"generating": {}, "panel_costs": {}, "rows_left_out": 0}
    model = results().accuracy["a"]
    by_category = dict.fromkeys(tasks, model.by_category["counting"])
    accuracy = {"a": model.model_copy(update={"by_category": by_category})}
    sections = {"accuracy": accuracy, "reliability": reliability}
    summary = Summary.of(SimpleNamespace(verdict="", **sections, **absent))
    metrics = Metrics()
    metrics.show_evaluation(owner("wide"), complete().updated(results=summary))
    shown = {sample.labels["task"] for sample in series(metrics) if "task" in sample.labels}
    assert len(shown) == MAX_TASKS
    assert max(map(len, shown)) <= MAX_TASK_NAME_CHARACTERS


def test_a_schedules_next_run_adds_no_series():
    metrics, seen = Metrics(), []
    for night in ("nightly-1", "nightly-2"):
        status = scheduled(results())
        status = status.updated(
            active=[night],
            last_run=status.last_run.model_copy(update={"evaluation": night}),
            last_success=status.last_success.model_copy(update={"evaluation": night}),
        )
        metrics.show_schedule(owner("nightly"), status, False)
        seen.append([(sample.name, sample.labels) for sample in series(metrics)])
    assert seen[0] == seen[1]


def labels_of(gauge, status):
    metrics = Metrics()
    if isinstance(status, Status):
        metrics.show_evaluation(owner("one"), status)
    else:
        metrics.show_schedule(owner("one"), status, False)
    return [sample.labels for sample in series(metrics) if sample.name == f"reelcheck_{gauge}"]


@pytest.mark.parametrize(
    ("phase", "conditions", "reason"),
    [
        ("Pending", [("Submitted", "False", "HeadEvicted")], "HeadEvicted"),
        ("Pending", [("Started", "Unknown", "QueueInactive")], "QueueInactive"),
        ("Running", [("Started", "True", "JobRunning")], "JobRunning"),
        (
            "Running",
            [("Started", "True", "JobRunning"), ("PodsHealthy", "False", "Evicted")],
            "Evicted",
        ),
        ("Paused", [("Suspended", "True", "BudgetReached")], "BudgetReached"),
        (
            "Failed",
            [("PodsHealthy", "False", "Evicted"), ("Failed", "True", "HeadLost")],
            "HeadLost",
        ),
        ("Failed", [], "Unknown"),
    ],
)
def test_a_run_always_has_one_reason(phase, conditions, reason):
    status = Status(phase=phase)
    for condition in conditions:
        status = because(status, *condition)
    (labels,) = labels_of("evaluation_reason", status)
    assert (labels["phase"], labels["reason"]) == (phase, reason)


def test_a_checkpoint_gets_only_the_accuracy_that_its_weights_had_alone():
    found, (used,) = results(), checkpoints().values()
    accuracy = dict.fromkeys(
        ("a", "hosted", "routing/sample1", "routing/routed"), found.accuracy["a"]
    )
    status = complete().updated(
        results=found.model_copy(update={"accuracy": accuracy}),
        checkpoints=dict.fromkeys(("a", "routing/primary", "routing/resolver"), used),
    )
    shown = labels_of("evaluation_checkpoint_accuracy_ratio", status)
    assert [labels["model"] for labels in shown] == ["a", "routing/sample1"]


def test_a_schedule_that_an_older_operator_recorded_shows_its_pointers_checkpoints():
    status = scheduled(results())
    last = status.last_success.model_copy(update={"checkpoints": {}})
    status = status.updated(last_success=last, checkpoints=checkpoints(7))
    (labels,) = labels_of("schedule_checkpoint_accuracy_ratio", status)
    assert labels["checkpoint"] == "s3://bucket/step-7@sha256:70000000"


def test_a_recreated_object_replaces_the_old_one_and_outlives_its_deletion():
    metrics = Metrics()
    metrics.show_evaluation(owner("again", uid="old"), complete())
    metrics.show_evaluation(owner("again", uid="new"), complete().updated(attempts=7))
    before = series(metrics)
    metrics.hide(owner("again", uid="old"))
    assert series(metrics) == before
    assert [s.value for s in before if s.name == "reelcheck_evaluation_attempts"] == [7]
