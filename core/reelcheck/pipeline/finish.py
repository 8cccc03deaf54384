"""The last steps of a run: decide and seal, and then evaluate and report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reelcheck.collect.failures import failure_warnings, group_failures, require_letter_mass
from reelcheck.comparison.baselines import compare_with_baseline
from reelcheck.comparison.marks import read_graded
from reelcheck.deployment.bundle import read_bundle
from reelcheck.deployment.scoring import adopted, bundle_warnings
from reelcheck.errors import IntegrityError
from reelcheck.files.versions import FileVersion
from reelcheck.pipeline.benchmark_scores import official_results
from reelcheck.pipeline.evaluate import count_questions, evaluate
from reelcheck.pipeline.gather import Collected, read_collected
from reelcheck.pipeline.previews import write_details
from reelcheck.planning.earlier_runs import open_development
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.report.write import publish
from reelcheck.results.report import Calls, Report, RunMetadata
from reelcheck.routing.escalation import choose, escalation_table
from reelcheck.routing.escalation_results import read_escalation
from reelcheck.routing.results import read_routing
from reelcheck.routing.routed import routed_table
from reelcheck.runs.history import note_finished
from reelcheck.runs.labels import both_labels
from reelcheck.runs.output import Results
from reelcheck.runs.plan import PinnedRun, Plan, read_plan, read_questions
from reelcheck.runs.sealing import copy_sealed, decide_and_seal, open_decision, seal
from reelcheck.spec.evaluation import ESCALATION, EvaluationSpec
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import Entry, read_manifest, seal_manifest
from reelcheck.studies.run import ParallelMap, map_here


@dataclass(frozen=True)
class ReportInputs:
    """What a report needs that is not in the store: settings outside the run's digest, and the
    driver's account of this attempt."""

    spec: EvaluationSpec
    series: str
    baseline: PinnedRun | None
    videos: Mapping[str, FileVersion]
    calls: Calls
    seconds: float
    charged_usd: float | None
    warnings: list[str]


def questions_to_escalate(namespace: Namespace, run: Run, manifest: str) -> set[str]:
    """This seals the decision, and opens no test label."""
    plan, entries = read_plan(run), read_manifest(run, manifest)
    assert plan.trigger
    collected = read_collected(plan, read_questions(run, plan), entries, namespace)
    rows = choose(plan.trigger, *open_decision(_decide(namespace, run, plan, collected, entries)))
    return {row.question_id for row in rows if row.asked}


def finish_run(
    namespace: Namespace,
    run: Run,
    manifest: str,
    inputs: ReportInputs,
    parallel_map: ParallelMap = map_here,
) -> Report:
    try:
        report = _report(namespace, run, manifest, inputs, parallel_map)
    except IntegrityError as error:
        if not error.uri.startswith((folder := run.results(manifest)).uri):
            raise
        advice = f"To decide again from the stored records, delete {folder.uri}/{layout.SEAL}"
        raise IntegrityError(f"{error}. {advice}", error.uri) from error
    run.set_finished(manifest)
    finished = PinnedRun(reference=run.reference, manifest=manifest)
    note_finished(namespace.history(inputs.series), finished)
    return report


def _report(
    namespace: Namespace,
    run: Run,
    manifest: str,
    inputs: ReportInputs,
    parallel_map: ParallelMap,
) -> Report:
    plan, results = read_plan(run), Results.of(run, manifest)
    entries, questions = read_manifest(run, manifest), read_questions(run, plan)
    failures, replies = group_failures(questions, entries), namespace.history(run.name).replies
    attempt = RunMetadata(
        calls=inputs.calls,
        seconds=inputs.seconds,
        charged_usd=inputs.charged_usd,
        warnings=inputs.warnings,
    )
    origin = attempt.extended(
        failure_warnings(failures),
        run=run.reference,
        failures=failures,
        quirks=plan.quirks,
        dataset_commits=plan.dataset_commits,
    )
    responses, routed, escalated = None, [], []
    if plan.panel:
        collected = read_collected(plan, questions, entries, namespace)
        responses, decided = collected.responses, _decide(namespace, run, plan, collected, entries)
        if decided.uri != results.folder.uri:
            copy_sealed(decided, results.folder)
        views = {view: sampling.frames for view, sampling in plan.panel.views.samplings().items()}
        origin = origin.extended(collected.warnings, views=views, panel=collected.panel)
        if bundle := read_bundle(run.store, plan):
            origin = origin.extended(bundle_warnings(bundle, responses))
    # All that follows opens the test labels, and so comes after the seal.
    pilot, test = both_labels(plan, run.store)
    if plan.trigger:
        chosen = choose(plan.trigger, *open_decision(results.folder))
        escalation = read_escalation(plan, questions, chosen, entries, replies, pilot | test)
        table, escalated = escalation_table(escalation.rows, pilot | test), escalation.rows
        results.folder.put(layout.ESCALATION, parquet.to_bytes(table))
        origin = origin.extended(escalation.warnings, escalation=escalation.report)
    elif plan.routing:
        routing = read_routing(plan, questions, entries, replies, run.store)
        table, routed = routed_table(routing.rows, routing.labels), routing.rows
        results.folder.put(layout.ROUTING, parquet.to_bytes(table))
        origin = origin.extended(routing.warnings, routing=routing.report)
    if official := official_results(plan, run.store, responses, routed, escalated):
        for key, content in official.files.items():
            results.folder.put(key, content)
        origin = origin.extended(official.warnings, benchmark=official.report)
    if plan.panel:
        report = evaluate(results, origin, inputs.spec.report.studies, parallel_map)
    else:
        report = Report(**dict(origin), questions=count_questions(q.split for q in questions))
    if watch := inputs.spec.regression:
        own = read_graded(results, report)
        found = compare_with_baseline(own, watch, inputs.baseline, namespace, inputs.series)
        report = report.extended([], regression=found)
    write_details(results, report, entries, replies, inputs.videos, inputs.spec)
    publish(results, report)
    return report


def _decide(
    namespace: Namespace, run: Run, plan: Plan, collected: Collected, entries: Sequence[Entry]
) -> Store:
    """Where the decision is sealed. What a trigger adds to the manifest cannot reopen it."""
    assert plan.panel
    for name, model in collected.panel.items():
        require_letter_mass(name, model.median_letter_mass, plan.panel.min_letter_mass)
    results = run.results(seal_manifest(run, [e for e in entries if e.model != ESCALATION]))
    if results.get(layout.SEAL) is not None:
        return results
    if bundle := read_bundle(run.store, plan):
        outcome = adopted(bundle, collected.responses)
        seal(collected.responses, DevelopmentRows(), outcome, results, plan.checksums)
    else:
        decide_and_seal(
            collected.responses,
            [open_development(namespace, pinned) for pinned in plan.development],
            plan.target_check,
            results=results,
            labels=run.store,
            label_checksums=plan.checksums,
        )
    return results
