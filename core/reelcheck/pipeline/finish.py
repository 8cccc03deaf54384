"""The last steps of a run: decide and seal, assemble the results, and write the report.

`redraw` repeats only the last of these, for a result that is already finished.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from reelcheck.audit.run import audit_of
from reelcheck.calls.stated_protocol import dataset_of, protocol_of
from reelcheck.collect.failures import require_letter_mass
from reelcheck.comparison.baselines import compare_with_baseline
from reelcheck.comparison.grading import grade
from reelcheck.datasets.subtitles import Subtitles
from reelcheck.deployment.bundle import read_bundle
from reelcheck.deployment.scoring import adopted
from reelcheck.errors import InputError, IntegrityError
from reelcheck.parallel import ParallelMap, map_here
from reelcheck.pipeline.assemble import assemble
from reelcheck.pipeline.gather import Gathered, gather
from reelcheck.pipeline.repeat import Cache, find_cache, fingerprint
from reelcheck.pipeline.verify import checked_report
from reelcheck.planning.earlier_runs import open_development
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.responses import Responses
from reelcheck.reliability.target_check import OpenedDecision
from reelcheck.report.question_order import QuestionOrder
from reelcheck.report.write import publish
from reelcheck.results.report import Calls, Report
from reelcheck.results.reuse import ReusedReplies
from reelcheck.routing.escalation import choose
from reelcheck.runs.accuracy import accuracy_of, unanswered_warnings
from reelcheck.runs.answers import where
from reelcheck.runs.audit_files import SUSPECTS_CSV
from reelcheck.runs.columns import among, filtered, release_memory
from reelcheck.runs.history import note_finished
from reelcheck.runs.output import ResultData, Results
from reelcheck.runs.plan import PinnedRun, Plan, read_plan
from reelcheck.runs.result_files import require_room
from reelcheck.runs.sealing import (
    copy_sealed,
    decide_and_seal,
    open_decision,
    read_responses_table,
    seal,
    unseal,
)
from reelcheck.spec.analysis import Study
from reelcheck.spec.evaluation import ESCALATION, EvaluationSpec
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store
from reelcheck.store.checked import explained
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import Manifest
from reelcheck.studies.run import with_heavy_studies

if TYPE_CHECKING:
    from reelcheck.files.versions import FileVersion


@dataclass(frozen=True)
class ReportInputs:
    """What a report needs that is not in the store.

    These are the settings that do not enter the run's digest (studies, thumbnails and the
    baseline), and the calls, time, charges and warnings of this attempt.
    """

    spec: EvaluationSpec
    series: str
    baseline: PinnedRun | None
    videos: Mapping[str, "FileVersion"]
    calls: Calls
    reused_replies: dict[str, ReusedReplies]
    seconds: float
    charged_usd: float | None
    warnings: list[str]
    # By question id. The store has only each track's checksum, and the report shows the lines.
    subtitles: Mapping[str, Subtitles] = field(default_factory=dict)


def questions_to_escalate(namespace: Namespace, run: Run, manifest: str) -> set[str]:
    """Seal the decision, and return the questions to ask the resolver. No test label is opened."""
    plan = read_plan(run)
    assert plan.trigger
    listed = Manifest.read(run, manifest)
    folder = _decision_folder(run, plan, manifest, listed)
    gathered = gather(namespace, run, plan, listed)
    del listed  # the target check needs the memory
    if not gathered.escalates:
        return set()
    if folder.get(layout.SEAL) is None:
        _decide(namespace, run, gathered, folder)
    with explained(layout.repair_advice(run.name)):
        decision = open_decision(folder)
    return {row.question_id for row in choose(plan.trigger, *decision) if row.asked}


def finish_run(
    namespace: Namespace,
    run: Run,
    manifest: str,
    inputs: ReportInputs,
    parallel_map: ParallelMap = map_here,
) -> Report:
    """Write the results of a manifest, mark the run as finished, and return its report.

    Results that are already finished are kept. Only the figures of this attempt, and the
    comparison with the baseline, are renewed. A damaged record or reply raises `IntegrityError`
    with the object's `uri`.
    """
    report = _write_results(namespace, run, manifest, inputs, parallel_map)
    run.set_finished(manifest)
    finished = PinnedRun(reference=run.reference, manifest=manifest)
    note_finished(namespace.history(inputs.series), finished)
    return report


def redraw(
    results: Results, studies: Sequence[Study], parallel_map: ParallelMap = map_here
) -> Report:
    """Write the page and its tables again, with these studies added. No stored figure changes."""
    report = checked_report(results)
    results = results.to_redraw()
    if report.accuracy is None:
        report = _with_accuracy(results, report)
    if report.protocol is None and (plan := results.plan(report)):
        report = report.extended([], dataset=dataset_of(plan), protocol=protocol_of(plan))
    if studies:
        if report.reliability is None:
            raise InputError(
                f"{report.run or results.folder.uri} has no target check, which the studies need"
            )
        require_room(results.folder.store, [SUSPECTS_CSV], ())  # before the slow part
        decision = unseal(results.folder, results.planned)
        found = with_heavy_studies(report.studies, studies, decision, results.folder, parallel_map)
        report = report.extended([], studies=found)
    data = results.data(report)
    if report.accuracy and not report.audit:
        report = _with_audit(results, report, data)
    publish(results, report, data)
    results.save(redrawn=True)
    return report


def _with_accuracy(results: Results, report: Report) -> Report:
    """Add answers.parquet to a result of release 0.1, and return its report with accuracy."""
    answers = results.answers(report)
    results.folder.put(layout.ANSWERS, parquet.to_bytes(answers))
    accuracy, check = accuracy_of(answers), report.reliability
    sections = {"accuracy": accuracy, "reliability": check and check.with_plain_verdict()}
    return report.extended(unanswered_warnings(accuracy), **sections)


def _with_audit(results: Results, report: Report, data: ResultData) -> Report:
    """Audit a result from before there was an audit, and return its report with that."""
    stored = {
        layout.ANSWERS: True,
        layout.ROUTING: report.routing,
        layout.ESCALATION: report.escalation,
    }
    tables = {key: results.table(key) for key in stored if stored[key]}
    responses = (
        Responses.from_table(read_responses_table(results.folder)) if report.reliability else None
    )
    audit, files = audit_of(tables, data.labels, data.questions, responses)
    for key, table in files.items():
        results.folder.put(key, parquet.to_bytes(table))
    return report.extended([], audit=audit)


def _write_results(
    namespace: Namespace, run: Run, manifest: str, inputs: ReportInputs, parallel_map: ParallelMap
) -> Report:
    plan, earlier, settings = read_plan(run), Results.of(run, manifest), inputs.spec.report
    listed = Manifest.read(run, manifest)
    gathered = gather(namespace, run, plan, listed, parallel_map)
    if cache := find_cache(earlier, settings):
        del listed
        results = earlier.to_redraw()
        results.planned.read_all(list(plan.checksums))
        report, warnings = results.report(), cache.warnings
        data, complete = results.data(report, gathered.calls), True
        order = QuestionOrder.of(results, data)
    else:
        from reelcheck.pipeline.previews import Sources, write_previews  # imports Pillow

        results, decided = earlier.blank(), _decision_folder(run, plan, manifest, listed)
        del listed  # it is read again below, as keeping it would add 40 bytes a call to the peak
        decision = _decision(namespace, run, decided, gathered, results)
        if decision:
            results.reuse_from(earlier)
        assembled = assemble(gathered, decision, run.store)
        report = assembled.store(results.folder, settings.studies, parallel_map)
        data, warnings = assembled.data, report.warnings
        del gathered, decision, assembled  # the page needs little of what these hold
        release_memory()
        listed, order = Manifest.read(run, manifest), QuestionOrder.of(results, data)
        results.folder.put(layout.MANIFEST, listed.content)
        sources = Sources(namespace, listed, inputs.videos, inputs.subtitles)
        complete = write_previews(results, earlier, order, sources, inputs.spec)
    attempt = {
        "run": run.reference,
        "calls": inputs.calls,
        "reused_replies": inputs.reused_replies,
        "seconds": inputs.seconds,
        "charged_usd": inputs.charged_usd,
        "warnings": [*inputs.warnings, *warnings],
        "regression": None,
    }
    report = Report(**dict(report) | attempt)
    if watch := inputs.spec.regression:
        graded = replace(grade(results, report, data), is_repeat=_has_finished(run, manifest))
        found = compare_with_baseline(graded, watch, inputs.baseline, namespace, inputs.series)
        report = report.extended([], regression=found)
        del graded
    plots = publish(results, report, data, cache.plots if cache else {}, order)
    if complete:
        fresh = Cache(warnings=warnings, plots=plots, fingerprint=fingerprint(settings))
        results.folder.put(layout.CACHE, fresh.to_bytes())
    del data, order  # saving reads the largest files once more
    release_memory()
    results.save(redrawn=cache is not None)
    return report


def _has_finished(run: Run, manifest: str) -> bool:
    try:
        return run.finished_manifest() == manifest
    except IntegrityError:  # it did finish once, and this attempt writes the mark again
        return True


def _decision(
    namespace: Namespace, run: Run, decided: Store, gathered: Gathered, results: Results
) -> OpenedDecision | None:
    """Seal the decision unless it is sealed, copy it to `results`, and return it opened."""
    if not gathered.has_target_check:
        return None
    if decided.get(layout.SEAL) is None:
        _decide(namespace, run, gathered, decided)
    with explained(layout.repair_advice(run.name)):
        decision = unseal(decided, run.store)
    copy_sealed(decided, results.folder)
    return decision


def _decision_folder(run: Run, plan: Plan, manifest: str, listed: Manifest) -> Store:
    """Return where the decision belongs: with the manifest that has no escalated calls.

    The decision chooses those calls, so they must not lead to another decision.
    """
    if plan.trigger and among(listed.columns("model")["model"], [ESCALATION]).any():
        before = (b.filter(pc.not_equal(b["model"], ESCALATION)) for b in listed.batches())
        manifest = Manifest.of(before).seal(run)
    return run.results(manifest)


def _decide(namespace: Namespace, run: Run, gathered: Gathered, folder: Store) -> None:
    """Run the target check, or take an earlier run's decision, and seal it in `folder`."""
    plan, responses = gathered.plan, gathered.responses()
    assert plan
    assert plan.panel
    is_scored = gathered.calls["probabilities"].is_valid()
    scored = filtered(gathered.calls.select(["model", "letter_mass"]), is_scored)
    for model in responses.models:  # a call with no letter is unanswered, and has no say here
        mass = float(np.median(where(scored, model=model)["letter_mass"]))
        served = not plan.sources[model].is_local
        require_letter_mass(model, mass, plan.panel.min_letter_mass, served)
    if bundle := read_bundle(run.store, plan):
        seal(responses, DevelopmentRows(), adopted(bundle, responses), folder, plan.checksums)
    else:
        earlier = [open_development(namespace, pinned) for pinned in plan.development]
        decide_and_seal(responses, earlier, plan.target_check, folder, run.store, plan.checksums)
