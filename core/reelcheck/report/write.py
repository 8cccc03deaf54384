"""Opening a sealed decision, running the final check and writing the results."""

from collections import Counter
from importlib.metadata import version

from reelcheck.reliability.final_check import final_check, fragility_warnings
from reelcheck.reliability.predictions import predict, predictions_table
from reelcheck.reliability.responses import Responses
from reelcheck.reliability.sealing import unseal
from reelcheck.report.html import render_html
from reelcheck.report.schema import Origin, QuestionCounts, Report
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store


def write_report(results: Store, labels: Store, origin: Origin) -> Report:
    unsealed = unseal(results, labels)
    panel = predict(unsealed)
    reliability = final_check(panel, unsealed.outcome.decision)
    warnings = [*origin.warnings, *_gaps(unsealed.responses), *fragility_warnings(reliability)]
    report = Report(
        **(dict(origin) | {"warnings": warnings}),
        reelcheck_version=version("reelcheck"),
        questions=count_questions(unsealed.responses),
        reliability=reliability,
    )
    results.put(layout.PREDICTIONS, parquet.to_bytes(predictions_table(panel)))
    results.put(layout.REPORT_HTML, render_html(report, panel).encode())
    results.put(layout.REPORT_JSON, report.to_bytes())
    return report


def count_questions(responses: Responses) -> QuestionCounts:
    splits = Counter(subject.split for subject in responses.subjects)
    return QuestionCounts(
        pilot=splits["pilot"], test=splits["test"], unlabelled=splits["unlabelled"]
    )


def _gaps(responses: Responses) -> list[str]:
    total = len(responses.subjects)
    answered = responses.present[:, :, 0].sum(axis=0)
    return [
        f"{model} has no answer to {total - count} of {total} questions; its figures omit them."
        for model, count in zip(responses.models, answered, strict=True)
        if count < total
    ]
