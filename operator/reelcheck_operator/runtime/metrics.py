"""The Prometheus metrics of both kinds. They are read from the statuses, so the two agree."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from reelcheck import digests
from reelcheck.job.progress import UsedCheckpoint
from reelcheck.results.accuracy import ModelAccuracy
from reelcheck.results.summary import Summary
from reelcheck.spec.evaluation import PRIMARY, SAMPLE1
from reelcheck_operator.api.conditions import BATCH_PENDING
from reelcheck_operator.api.schedule_spec import ScheduleStatus
from reelcheck_operator.api.status import Phase, Status
from reelcheck_operator.kube import Owner

Sample = tuple[str, tuple[str, ...], float | None]
_ByGauge = dict[str, list[tuple[tuple[str, ...], float]]]
_OF_CHECKPOINT = ("model", "checkpoint")

# Each gauge's help text, and its labels beyond the object's namespace and name. In a suite, the
# results and the gauges named `dataset_` have the label `dataset` too.
RESULTS = {
    "labelled_accuracy_ratio": ("The accuracy on all labelled questions.", ("model",)),
    "labelled_accuracy_bound_ratio": ("The ends of its 95% interval.", ("model", "bound")),
    "labelled_questions": ("All labelled questions, answered or not.", ("model",)),
    "unanswered_questions": ("Those with no letter, which count as wrong.", ("model",)),
    "unreadable_questions": ("Those unanswered as their video was unreadable.", ("model",)),
    "task_labelled_accuracy_ratio": ("The accuracy on a whole category.", ("model", "task")),
    "task_labelled_questions": ("The labelled questions of a category.", ("model", "task")),
    "checkpoint_accuracy_ratio": ("The accuracy, with the weights that had it.", _OF_CHECKPOINT),
    "checkpoint_accuracy_bound_ratio": ("The ends of its interval.", (*_OF_CHECKPOINT, "bound")),
    "checkpoint_labelled_questions": ("The questions that it covers.", _OF_CHECKPOINT),
    "checkpoint_unanswered_questions": ("Those of them with no letter.", _OF_CHECKPOINT),
    "checkpoint_finished_timestamp_seconds": ("When its run ended.", _OF_CHECKPOINT),
    "target_check_skipped": ("1 if the data were too few to try a learned score.", ()),
    "target_check_passed": ("1 if the final check passed, and 0 if it did not.", ()),
    "mean_gain_percent": ("The gain, averaged over the models.", ()),
    "accuracy_ratio": ("The share of right answers on the test split.", ("model",)),
    "aurc": ("The test AURC of the original or the selected score.", ("model", "score")),
    "gain_percent": ("How much the selected score lowers the test AURC.", ("model",)),
    "task_questions": ("The test questions in one category.", ("model", "task")),
    "task_accuracy_ratio": ("The test accuracy in one category.", ("model", "task")),
    "task_gain_percent": ("The gain in one category.", ("model", "task")),
    "disagreements": ("The questions that went to the resolver.", ()),
    "routing_accuracy_ratio": ("The share of right answers, routed or not.", ("variant",)),
    "routing_task_accuracy_ratio": (
        "The routed or unrouted accuracy in one category.",
        ("variant", "task"),
    ),
    "routing_task_questions": ("The labelled questions in one category.", ("task",)),
    "generated_replies": ("A generating model's questions, by outcome.", ("model", "outcome")),
    "panel_cost_dollars": ("What the replies behind a panel model's figures cost.", ("model",)),
    "routing_cost_dollars": ("What the replies behind routing's figures cost.", ()),
    "regressed": ("1 if a watched model is worse than its baseline by enough to matter.", ()),
    "not_worse": ("1 if the gate notWorseThan passed, and 0 if it did not.", ()),
    "baseline_lower_bound_points": ("The gate's lower bound on the change.", ("model",)),
    "baseline_change_points": ("The change in the watched metric.", ("model",)),
}
_SHARED = RESULTS | {
    "checkpoint_unchanged": ("1 if a pointer named the same weights as in the run before.", ()),
}
_EVALUATION = _SHARED | {
    "phase": ("1 for the Evaluation's present phase, and 0 for the others.", ("phase",)),
    "reason": ("1, with the reason why the Evaluation is in its phase.", ("phase", "reason")),
    "queued": ("1 while the job waits for Kueue.", ()),
    "queued_timestamp_seconds": ("Since when the job has waited for Kueue.", ()),
    "batch_wait_timestamp_seconds": ("Since when the run has waited for a vendor's batch.", ()),
    "attempts": ("The jobs that have been submitted.", ()),
    "finished_timestamp_seconds": ("When the Evaluation completed or failed.", ()),
    "calls": ("Calls that were made, reused or failed.", ("model", "outcome")),
    "planned_calls": ("All the calls of the run.", ()),
    "dataset_calls": ("One dataset's calls that are done, in a suite.", ("outcome",)),
    "dataset_planned_calls": ("All the calls of one dataset of a suite.", ()),
    "dataset_failed": ("1 if this dataset of a suite has failed.", ()),
    "calls_per_second": ("The recent rate of calls made.", ()),
    "remaining_seconds": ("The estimated scoring time that is left.", ()),
    "call_latency_seconds": ("The median or p95 of recent calls.", ("model", "statistic")),
    "last_progress_timestamp_seconds": (
        "When the running job last finished a call, or sent or collected a batch.",
        (),
    ),
    "api_attempts": ("The latest job's requests, by how they ended.", ("model", "outcome")),
    "api_retries": ("The latest job's requests that repeated an earlier one.", ("model",)),
    "api_tokens": ("The tokens of the latest job's replies.", ("model", "kind")),
    "charged_dollars": ("What counts against the budget.", ()),
    "budget_dollars": ("The budget that the job keeps to.", ()),
    "disagreement_ratio": ("The share of answered questions whose samples disagree.", ()),
}
_SCHEDULE = _SHARED | {
    "suspended": ("1 while the schedule is suspended.", ()),
    "valid": ("0 if the schedule or its time zone cannot be used.", ()),
    "active_runs": ("The schedule's runs that have not ended.", ()),
    "last_run_failed": ("1 if the newest run failed.", ()),
    "last_run_reason": ("1, with the reason why the newest run failed.", ("reason",)),
    "reason": ("1, with the reason of the condition OnSchedule.", ("reason",)),
    "last_schedule_timestamp_seconds": ("The latest scheduled time that had a run.", ()),
    "next_schedule_timestamp_seconds": ("The next scheduled time.", ()),
    "last_success_timestamp_seconds": ("When the newest complete run finished.", ()),
}
GAUGES = {"evaluation": _EVALUATION, "schedule": _SCHEDULE}


class Metrics(Collector):
    """The latest samples of every Evaluation and schedule that exists."""

    def __init__(self) -> None:
        self._shown: dict[Owner, tuple[str, _ByGauge]] = {}

    def show_evaluation(self, owner: Owner, status: Status) -> None:
        self._shown[owner] = "evaluation", _by_gauge(_of_evaluation(status))

    def show_schedule(self, owner: Owner, status: ScheduleStatus, suspended: bool) -> None:
        samples = [("suspended", (), suspended), *_of_schedule(status)]
        self._shown[owner] = "schedule", _by_gauge(samples)

    def hide(self, owner: Owner) -> None:
        self._shown.pop(owner, None)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Yield one family at a time, since all of them together would dominate our memory."""
        # Keyed by name: a recreated object can be seen before the old one's deletion is.
        latest = {(k, o.namespace, o.name): found for o, (k, found) in self._shown.copy().items()}
        for kind, gauges in GAUGES.items():
            for gauge, (text, labels) in gauges.items():
                # A sample without a value for the last label goes without that label.
                family = GaugeMetricFamily(
                    f"reelcheck_{kind}_{gauge}",
                    text,
                    labels=["namespace", kind, *labels, "dataset"],
                )
                for (shown, *names), samples in latest.items():
                    for values, value in samples.get(gauge, ()) if shown == kind else ():
                        family.add_metric([*names, *values], value)
                yield family


def _by_gauge(samples: Iterable[Sample]) -> _ByGauge:
    grouped: _ByGauge = {}
    for gauge, labels, value in samples:
        if value is not None:
            grouped.setdefault(gauge, []).append((_interned(labels), float(value)))
    return grouped


@lru_cache(maxsize=4096)
def _interned(labels: tuple[str, ...]) -> tuple[str, ...]:
    """Return a shared copy of the labels: most Evaluations have the same models and tasks."""
    return labels


def _of_evaluation(status: Status) -> Iterator[Sample]:
    for phase in get_args(Phase):
        yield "phase", (phase,), status.phase == phase
    yield "reason", (status.phase, _reason_of(status)), 1
    queued_since = status.since("Started", "Unknown")
    yield "queued", (), queued_since is not None
    yield "queued_timestamp_seconds", (), _timestamp(queued_since)
    yield "batch_wait_timestamp_seconds", (), _timestamp(status.since(BATCH_PENDING, "True"))
    yield "attempts", (), status.attempts
    yield "finished_timestamp_seconds", (), _timestamp(status.completion_time)
    yield "last_progress_timestamp_seconds", (), _timestamp(status.last_progress_time)
    if progress := status.progress:
        yield "planned_calls", (), progress.total
        yield "calls_per_second", (), progress.calls_per_second
        yield "remaining_seconds", (), progress.seconds_left
        for model, calls in progress.models.items():
            yield from (("calls", (model, outcome), count) for outcome, count in calls)
        for model, latency in progress.latency.items():
            yield from (("call_latency_seconds", (model, name), time) for name, time in latency)
        if (so_far := progress.disagreement) and so_far.answered:
            yield "disagreement_ratio", (), so_far.disputed / so_far.answered
    if spending := status.spending:
        yield "charged_dollars", (), spending.charged_usd
        yield "budget_dollars", (), spending.budget_usd
        yield from (("api_retries", (model,), count) for model, count in spending.retries.items())
        for gauge, models in (("api_attempts", spending.attempts), ("api_tokens", spending.tokens)):
            for model, counts in models.items():
                yield from ((gauge, (model, name), count) for name, count in counts.items())
    for name, dataset in status.datasets.items():
        yield from (("dataset_calls", (outcome, name), count) for outcome, count in dataset.calls)
        yield "dataset_planned_calls", (name,), dataset.total
        yield "dataset_failed", (name,), dataset.phase == "Failed"
    results = status.results_by_dataset
    yield from _of_datasets(status, results, status.checkpoints, status.completion_time)


def _reason_of(status: Status) -> str:
    """Return some reason in any case, since alerts are made from this gauge."""
    trouble = status.condition("PodsHealthy") if status.phase == "Running" else None
    cause = trouble or status.condition("Ready")
    return cause.reason if cause else "Unknown"


def _of_schedule(status: ScheduleStatus) -> Iterator[Sample]:
    on_schedule = status.condition("OnSchedule")
    yield "valid", (), not on_schedule or on_schedule.reason != "InvalidInput"
    yield "active_runs", (), len(status.active)
    yield "last_run_failed", (), status.last_run.phase == "Failed" if status.last_run else None
    if status.last_run and status.last_run.phase == "Failed":
        yield "last_run_reason", (status.last_run.reason or "Unknown",), 1
    if on_schedule:
        yield "reason", (on_schedule.reason,), 1
    yield "last_schedule_timestamp_seconds", (), _timestamp(status.last_schedule_time)
    yield "next_schedule_timestamp_seconds", (), _timestamp(status.next_schedule_time)
    yield "last_success_timestamp_seconds", (), _timestamp(status.last_successful_time)
    last = status.last_success
    results: Mapping[str, Summary | None] = (last.datasets or {"": last.results}) if last else {}
    # A status that an older operator wrote knows only the checkpoints that pointers named.
    checkpoints = (last and last.checkpoints) or status.checkpoints
    yield from _of_datasets(status, results, checkpoints, status.last_successful_time)


def _of_datasets(
    status: Status | ScheduleStatus,
    results: Mapping[str, Summary | None],
    checkpoints: Mapping[str, UsedCheckpoint],
    finished: datetime | None,
) -> Iterator[Sample]:
    if changed := status.condition("CheckpointChanged"):
        yield "checkpoint_unchanged", (), changed.status == "False"
    for name, found in results.items():
        if found:
            samples = chain(_of_results(found), _of_checkpoints(found, checkpoints, finished))
            for gauge, labels, value in samples:
                yield gauge, (*labels, name) if name else labels, value


def _of_checkpoints(
    results: Summary, checkpoints: Mapping[str, UsedCheckpoint], finished: datetime | None
) -> Iterator[Sample]:
    """Repeat each accuracy under its weights' name, so that it outlasts the next checkpoint."""
    for model, accuracy in results.accuracy.items():
        if finished and (used := checkpoints.get(PRIMARY if model == SAMPLE1 else model)):
            labels = model, f"{used.path}@{digests.abbreviated(used.digest)}"
            yield "checkpoint_accuracy_ratio", labels, accuracy.value
            for bound, value in zip(("low", "high"), accuracy.interval, strict=True):
                yield "checkpoint_accuracy_bound_ratio", (*labels, bound), value
            yield "checkpoint_labelled_questions", labels, accuracy.labelled
            yield "checkpoint_unanswered_questions", labels, accuracy.unanswered
            yield "checkpoint_finished_timestamp_seconds", labels, finished.timestamp()


def _of_results(results: Summary) -> Iterator[Sample]:
    for model, accuracy in results.accuracy.items():
        yield from _of_accuracy(model, accuracy)
    for model, outcomes in results.generating.items():
        yield from (("generated_replies", (model, outcome), count) for outcome, count in outcomes)
    yield from (("panel_cost_dollars", (m,), usd) for m, usd in results.panel_cost_usd.items())
    if results.models:
        yield "target_check_skipped", (), bool(results.too_little_data)
    yield "target_check_passed", (), results.passed
    yield "mean_gain_percent", (), results.gain
    for model, result in results.models.items():
        yield "accuracy_ratio", (model,), result.accuracy
        yield "aurc", (model, "original"), result.aurc_original
        yield "aurc", (model, "selected"), result.aurc
        yield "gain_percent", (model,), result.gain
        for task, figures in result.tasks.items():
            yield "task_questions", (model, task), figures.questions
            yield "task_accuracy_ratio", (model, task), figures.accuracy
            yield "task_gain_percent", (model, task), figures.gain
    if regression := results.regression:
        yield "regressed", (), regression.regressed
        yield "not_worse", (), regression.passed
        for model, bound in regression.lower_bounds.items():
            yield "baseline_lower_bound_points", (model,), bound
        for model, points in regression.changes.items():
            yield "baseline_change_points", (model,), points
    if escalation := results.escalation:
        yield "disagreements", (), escalation.sent
        yield "routing_cost_dollars", (), escalation.cost_usd
        yield "routing_accuracy_ratio", ("own",), escalation.own
        yield "routing_accuracy_ratio", ("routed",), escalation.routed
    if routing := results.routing:
        yield "disagreements", (), routing.disagreements
        yield "routing_cost_dollars", (), routing.cost_usd
        for task, shares in routing.tasks.items():
            yield "routing_task_questions", (task,), shares.questions
        for variant in ("sample1", "routed"):
            yield "routing_accuracy_ratio", (variant,), getattr(routing, variant)
            for task, shares in routing.tasks.items():
                yield "routing_task_accuracy_ratio", (variant, task), getattr(shares, variant)


def _of_accuracy(model: str, accuracy: ModelAccuracy) -> Iterator[Sample]:
    yield "labelled_accuracy_ratio", (model,), accuracy.value
    for bound, value in zip(("low", "high"), accuracy.interval, strict=True):
        yield "labelled_accuracy_bound_ratio", (model, bound), value
    for count in ("labelled", "unanswered", "unreadable"):
        yield f"{count}_questions", (model,), getattr(accuracy, count)
    for task, tally in accuracy.by_category.items():
        yield "task_labelled_accuracy_ratio", (model, task), tally.value
        yield "task_labelled_questions", (model, task), tally.labelled


def _timestamp(time: datetime | None) -> float | None:
    return time.timestamp() if time else None
