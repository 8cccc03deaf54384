"""`/metrics`, drawn from the statuses at each scrape, so that the two cannot disagree."""

from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from reelcheck_operator.launcher import Owner
from reelcheck_operator.status import Phase, Status

_GAUGES = {
    "phase": ("1 for the Evaluation's present phase, and 0 for the others.", ["phase"]),
    "calls": ("Calls that were made, reused or failed.", ["model", "outcome"]),
    "planned_calls": ("All the calls of the run.", []),
    "remaining_seconds": ("The estimated scoring time that is left.", []),
    "target_check_passed": ("1 if the final check passed, and 0 if it did not.", []),
    "accuracy_ratio": ("The share of right answers on the test half.", ["model"]),
    "aurc": ("The test AURC of the original or the selected score.", ["model", "score"]),
    "gain_percent": ("How much the selected score lowers the test AURC.", ["model"]),
    "api_attempts": ("The present job's requests, by how they ended.", ["model", "outcome"]),
    "charged_dollars": ("What counts against the budget.", []),
    "budget_dollars": ("The budget that the job keeps to.", []),
    "disagreements": ("The questions that went to the resolver.", []),
    "routing_accuracy_ratio": ("The share of right answers, routed or not.", ["variant"]),
}


class EvaluationMetrics(Collector):
    def __init__(self, statuses: Mapping[Owner, Status]) -> None:
        self._statuses = statuses

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(
                f"reelcheck_evaluation_{name}", text, labels=["namespace", "evaluation", *labels]
            )
            for name, (text, labels) in _GAUGES.items()
        }
        latest = {(o.namespace, o.name): status for o, status in list(self._statuses.items())}
        for names, status in latest.items():
            for name, labels, value in _samples(status):
                if value is not None:
                    families[name].add_metric([*names, *labels], float(value))
        yield from families.values()


def _samples(status: Status) -> Iterator[tuple[str, list[str], float | None]]:
    for phase in get_args(Phase):
        yield "phase", [phase], status.phase == phase
    if status.progress:
        yield "planned_calls", [], status.progress.total
        yield "remaining_seconds", [], status.progress.seconds_left
        for model, calls in status.progress.models.items():
            for outcome, count in calls:
                yield "calls", [model, outcome], count
    if status.spending:
        yield "charged_dollars", [], status.spending.charged_usd
        yield "budget_dollars", [], status.spending.budget_usd
        for model, attempts in status.spending.attempts.items():
            for outcome, count in attempts.items():
                yield "api_attempts", [model, outcome], count
    if status.results and (routing := status.results.routing):
        yield "disagreements", [], routing.disagreements
        yield "routing_accuracy_ratio", ["sample1"], routing.sample1
        yield "routing_accuracy_ratio", ["routed"], routing.routed
    if status.results:
        yield "target_check_passed", [], status.results.passed
        for model, result in status.results.models.items():
            yield "accuracy_ratio", [model], result.accuracy
            yield "aurc", [model, "original"], result.aurc_original
            yield "aurc", [model, "selected"], result.aurc
            yield "gain_percent", [model], result.gain
