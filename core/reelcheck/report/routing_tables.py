"""Routing's tables."""

from collections.abc import Iterator, Mapping

from reelcheck.report.data_table import DataTable
from reelcheck.results import formatting as f
from reelcheck.results.routing import Accuracy, EscalationReport, RoutingReport


def routing_tables(routing: RoutingReport) -> Iterator[DataTable]:
    yield _accuracy("routing", routing.accuracy or {}, routing)
    yield _accuracy("routing-by-pilot", routing.router.accuracy if routing.router else {}, routing)
    yield DataTable(
        "routing-categories",
        [
            ("category", "Category"),
            ("questions", "Questions", f.whole),
            ("disagreements", "Disagreements", f.whole),
            ("sample1", "Sample 1", f.exact_fraction),
            ("routed", "Routed", f.exact_fraction),
            ("change", "Change", f.difference),
        ],
        [dict(row) | {"category": name} for name, row in routing.categories.items()],
    )
    found, agreed = dict(routing.detectors), routing.questions - routing.disagreements
    yield DataTable(
        "routing-detectors",
        [
            ("samples", "Samples"),
            ("questions", "Questions", f.whole),
            ("labelled", "Labelled", f.whole),
            ("sample1", "Sample 1", f.exact_fraction),
            ("routed", "Routed", f.exact_fraction),
            ("thinking", "Mean thinking tokens", f.whole),
        ],
        [
            {
                key: found.get(f"{key}_{side}")
                for key in ("labelled", "sample1", "routed", "thinking")
            }
            | {"samples": samples, "questions": count}
            for samples, side, count in (
                ("disagree", "inside", routing.disagreements),
                ("agree", "outside", agreed),
            )
        ],
    )
    yield DataTable(
        "routing-replies",
        [("stage", "Stage"), *((k, k.capitalize(), f.whole) for k in routing.outcomes["primary"])],
        [{"stage": stage, **counts} for stage, counts in routing.outcomes.items()],
    )


def escalation_tables(escalation: EscalationReport) -> Iterator[DataTable]:
    change = escalation.change
    yield DataTable(
        "escalation",
        [
            ("model", "Model"),
            ("questions", "Test questions", f.whole),
            ("sent_of_test", "Routed", f.whole),
            ("before", "Own accuracy", f.exact_fraction),
            ("after", "Routed accuracy", f.exact_fraction),
            ("points", "Change, points", f.points),
            ("interval", "95% interval", f.points_interval),
        ],
        [dict(escalation) | dict(change)] if change else [],
    )
    yield DataTable(
        "escalation-curves",
        [
            ("order", "Routed by"),
            ("share", "Share routed", f.fraction),
            ("cost_usd", "Cost", f.price),
            ("accuracy", "Accuracy", f.exact_fraction),
        ],
        [
            dict(point) | {"order": way}
            for way, curve in escalation.curves.items()
            for point in curve
        ],
    )


def _accuracy(name: str, variants: Mapping[str, Accuracy], routing: RoutingReport) -> DataTable:
    best = f" ({f.variant(routing.best_sample or '').lower()}, chosen with the labels)"
    return DataTable(
        name,
        [
            ("answer", "Answer"),
            ("right", "Right", f.whole),
            ("avg", "AvgAcc", f.exact_fraction),
            ("macro", "MacroAvgAcc", f.exact_fraction),
            ("avg_over_sample1", "AvgAcc over sample 1", f.difference),
            ("macro_over_sample1", "Macro over sample 1", f.difference),
            ("avg_routed_lead", "Routing's lead, AvgAcc", f.difference),
            ("macro_routed_lead", "Routing's lead, macro", f.difference),
        ],
        [
            dict(row)
            | {f"{kind}_over_sample1": change for kind, change in row.over_sample1}
            | {f"{kind}_routed_lead": change for kind, change in row.routed_lead}
            | {"answer": f.variant(variant) + (best if variant == "bestSample" else "")}
            for variant, row in variants.items()
        ],
    )
