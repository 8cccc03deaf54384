"""Auditing a result: every checksum again, and the verdict again from the records."""

import math
from typing import Any

from reelcheck.collected import read_collected
from reelcheck.errors import IntegrityError
from reelcheck.planning.plan import read_plan, read_questions
from reelcheck.reliability.final_check import final_check
from reelcheck.reliability.predictions import predict, predictions_table
from reelcheck.reliability.sealing import LABEL_FILES, Unsealed, unseal
from reelcheck.reliability.target_check import decide
from reelcheck.report.schema import Report
from reelcheck.report.write import count_questions
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_document, read_sealed
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import read_manifest

# A solver stops at a slightly different point on another CPU or BLAS.
_REFIT_TOLERANCE = 1e-3
_ROUNDING_TOLERANCE = 1e-9


def verify_run(namespace: Namespace, run: Run) -> Report:
    """Raise `IntegrityError` at the first object that is not what the run's plan leads to."""
    manifest = run.require_finished()
    plan, results = read_plan(run), run.results(manifest)
    for key in LABEL_FILES:
        read_sealed(run.store, key, plan.checksums[key])
    entries = read_manifest(run, manifest)
    collected = read_collected(plan, read_questions(run, plan), entries, namespace.records)
    unsealed = unseal(results, run.store)
    if not collected.responses.to_table().equals(unsealed.responses.to_table()):
        raise IntegrityError(f"{results.uri}/{layout.RESPONSES} differs from the run's records")
    if unsealed.outcome.decision.settings != plan.target_check:
        raise IntegrityError(f"{results.uri}/{layout.DECISION} has other settings than the plan")
    report = _recompute(results, unsealed)
    if (report.panel, report.failures) != (collected.panel, collected.failures):
        raise IntegrityError(f"{results.uri}/{layout.REPORT_JSON} differs from the run's records")
    return report


def verify_folder(folder: Store) -> Report:
    """The same for the output of `run` or `check`, starting from its responses."""
    report = _recompute(folder, unseal(folder, folder))
    if report.run:
        read_sealed(folder, layout.PLAN, report.run.partition("@")[2])
    return report


def _recompute(results: Store, unsealed: Unsealed) -> Report:
    def compare(key: str, stored: Any, recomputed: Any, tolerance: float) -> None:
        if difference := _first_difference(stored, recomputed, tolerance, ""):
            raise IntegrityError(f"{results.uri}/{key} does not follow from the data: {difference}")

    sealed = unsealed.outcome
    settings = sealed.decision.settings
    fresh = decide(unsealed.responses, unsealed.pilot_labels, unsealed.development, settings)
    for key, stored, recomputed in (
        (layout.DECISION, sealed.decision, fresh.decision),
        (layout.FITTED_MODELS, sealed.fitted, fresh.fitted),
    ):
        compare(key, stored.model_dump(), recomputed.model_dump(), _REFIT_TOLERANCE)
    for model, scores in fresh.pilot_scores.items():
        stored_scores = sealed.pilot_scores[model].tolist()
        compare(layout.PILOT_SCORES, stored_scores, scores.tolist(), _REFIT_TOLERANCE)

    panel = predict(unsealed)
    table = parquet.from_bytes(read_sealed(results, layout.PREDICTIONS), layout.PREDICTIONS)
    expected = predictions_table(panel).to_pydict()
    compare(layout.PREDICTIONS, table.to_pydict(), expected, _ROUNDING_TOLERANCE)
    report = read_document(results, layout.REPORT_JSON, Report)
    figures = {
        "questions": count_questions(unsealed.responses).model_dump(),
        "reliability": final_check(panel, sealed.decision).model_dump(),
    }
    compare(
        layout.REPORT_JSON, report.model_dump(include=set(figures)), figures, _ROUNDING_TOLERANCE
    )
    return report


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
