"""Assembling a result from the table of calls, for `run`, `check` and `verify` alike.

Each step returns its own section, and nothing is written until `Assembled.store`. `verify`
assembles again, and compares with what is stored.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from reelcheck.audit.run import audit_of
from reelcheck.calls.stated_protocol import dataset_of, protocol_of
from reelcheck.collect.failures import failure_warnings, group_failures
from reelcheck.comparison.compare import compare_models
from reelcheck.datasets.read import find_format
from reelcheck.deployment.bundle import read_bundle
from reelcheck.deployment.scoring import bundle_warnings
from reelcheck.parallel import ParallelMap, map_here
from reelcheck.pipeline.benchmark_scores import benchmark_scores
from reelcheck.pipeline.gather import Gathered
from reelcheck.pipeline.provenance import describe_model, describe_stage
from reelcheck.reliability.final_check import final_check, fragility_warnings
from reelcheck.reliability.predictions import Predictions, predict, predictions_table
from reelcheck.reliability.responses import Subjects
from reelcheck.reliability.target_check import OpenedDecision
from reelcheck.results.generation import ReplyOutcomes
from reelcheck.results.report import QuestionCounts, Report
from reelcheck.results.routing import EscalationReport, RoutingReport
from reelcheck.routing.escalation import choose, with_replies
from reelcheck.routing.escalation_figures import escalation_figures
from reelcheck.routing.figures import routing_figures
from reelcheck.routing.routed import routed_questions, routing_warnings
from reelcheck.routing.second_opinion import second_opinion_table
from reelcheck.runs.accuracy import accuracy_of, tie_warnings, unanswered_warnings
from reelcheck.runs.answers import Tables, generated_file, where
from reelcheck.runs.audit_files import PROBES
from reelcheck.runs.benchmark_questions import read_slices
from reelcheck.runs.columns import among, filtered, release_memory
from reelcheck.runs.final_answers import answers_file, final_answers_in
from reelcheck.runs.labels import both_labels
from reelcheck.runs.output import ResultData
from reelcheck.runs.plan import Plan
from reelcheck.runs.standings import standings_of
from reelcheck.spec.analysis import Study
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store
from reelcheck.store.manifest import entries_in
from reelcheck.studies.run import standard_studies, with_heavy_studies

Labels = Mapping[str, str]


@dataclass(frozen=True)
class Assembled:
    """A whole result in memory. Its report says nothing yet of the attempt that made it."""

    report: Report
    data: ResultData
    tables: dict[str, pa.Table]
    submissions: dict[str, bytes]
    decision: OpenedDecision | None

    def store(
        self, folder: Store, studies: Sequence[Study], parallel_map: ParallelMap = map_here
    ) -> Report:
        """Write the tables and submissions, and return the report with the optional studies."""
        for key, table in self.tables.items():
            folder.put(key, parquet.to_bytes(table))
        for key, content in self.submissions.items():
            folder.put(key, content)
        if self.decision is None:
            return self.report
        standard = self.report.studies
        found = with_heavy_studies(standard, studies, self.decision, folder, parallel_map)
        return self.report.extended([], studies=found)


@dataclass(frozen=True)
class _Section:
    fields: dict[str, Any]  # of the report
    warnings: list[str]
    tables: dict[str, pa.Table] = field(default_factory=dict)


def assemble(gathered: Gathered, decision: OpenedDecision | None, planned: Store) -> Assembled:
    """Compute every figure of a result. There is no `decision` without probabilities.

    This opens the test labels, which is why it takes a decision that is already sealed.
    """
    plan, sections = gathered.plan, []
    submissions: dict[str, bytes] = {}
    if plan:
        pilot, test = (
            (decision.pilot_labels, decision.test_labels)
            if decision
            else both_labels(plan, planned)
        )
        sections.append(_run_section(plan, gathered))
        if plan.panel:
            sections.append(_panel_section(plan, gathered, decision, planned))
        if plan.generating:
            sections.append(_generating_section(plan.generating, gathered))
        if gathered.escalates and decision:
            sections.append(_escalation_section(plan, gathered, decision))
        elif plan.routing and not plan.trigger:
            sections.append(_routing_section(plan, gathered, pilot, test))
    elif imported := gathered.imported:
        pilot, test, origin = {}, imported.labels, imported.summary()
        sections.append(_Section({"imported": origin, "dataset": origin.run_dataset}, []))
        sections.append(_generating_section(imported.models, gathered))
    release_memory()
    predicted = predict(decision) if decision else []
    if decision:
        sections.append(_target_check_section(decision, predicted))
    labels = decision.labels if decision else {**pilot, **test}
    tables = {key: table for section in sections for key, table in section.tables.items()}
    subjects = gathered.questions.table
    if decision and not plan:
        both = (decision.responses.subjects, Subjects.of(gathered.without_response))
        subjects = pa.concat_tables(own.table for own in both)
    answers = answers_file(plan, subjects, labels, gathered.calls, tables, gathered.unreadable)
    accuracy = accuracy_of(answers, read_slices(planned, plan) if plan else None)
    doubts = [*unanswered_warnings(accuracy), *tie_warnings(gathered.calls)]
    sections.insert(0, _Section({"accuracy": accuracy}, doubts))
    tables[layout.ANSWERS] = answers
    sections.append(_pairs_section(plan, decision, predicted, answers))
    final = final_answers_in(tables)
    if plan and layout.ROSTER in plan.checksums and find_format(plan.dataset.format).metrics:
        benchmark, submissions, warnings = benchmark_scores(plan, planned, final, labels)
        sections.append(_Section({"benchmark": benchmark}, warnings))
    release_memory()
    sections.append(audited := _audit_section(gathered, decision, labels, tables))
    tables |= audited.tables
    release_memory()

    splits = (decision.responses.subjects.table if decision else subjects)["split"]
    counts = {split: int(among(splits, [split]).sum()) for split in QuestionCounts.model_fields}
    report = Report(
        **{name: value for section in sections for name, value in section.fields.items()},
        questions=QuestionCounts(**counts),
        warnings=[warning for section in sections for warning in section.warnings],
    )
    data = ResultData(plan, gathered.questions, labels, final, gathered.calls)
    return Assembled(report, data, tables, submissions, decision)


def _run_section(plan: Plan, gathered: Gathered) -> _Section:
    failed = entries_in(gathered.failed) if gathered.failed else ()
    failures = group_failures(gathered.questions, failed)
    fields = {"failures": failures, "quirks": plan.quirks, "dataset_commits": plan.dataset_commits}
    about = {"dataset": dataset_of(plan), "protocol": protocol_of(plan)}
    left_out = {"rows_left_out": plan.rows_left_out}
    return _Section(fields | about | left_out, failure_warnings(failures))


def _panel_section(
    plan: Plan, gathered: Gathered, decision: OpenedDecision | None, planned: Store
) -> _Section:
    assert plan.panel
    panel, warnings = {}, []
    for model in plan.panel.models if gathered.is_from_store else ():
        panel[model.name], own = describe_model(plan, model, gathered.calls)
        warnings += own
    if silent := sorted(plan.setups.keys() - gathered.scored_models):
        effect = "The target check leaves that out" if decision else "There is no target check"
        effect += ", and nothing was routed" if plan.trigger and not gathered.escalates else ""
        warnings.append(f"{', '.join(silent)} gave no option's letter at all. {effect}.")
    if decision and (bundle := read_bundle(planned, plan)):
        warnings += bundle_warnings(bundle, decision.responses)
    seen = protocol_of(plan).of_model(*(model.name for model in plan.panel.models)).frames
    views = {view: one.count for own in seen.values() for view, one in own.items() if one.count}
    return _Section({"panel": panel, "views": views}, warnings)


def _generating_section(models: Sequence[str], gathered: Gathered) -> _Section:
    table, outcomes = generated_file(gathered.calls, models), {}
    for model in sorted(models):
        outcomes[model] = ReplyOutcomes(**Counter(where(table, model=model)["outcome"].to_pylist()))
    return _Section({"generating": outcomes}, [], {layout.GENERATED: table})


def _pairs_section(
    plan: Plan | None,
    decision: OpenedDecision | None,
    predicted: Sequence[Predictions],
    answers: pa.Table,
) -> _Section:
    pairs = []
    if decision or (plan and plan.generating):
        settings = decision.outcome.decision.settings if decision else plan and plan.target_check
        assert settings
        pairs = compare_models(predicted, settings.seed, answers, plan.generating if plan else ())
    return _Section({"model_pairs": pairs, "standings": standings_of(answers, pairs)}, [])


def _audit_section(
    gathered: Gathered, decision: OpenedDecision | None, labels: Labels, tables: Tables
) -> _Section:
    responses = decision.responses if decision else None
    wanted = gathered.plan.probes if gathered.plan else ()
    audit, files = audit_of(tables, labels, gathered.questions, responses, gathered.probes, wanted)
    warnings = []
    if wanted and not audit:
        warnings.append(f"There is no audit without labels. The probes' answers are in {PROBES}.")
    return _Section({"audit": audit}, warnings, files)


def _target_check_section(decision: OpenedDecision, panel: list[Predictions]) -> _Section:
    reliability = final_check(panel, decision.outcome.decision)
    fields = {"reliability": reliability, "studies": standard_studies(decision, panel)}
    gaps = [] if reliability.skipped else decision.responses.gaps()
    warnings = [*gaps, *fragility_warnings(reliability)]
    return _Section(fields, warnings, {layout.PREDICTIONS: predictions_table(panel)})


def _routing_section(plan: Plan, gathered: Gathered, pilot: Labels, test: Labels) -> _Section:
    assert plan.routing
    primary, stages = plan.routing.primary, {}
    rows = routed_questions(gathered.questions, gathered.calls, primary.samples)
    figures = routing_figures(rows, pilot, test, plan.target_check)
    warnings = routing_warnings(rows, figures, primary.is_perturbed)
    for stage, name in (("primary", PRIMARY), ("resolver", RESOLVER)):
        stages[stage], own = describe_stage(plan, name, gathered.calls)
        warnings += own
    costs = [stage.cost_usd for stage in stages.values() if stage.cost_usd is not None]
    report = RoutingReport(
        **dict(figures),
        perturbed=primary.is_perturbed,
        stages=stages,
        cost_usd=sum(costs) if len(costs) == len(stages) else None,
    )
    table = second_opinion_table(rows, {**pilot, **test})
    return _Section({"routing": report}, warnings, {layout.ROUTING: table})


def _escalation_section(plan: Plan, gathered: Gathered, decision: OpenedDecision) -> _Section:
    assert plan.trigger
    calls = gathered.calls
    rows = with_replies(choose(plan.trigger, decision.responses, decision.outcome), calls)
    sent = [row.question_id for row in rows if row.sent]
    of_sent = filtered(calls, among(calls["question_id"], sent))
    resolver, warnings = describe_stage(plan, ESCALATION, of_sent)
    if silent := sum(row.sent and row.resolver is None for row in rows):
        warnings.append(
            f"The resolver gave no letter on {silent} questions, so the own answer stands there."
        )
    figures = escalation_figures(plan, rows, decision.labels)
    report = EscalationReport(**dict(figures), resolver=resolver)
    table = second_opinion_table(rows, decision.labels)
    return _Section({"escalation": report}, warnings, {layout.ESCALATION: table})
