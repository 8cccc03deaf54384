"""Auditing a result: every checksum again, and the verdict again from the records."""

import math
from typing import Any

import pyarrow as pa

from reelcheck import digests
from reelcheck.base import Schema
from reelcheck.collect.failures import group_failures
from reelcheck.deployment.bundle import Bundle, read_bundle
from reelcheck.deployment.scoring import adopted
from reelcheck.errors import IntegrityError
from reelcheck.pipeline.benchmark_scores import Official, official_results
from reelcheck.pipeline.evaluate import standard_report
from reelcheck.pipeline.gather import read_collected
from reelcheck.reliability.predictions import predict, predictions_table
from reelcheck.reliability.target_check import OpenedDecision, decide
from reelcheck.results.report import Report, RunMetadata
from reelcheck.routing.escalation import choose, escalated_from_table, escalation_table
from reelcheck.routing.escalation_results import escalation_figures, read_escalation
from reelcheck.routing.figures import routing_figures
from reelcheck.routing.results import read_routing
from reelcheck.routing.routed import routed_from_table, routed_table
from reelcheck.runs.labels import both_labels
from reelcheck.runs.output import Results
from reelcheck.runs.plan import Plan, read_plan, read_questions
from reelcheck.runs.sealing import unseal
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_document, read_sealed
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import read_manifest

# A solver stops at a slightly different point on another CPU or BLAS.
_REFIT_TOLERANCE = 1e-3
_ROUNDING_TOLERANCE = 1e-9
# That can swap two answers in a baseline's ranking, which moves its gain by more.
_BASELINE_TOLERANCE = 0.05
_EXACT: Any = {
    "questions": True,
    "reliability": True,
    "model_pairs": True,
    "studies": {"unanimity"},
}
_REFITTED: Any = {"studies": {"baselines"}}


def verify_run(namespace: Namespace, run: Run) -> Report:
    """Raise `IntegrityError` at the first object that is not what the run's plan leads to."""
    manifest = run.require_finished()
    plan, results = read_plan(run), run.results(manifest)
    pilot, test = both_labels(plan, run.store)
    entries, questions = read_manifest(run, manifest), read_questions(run, plan)
    report = read_document(results, layout.REPORT_JSON, Report)
    expected: dict[str, Any] = {"panel": {}, "routing": None, "escalation": None}
    responses, rows, escalated, replies = None, [], [], namespace.history(run.name).replies
    if plan.panel:
        collected = read_collected(plan, questions, entries, namespace)
        unsealed = unseal(results, run.store)
        if not collected.responses.to_table().equals(unsealed.responses.to_table()):
            raise IntegrityError(f"{results.uri}/{layout.RESPONSES} differs from the run's records")
        if not plan.taken_from and unsealed.outcome.decision.settings != plan.target_check:
            raise IntegrityError(
                f"{results.uri}/{layout.DECISION} has other settings than the plan"
            )
        _check_reliability(results, unsealed, report, read_bundle(run.store, plan))
        responses = collected.responses
        expected["panel"] = {name: model.model_dump() for name, model in collected.panel.items()}
    if plan.trigger:
        chosen = choose(plan.trigger, unsealed.responses, unsealed.outcome)
        escalation = read_escalation(plan, questions, chosen, entries, replies, pilot | test)
        _compare_table(results, layout.ESCALATION, escalation_table(escalation.rows, pilot | test))
        expected["escalation"], escalated = escalation.report.model_dump(), escalation.rows
    elif plan.routing:
        routing = read_routing(plan, questions, entries, replies, run.store)
        _compare_table(results, layout.ROUTING, routed_table(routing.rows, routing.labels))
        expected["routing"], rows = routing.report.model_dump(), routing.rows
    official = official_results(plan, run.store, responses, rows, escalated)
    _check_official(results, report, plan, official)
    expected["failures"] = [failure.model_dump() for failure in group_failures(questions, entries)]
    _compare(results, layout.REPORT_JSON, report.model_dump(include=set(expected)), expected)
    return report


def verify_folder(folder: Store) -> Report:
    """The same for the output of `run` or `check`, from its responses and its routed answers."""
    results = Results(folder, folder)
    report = results.report()
    plan, responses, rows, escalated = results.plan(report), None, [], []
    if plan is None or plan.panel:
        unsealed = unseal(folder, folder)
        _check_reliability(folder, unsealed, report, read_bundle(folder, plan) if plan else None)
        responses = unsealed.responses
    if plan is None:
        return report
    pilot, test = both_labels(plan, folder)
    if plan.trigger:
        escalated = escalated_from_table(results.table(layout.ESCALATION))
        _compare_table(folder, layout.ESCALATION, escalation_table(escalated, pilot | test))
        _check_figures(folder, report.escalation, escalation_figures(plan, escalated, test))
    elif plan.routing:
        rows = routed_from_table(results.table(layout.ROUTING))
        _compare_table(folder, layout.ROUTING, routed_table(rows, pilot | test))
        _check_figures(
            folder, report.routing, routing_figures(rows, pilot, test, plan.target_check)
        )
    official = official_results(plan, folder, responses, rows, escalated)
    _check_official(folder, report, plan, official)
    return report


def _check_figures(results: Store, stored: Schema | None, fresh: Schema) -> None:
    given = stored.model_dump(include=set(dict(fresh))) if stored else None
    _compare(results, layout.REPORT_JSON, given, fresh.model_dump())


def _check_official(results: Store, report: Report, plan: Plan, fresh: Official | None) -> None:
    expected = plan.model_dump(include={"quirks", "dataset_commits"})
    expected["benchmark"] = fresh and fresh.report.model_dump()
    stored = report.model_dump(include={"quirks", "dataset_commits", "benchmark"})
    _compare(results, layout.REPORT_JSON, stored, expected)
    for key, content in fresh.files.items() if fresh else ():
        read_sealed(results, key, digests.of_bytes(content))


def _check_reliability(
    results: Store, unsealed: OpenedDecision, report: Report, bundle: Bundle | None
) -> None:
    sealed = unsealed.outcome
    settings = sealed.decision.settings
    if bundle:
        fresh = adopted(bundle, unsealed.responses)
    else:
        fresh = decide(unsealed.responses, unsealed.pilot_labels, unsealed.development, settings)
    for key, stored, recomputed in (
        (layout.DECISION, sealed.decision, fresh.decision),
        (layout.FITTED_MODELS, sealed.fitted, fresh.fitted),
    ):
        _compare(results, key, stored.model_dump(), recomputed.model_dump(), _REFIT_TOLERANCE)
    for model, scores in fresh.pilot_scores.items():
        stored_scores = sealed.pilot_scores[model].tolist()
        _compare(results, layout.PILOT_SCORES, stored_scores, scores.tolist(), _REFIT_TOLERANCE)

    panel = predict(unsealed)
    _compare_table(results, layout.PREDICTIONS, predictions_table(panel))
    again = standard_report(unsealed, panel, RunMetadata())
    for fields, tolerance in ((_EXACT, _ROUNDING_TOLERANCE), (_REFITTED, _BASELINE_TOLERANCE)):
        given, figures = (each.model_dump(include=fields) for each in (report, again))
        _compare(results, layout.REPORT_JSON, given, figures, tolerance)


def _compare_table(results: Store, key: str, expected: pa.Table) -> None:
    _compare(results, key, Results(results, results).table(key).to_pydict(), expected.to_pydict())


def _compare(
    results: Store, key: str, stored: Any, fresh: Any, tolerance: float = _ROUNDING_TOLERANCE
) -> None:
    if difference := _first_difference(stored, fresh, tolerance, ""):
        raise IntegrityError(f"{results.uri}/{key} does not follow from the data: {difference}")


def _first_difference(stored: Any, fresh: Any, tolerance: float, path: str) -> str | None:
    if isinstance(stored, dict) and isinstance(fresh, dict):
        pairs = [(key, stored.get(key), fresh.get(key)) for key in stored | fresh]
    elif isinstance(stored, list | tuple) and isinstance(fresh, list | tuple):
        if len(stored) != len(fresh):
            return f"{path} has {len(stored)} entries, and should have {len(fresh)}"
        pairs = list(zip(range(len(fresh)), stored, fresh, strict=True))
    else:
        close = (
            isinstance(stored, float)
            and isinstance(fresh, float)
            and math.isclose(stored, fresh, rel_tol=tolerance, abs_tol=tolerance)
        )
        same = close or stored == fresh
        return None if same else f"{path} is {stored!r:.200}, and should be {fresh!r:.200}"
    for key, one, other in pairs:
        if difference := _first_difference(one, other, tolerance, f"{path}/{key}"):
            return difference
    return None
