"""Auditing a result: check every checksum, assemble it again, and compare with what is stored."""

import math
from collections.abc import Mapping
from functools import partial
from itertools import zip_longest
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from reelcheck import digests
from reelcheck.deployment.bundle import read_bundle
from reelcheck.deployment.scoring import adopted
from reelcheck.errors import IntegrityError
from reelcheck.pipeline.assemble import assemble
from reelcheck.pipeline.gather import Gathered, gather
from reelcheck.reliability.final_check import follows_from_own_figures
from reelcheck.reliability.responses import BASE_VIEW, QuestionInfo, Responses
from reelcheck.reliability.target_check import CheckOutcome, OpenedDecision, decide
from reelcheck.results.decision import ModelDecision
from reelcheck.results.report import Reliability, Report
from reelcheck.runs.answers import calls_in, rows_of, where, with_schema
from reelcheck.runs.audit_files import SUSPECTS, stored_probes
from reelcheck.runs.columns import among, distinct, filtered
from reelcheck.runs.final_answers import UNREADABLE
from reelcheck.runs.imported import find_imported
from reelcheck.runs.labels import both_labels
from reelcheck.runs.output import Results
from reelcheck.runs.plan import read_plan, read_questions_in
from reelcheck.runs.sealing import read_responses_table, read_seal, unseal
from reelcheck.runs.standings import standings_of
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.checked import explained
from reelcheck.store.documents import read_sealed
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import Manifest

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
    **dict.fromkeys(("warnings", "regression", "studies", "reused_replies"), True),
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
CORRECTED_VERDICT = (
    "Release 0.1 let a rounding error decide a criterion of the final check. The verdict given "
    "here is the corrected one."
)


def verify_run(namespace: Namespace, run: Run) -> Report:
    """Verify a stored run from its records and replies, and return its report.

    Raises `IntegrityError` at the first object that is not what the run's plan leads to.
    """
    manifest = run.require_finished()
    results = _untouched(Results.of(run, manifest))
    with explained(results.folder.way_out):
        gathered = gather(namespace, run, read_plan(run), Manifest.read(run, manifest))
        return _verify(results, results.report(), gathered, _NOT_COMPARED)


def verify_folder(folder: Store) -> Report:
    """Verify the output folder of `run` or `check` from its tables, and return its report."""
    return _verify_tables(_untouched(Results.at(folder)))


def checked_report(results: Results) -> Report:
    """Return a result's report, to draw it again.

    No checksum covers a report of release 0.1, so its figures are computed again.
    """
    results.require_unmixed()
    report = results.report()
    if report.accuracy is None and (check := _verify_tables(results, refit=False).reliability):
        report = _with_outcome_of(_with_later_fields(report, check), check)
    if report.standings is None:
        standings = standings_of(results.answers(report), report.model_pairs)
        report = report.extended([], standings=standings)
    return report


def _untouched(results: Results) -> Results:
    for folder in (results.planned, results.folder):
        folder.read_all(folder.list())
    results.require_unmixed()
    return results


def _verify_tables(results: Results, refit: bool = True) -> Report:
    report = results.report()
    with explained(results.folder.way_out):
        gathered = _gather_from_tables(results, report)
        return _verify(results, report, gathered, _NOT_COMPARED_IN_A_FOLDER, refit)


def _with_later_fields(stored: Report, fresh: Reliability | None) -> Report:
    """Add what release 0.1 did not store of a target check."""
    if not (fresh and stored.reliability) or stored.reliability.calls_per_question:
        return stored
    later = fresh.model_dump(include={"calls_per_question", "constant_confidence"}, by_alias=False)
    return stored.extended([], reliability=stored.reliability.model_copy(update=later))


def _with_outcome_of(stored: Report, fresh: Reliability) -> Report:
    """Correct a final check of release 0.1, which let a rounding error meet a criterion."""
    check = stored.reliability
    if not check or [one.met for one in check.criteria] == [one.met for one in fresh.criteria]:
        return stored
    outcome = {"criteria": fresh.criteria, "passed": fresh.passed, "verdict": fresh.verdict}
    return stored.extended([CORRECTED_VERDICT], reliability=check.model_copy(update=outcome))


def _gather_from_tables(results: Results, report: Report) -> Gathered:
    """Return a folder's calls. Only answers.parquet has those that gave no probabilities."""
    folder, plan, tables = results.folder, results.plan(report), {}
    if report.imported and (imported := find_imported(folder)):
        return Gathered.of_import(imported)
    if plan is None or report.reliability or folder.get(layout.SEAL):
        checksum = read_seal(folder)[layout.RESPONSES]
        tables[layout.RESPONSES] = read_responses_table(folder, checksum)
    for key, part in ((layout.ROUTING, report.routing), (layout.ESCALATION, report.escalation)):
        if part:
            tables[key] = results.table(key)
    if report.generating:
        tables[layout.GENERATED] = results.table(layout.GENERATED)
    calls, answers = calls_in(tables), results.answers(report)
    # A letter of a model that has sealed responses must come from them.
    sealed = pc.is_in(answers["model"], pa.array(distinct(calls["model"]), pa.string()))
    others = answers.filter(pc.or_(pc.is_null(answers["answer"]), pc.invert(sealed)))
    if report.generating:  # generated.parquet has their calls, even those with no letter
        others = others.filter(pc.invert(pc.is_in(others["model"], pa.array(report.generating))))
    base = with_schema(others, view=pa.repeat(BASE_VIEW, len(others)), letter=others["answer"])
    both = pa.concat_tables([calls, base])
    if plan:
        unreadable = where(answers, outcome=UNREADABLE)["question_id"].to_pylist()
        questions = read_questions_in(results.planned, plan)
        return Gathered(both, plan, questions, unreadable=unreadable, probes=stored_probes(folder))
    absent = filtered(answers, ~among(answers["question_id"], calls["question_id"]))
    about = {row["question_id"]: row for row in rows_of(absent, "group_id", "split", "category")}
    return Gathered(
        both, without_response=[QuestionInfo(**q, option_count=0) for q in about.values()]
    )


def _verify(
    results: Results, stored: Report, gathered: Gathered, skipped: Any, refit: bool = True
) -> Report:
    folder, plan = results.folder, gathered.plan
    if plan:
        both_labels(plan, results.planned)  # by the plan's checksums, not only the seal's
    decision = unseal(folder, results.planned) if gathered.has_target_check else None
    if decision and refit:
        _check_decision(results, gathered, decision)
    assembled = assemble(gathered, decision, results.planned)
    # A result from before the audit has none, and had no probes either.
    is_unaudited = not (stored.audit or len(gathered.probes) or SUSPECTS in folder.list())
    for key, table in assembled.tables.items():
        if key == SUSPECTS and is_unaudited:
            continue
        found = results.answers(stored) if key == layout.ANSWERS else results.table(key)
        if not found.equals(table):  # only then is each value compared, within the tolerance
            _compare(folder, key, found.to_pydict(), table.to_pydict())
    for key, content in assembled.submissions.items():
        read_sealed(folder, key, digests.of_bytes(content))
    fresh = assembled.report
    for name, model in stored.panel.items():
        if name in fresh.panel and not model.request_settings:  # release 0.1 recorded none
            fresh.panel[name] = fresh.panel[name].model_copy(update={"request_settings": {}})
    if not (plan or gathered.imported):  # the name that `check` was given follows from nothing
        fresh = fresh.extended([], dataset=stored.dataset)
    if stored.accuracy is None and decision and stored.reliability and fresh.reliability:
        # The figures are still compared below, so only a tie with a limit can end either way.
        limits = decision.outcome.decision.settings.final_check
        if follows_from_own_figures(stored.reliability, fresh.reliability, limits):
            stored = _with_outcome_of(stored, fresh.reliability)
    if stored.accuracy is None:  # release 0.1 stored none
        stored = stored.extended([], accuracy=fresh.accuracy)
    if stored.protocol is None:  # nor a protocol
        stored = stored.extended([], dataset=fresh.dataset, protocol=fresh.protocol)
    if stored.standings is None:  # nor standings
        stored = stored.extended([], standings=fresh.standings)
    if is_unaudited:
        fresh = fresh.extended([], audit=None)
    stored = _with_later_fields(stored, fresh.reliability)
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
    if gathered.is_from_store and not _are_same(gathered.responses(), opened.responses):
        raise IntegrityError(f"{folder.uri}/{layout.RESPONSES} differs from the run's records")
    if plan and not plan.taken_from and settings != plan.target_check:
        raise IntegrityError(f"{folder.uri}/{layout.DECISION} has other settings than the plan")
    if bundle := plan and read_bundle(results.planned, plan):
        _compare_decisions(folder, sealed, adopted(bundle, opened.responses))
        return
    given = (opened.responses, opened.pilot_labels, opened.development, settings)
    again = partial(decide, *given, stored=sealed.decision)
    try:
        _compare_decisions(folder, sealed, again())
    except IntegrityError as difference:
        try:  # release 0.1 took its folds from scikit-learn, which before 1.9 had others
            _compare_decisions(folder, sealed, again(stable_folds=False))
        except IntegrityError:
            raise difference from None


def _compare_decisions(folder: Store, sealed: CheckOutcome, fresh: CheckOutcome) -> None:
    stored = _decision_files(sealed)
    for key, content in _decision_files(fresh).items():
        _compare(folder, key, stored[key], content, _REFIT_TOLERANCE)


def _are_same(one: Responses, other: Responses) -> bool:
    pairs = zip_longest(one.table_parts(), other.table_parts())
    return all(mine and theirs and mine.equals(theirs) for mine, theirs in pairs)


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
