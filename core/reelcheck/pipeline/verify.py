"""Auditing a result: check every checksum, assemble it again, and compare with what is stored."""

import math
from collections.abc import Mapping
from typing import Any

from reelcheck import digests
from reelcheck.deployment.bundle import read_bundle
from reelcheck.deployment.scoring import adopted
from reelcheck.errors import IntegrityError
from reelcheck.pipeline.assemble import assemble
from reelcheck.pipeline.gather import Gathered, gather
from reelcheck.reliability.target_check import CheckOutcome, OpenedDecision, decide
from reelcheck.results.decision import ModelDecision
from reelcheck.results.report import Report
from reelcheck.runs.answers import NO_ANSWERS, calls_in
from reelcheck.runs.labels import both_labels
from reelcheck.runs.output import Results
from reelcheck.runs.plan import read_plan, read_questions_in
from reelcheck.runs.sealing import unseal
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_sealed
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import read_manifest

_ROUNDING_TOLERANCE = 1e-9
# A solver stops at a slightly different point on another CPU or BLAS.
_REFIT_TOLERANCE = 1e-3
# That can swap two answers in a baseline's ranking, which moves its gain by more.
_BASELINE_TOLERANCE = 0.05

# Fields are named as pydantic's `exclude` takes them. Sentences are left out, since another
# version may word them differently. The figures and codes behind them are all compared.
_DECISION_SENTENCES: Any = {"models": {"__all__": {"reason", "unavailable"}}}
_NOT_COMPARED: Any = {
    **dict.fromkeys(("reelcheck_version", "run", "seconds", "calls", "charged_usd"), True),
    **dict.fromkeys(("warnings", "regression", "studies"), True),
    "reliability": {"verdict": True, "criteria": {"__all__": {"requirement"}}}
    | _DECISION_SENTENCES,
    "routing": {"verdict"},
    "escalation": {"verdict"},
    "benchmark": {"caveat"},
}
# An output folder has no records or replies, from which these come.
_NOT_COMPARED_IN_A_FOLDER: Any = _NOT_COMPARED | {
    "panel": True,
    "failures": True,
    "routing": {"verdict", "stages", "cost_usd"},
    "escalation": {"verdict", "resolver"},
}
_STUDY_TOLERANCES = {"unanimity": _ROUNDING_TOLERANCE, "baselines": _BASELINE_TOLERANCE}


def verify_run(namespace: Namespace, run: Run) -> Report:
    """Verify a stored run from its records and replies, and return its report.

    Raises `IntegrityError` at the first object that is not what the run's plan leads to.
    """
    manifest, plan = run.require_finished(), read_plan(run)
    results = Results.of(run, manifest)
    gathered = gather(namespace, run, plan, read_manifest(run, manifest))
    return _verify(results, results.report(), gathered, _NOT_COMPARED)


def verify_folder(folder: Store) -> Report:
    """Verify the output folder of `run` or `check` from its tables, and return its report."""
    results = Results(folder, folder)
    report = results.report()
    gathered = Gathered(NO_ANSWERS)
    if plan := results.plan(report):
        # The panel's calls are not needed here: they are sealed with the decision.
        keys = [layout.ESCALATION if plan.trigger else layout.ROUTING] if plan.routing else []
        calls = calls_in({key: results.table(key) for key in keys})
        gathered = Gathered(calls, plan, read_questions_in(folder, plan))
    return _verify(results, report, gathered, _NOT_COMPARED_IN_A_FOLDER)


def _verify(results: Results, stored: Report, gathered: Gathered, skipped: Any) -> Report:
    folder, plan = results.folder, gathered.plan
    if plan:
        both_labels(plan, results.planned)  # by the plan's checksums, not only the seal's
    decision = unseal(folder, results.planned) if plan is None or plan.panel else None
    if decision:
        _check_decision(results, gathered, decision)
    assembled = assemble(gathered, decision, results.planned)
    for key, table in assembled.tables.items():
        _compare(folder, key, results.table(key).to_pydict(), table.to_pydict())
    for key, content in assembled.submissions.items():
        read_sealed(folder, key, digests.of_bytes(content))
    fresh = assembled.report
    _compare(folder, layout.REPORT_JSON, _figures(stored, skipped), _figures(fresh, skipped))
    for study, tolerance in _STUDY_TOLERANCES.items():
        given, found = (r.model_dump(include={"studies": {study}}) for r in (stored, fresh))
        _compare(folder, layout.REPORT_JSON, given, found, tolerance)
    # The stored verdicts were not compared, so the caller gets those that were computed here.
    verdicts = {
        name: getattr(stored, name).model_copy(update={"verdict": part.verdict})
        for name in ("reliability", "routing", "escalation")
        if (part := getattr(fresh, name))
    }
    return stored.extended([], **verdicts)


def _figures(report: Report, skipped: Any) -> dict[str, Any]:
    models = report.reliability.models if report.reliability else {}
    return report.model_dump(exclude=skipped) | _unavailable(models)


def _unavailable(models: Mapping[str, ModelDecision]) -> dict[str, Any]:
    """Return which candidates could not be fitted, without the sentences that say why."""
    return {"unavailable": {name: sorted(model.unavailable) for name, model in models.items()}}


def _check_decision(results: Results, gathered: Gathered, opened: OpenedDecision) -> None:
    """Make the decision again from the sealed responses and the pilot's labels."""
    folder, plan, sealed = results.folder, gathered.plan, opened.outcome
    settings = sealed.decision.settings
    if gathered.entries and not gathered.responses().to_table().equals(opened.responses.to_table()):
        raise IntegrityError(f"{folder.uri}/{layout.RESPONSES} differs from the run's records")
    if plan and not plan.taken_from and settings != plan.target_check:
        raise IntegrityError(f"{folder.uri}/{layout.DECISION} has other settings than the plan")
    if bundle := plan and read_bundle(results.planned, plan):
        fresh = adopted(bundle, opened.responses)
    else:
        fresh = decide(opened.responses, opened.pilot_labels, opened.development, settings)
    stored = _decision_files(sealed)
    for key, content in _decision_files(fresh).items():
        _compare(folder, key, stored[key], content, _REFIT_TOLERANCE)


def _decision_files(outcome: CheckOutcome) -> dict[str, Any]:
    """Return what is compared of each of a decision's files, by file name."""
    figures = outcome.decision.model_dump(exclude=_DECISION_SENTENCES)
    return {
        layout.DECISION: figures | _unavailable(outcome.decision.models),
        layout.FITTED_MODELS: outcome.fitted.model_dump(),
        layout.PILOT_SCORES: {name: s.tolist() for name, s in outcome.pilot_scores.items()},
    }


def _compare(
    folder: Store, key: str, stored: Any, fresh: Any, tolerance: float = _ROUNDING_TOLERANCE
) -> None:
    if difference := _first_difference(stored, fresh, tolerance, ""):
        raise IntegrityError(f"{folder.uri}/{key} does not follow from the data: {difference}")


def _first_difference(stored: Any, fresh: Any, tolerance: float, path: str) -> str | None:
    if isinstance(stored, dict) and isinstance(fresh, dict):
        pairs = [(key, stored.get(key), fresh.get(key)) for key in stored | fresh]
    elif isinstance(stored, list | tuple) and isinstance(fresh, list | tuple):
        if len(stored) != len(fresh):
            return f"{path} has {len(stored)} entries, and should have {len(fresh)}"
        pairs = list(zip(range(len(fresh)), stored, fresh, strict=True))
    else:
        same = stored == fresh
        if isinstance(stored, float) and isinstance(fresh, float):
            same = math.isclose(stored, fresh, rel_tol=tolerance, abs_tol=tolerance)
        return None if same else f"{path} is {stored!r:.200}, and should be {fresh!r:.200}"
    for key, one, other in pairs:
        if difference := _first_difference(one, other, tolerance, f"{path}/{key}"):
            return difference
    return None
