"""Judging a sealed decision on the test split, and drawing a stored report again."""

from collections import Counter
from collections.abc import Iterable, Sequence

from reelcheck.comparison.compare import compare_models
from reelcheck.datasets.types import Split
from reelcheck.errors import InputError
from reelcheck.reliability.final_check import final_check, fragility_warnings
from reelcheck.reliability.predictions import Predictions, predict, predictions_table
from reelcheck.reliability.target_check import OpenedDecision
from reelcheck.report.write import publish
from reelcheck.results.report import QuestionCounts, Report, RunMetadata
from reelcheck.runs.output import Results
from reelcheck.runs.sealing import unseal
from reelcheck.spec.analysis import Study
from reelcheck.store import layout, parquet
from reelcheck.studies.run import ParallelMap, map_here, standard_studies, with_heavy_studies


def evaluate(
    results: Results,
    origin: RunMetadata,
    studies: Sequence[Study] = (),
    parallel_map: ParallelMap = map_here,
) -> Report:
    """This also writes the predictions."""
    unsealed = unseal(results.folder, results.planned)
    panel = predict(unsealed)
    results.folder.put(layout.PREDICTIONS, parquet.to_bytes(predictions_table(panel)))
    report = standard_report(unsealed, panel, origin)
    heavy = with_heavy_studies(report.studies, studies, unsealed, results.folder, parallel_map)
    return report.extended([], studies=heavy)


def standard_report(
    unsealed: OpenedDecision, panel: Sequence[Predictions], origin: RunMetadata
) -> Report:
    decision = unsealed.outcome.decision
    reliability = final_check(panel, decision)
    return Report(
        **dict(origin.extended([*unsealed.responses.gaps(), *fragility_warnings(reliability)])),
        questions=count_questions(subject.split for subject in unsealed.responses.subjects),
        reliability=reliability,
        model_pairs=compare_models(panel, decision.settings.seed),
        studies=standard_studies(unsealed, panel),
    )


def redraw(
    results: Results, studies: Sequence[Study], parallel_map: ParallelMap = map_here
) -> Report:
    """Every stored figure stays as it is."""
    report = results.report()
    if studies:
        if report.reliability is None:
            raise InputError(f"{report.run} has no panel, which the studies need")
        unsealed = unseal(results.folder, results.planned)
        heavy = with_heavy_studies(report.studies, studies, unsealed, results.folder, parallel_map)
        report = report.extended([], studies=heavy)
    publish(results, report)
    return report


def count_questions(splits: Iterable[Split]) -> QuestionCounts:
    counts = Counter(splits)
    return QuestionCounts(
        pilot=counts["pilot"], test=counts["test"], unlabelled=counts["unlabelled"]
    )
