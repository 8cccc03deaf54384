"""Opening a sealed decision, running the final check and writing the results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.metadata import version

from reelcheck.datasets.types import Split
from reelcheck.reliability.final_check import final_check, fragility_warnings
from reelcheck.reliability.predictions import Predictions, predict, predictions_table
from reelcheck.reliability.responses import Responses
from reelcheck.reliability.sealing import unseal
from reelcheck.report.html import render_html
from reelcheck.report.schema import Origin, QuestionCounts, Reliability, Report
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store


def write_report(results: Store, labels: Store, origin: Origin) -> Report:
    unsealed = unseal(results, labels)
    panel = predict(unsealed)
    reliability = final_check(panel, unsealed.outcome.decision)
    origin = origin.extended([*_gaps(unsealed.responses), *fragility_warnings(reliability)])
    results.put(layout.PREDICTIONS, parquet.to_bytes(predictions_table(panel)))
    splits = [subject.split for subject in unsealed.responses.subjects]
    return _write(results, origin, splits, reliability, panel)


def write_routing_report(results: Store, origin: Origin, splits: Iterable[Split]) -> Report:
    """For a run with no panel."""
    return _write(results, origin, splits, None, [])


def count_questions(splits: Iterable[Split]) -> QuestionCounts:
    counts = Counter(splits)
    return QuestionCounts(
        pilot=counts["pilot"], test=counts["test"], unlabelled=counts["unlabelled"]
    )


def _write(
    results: Store,
    origin: Origin,
    splits: Iterable[Split],
    reliability: Reliability | None,
    panel: Sequence[Predictions],
) -> Report:
    report = Report(
        **dict(origin),
        reelcheck_version=version("reelcheck"),
        questions=count_questions(splits),
        reliability=reliability,
    )
    results.put(layout.REPORT_HTML, render_html(report, panel).encode())
    results.put(layout.REPORT_JSON, report.to_bytes())
    return report


def _gaps(responses: Responses) -> list[str]:
    total = len(responses.subjects)
    answered = responses.present[:, :, 0].sum(axis=0)
    return [
        f"{model} has no answer to {total - count} of {total} questions; its figures omit them."
        for model, count in zip(responses.models, answered, strict=True)
        if count < total
    ]
