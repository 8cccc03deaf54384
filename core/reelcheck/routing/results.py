"""Routing's results, from the replies that a manifest names and from nothing else."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from reelcheck.calls.answers import FAILED, Answer, ReplySummary
from reelcheck.calls.roles import RESOLUTION, Role, roles_of
from reelcheck.calls.served_by import origin_warnings
from reelcheck.errors import IntegrityError
from reelcheck.providers.types import Usage
from reelcheck.reliability.final_check import STEADY_VIDEOS
from reelcheck.results.routing import RoutingFigures, RoutingReport, Stage
from reelcheck.routing.figures import routing_figures
from reelcheck.routing.routed import Routed
from reelcheck.runs.labels import both_labels
from reelcheck.runs.plan import Plan, PlannedQuestion
from reelcheck.spec.evaluation import PRIMARY, RESOLVER
from reelcheck.store.backends import Store
from reelcheck.store.manifest import Entry
from reelcheck.store.replies import read_sealed_replies

_STAGES = {"primary": PRIMARY, "resolver": RESOLVER}


@dataclass(frozen=True)
class RoutingResults:
    rows: list[Routed]
    labels: dict[str, str]
    report: RoutingReport
    warnings: list[str]


def read_routing(
    plan: Plan,
    questions: Sequence[PlannedQuestion],
    entries: Sequence[Entry],
    replies: Store,
    labels: Store,
) -> RoutingResults:
    assert plan.routing
    roles = roles_of(plan)
    entries = [entry for entry in entries if entry.model in _STAGES.values()]
    stored = read_sealed_replies(replies, sorted({e.object for e in entries if e.object}))
    read = {name: ReplySummary.of(name, reply) for name, reply in stored}
    answers: dict[str, dict[str, Answer]] = defaultdict(dict)
    for entry in entries:
        answer = read[entry.object].answer if entry.object else FAILED
        answers[entry.question_id][entry.view] = answer
    rows = [
        _routed(question, roles[PRIMARY], answers[question.question_id]) for question in questions
    ]

    # Questions that share a reply have paid for it once.
    paid = {
        stage: [read[name] for name in {e.object for e in entries if e.object and e.model == role}]
        for stage, role in _STAGES.items()
    }
    stages = {stage: stage_of(roles[role], paid[stage]) for stage, role in _STAGES.items()}
    costs = [stage.cost_usd for stage in stages.values() if stage.cost_usd is not None]
    pilot, test = both_labels(plan, labels)
    figures = routing_figures(rows, pilot, test, plan.target_check)
    report = RoutingReport(
        **dict(figures),
        perturbed=plan.routing.primary.is_perturbed,
        stages=stages,
        cost_usd=sum(costs) if len(costs) == len(stages) else None,
    )
    warnings = _figure_warnings(rows, figures, report.perturbed)
    for stage, role in _STAGES.items():
        warnings += stage_warnings(roles[role], stages[stage], paid[stage])
    return RoutingResults(rows, pilot | test, report, warnings)


def _routed(question: PlannedQuestion, primary: Role, answers: Mapping[str, Answer]) -> Routed:
    samples = [(answers[call.slot], call.order) for call in primary.calls(question)]
    thinking = [a.usage.thinking for a, _ in samples if a.usage and a.usage.thinking is not None]
    resolution = answers.get(RESOLUTION)
    row = Routed(
        question_id=question.question_id,
        group_id=question.group_id,
        split=question.split,
        category=question.category,
        samples=[answer.letter(order) for answer, order in samples],
        sample_outcomes=[answer.outcome for answer, _ in samples],
        thinking_tokens=fmean(thinking) if thinking else None,
        resolver=resolution.letter(range(len(question.prompt.options))) if resolution else None,
        resolver_outcome=resolution.outcome if resolution else None,
    )
    if row.disagree != (resolution is not None):
        raise IntegrityError(
            f"the samples of question {row.question_id} do not read as they did when the manifest "
            "was sealed; run the Evaluation again"
        )
    return row


def stage_of(role: Role, receipts: Sequence[ReplySummary]) -> Stage:
    usages = [receipt.answer.usage for receipt in receipts if receipt.answer.usage]
    totals = {
        part: sum(getattr(usage, part) or 0 for usage in usages) for part in Usage.model_fields
    }
    versions = Counter(receipt.answer.model_version or "not given" for receipt in receipts)
    servers = Counter(receipt.server for receipt in receipts if receipt.server)
    return Stage(
        provider=role.model.provider,
        model=role.model.model,
        model_versions=dict(sorted(versions.items())),
        servers=dict(sorted(servers.items())),
        replies=len(receipts),
        seconds=math.fsum(receipt.latency_seconds for receipt in receipts),
        usage=Usage(**totals),
        cost_usd=math.fsum(map(role.tariff.cost, usages)) if role.tariff else None,
    )


def stage_warnings(role: Role, stage: Stage, receipts: Sequence[ReplySummary]) -> list[str]:
    warnings = origin_warnings(role, {receipt.origin for receipt in receipts})
    if role.tariff is None:
        warnings.append(f"The price of {stage.model} is not known, so no cost is given.")
    elif unmetered := sum(receipt.answer.usage is None for receipt in receipts):
        warnings.append(
            f"{role.name}: the cost omits {unmetered} replies with no full token count."
        )
    return warnings


def _figure_warnings(rows: Sequence[Routed], figures: RoutingFigures, perturbed: bool) -> list[str]:
    warnings = []
    if all(len(set(filter(None, row.samples))) < 2 for row in rows):
        advice = "" if perturbed else " If it is deterministic, set routing.primary.perturb."
        warnings.append(f"The primary's samples never gave different letters.{advice}")
    for stage, counts in figures.outcomes.items():
        lost = [
            kind for kind in counts if counts[kind] and kind not in ("right", "wrong", "unlabelled")
        ]
        if lost:
            listed = ", ".join(f"{counts[kind]} {kind}" for kind in lost)
            warnings.append(f"Calls of the {stage} that gave no letter: {listed}.")
    if unanswered := sum(row.answer is None and row.split != "unlabelled" for row in rows):
        warnings.append(f"Questions with no routed answer, which count as wrong: {unanswered}.")
    if 0 < figures.labelled_videos < STEADY_VIDEOS:
        warnings.append(
            f"Routing was judged on only {figures.labelled_videos} videos, so its intervals are "
            "too narrow to trust."
        )
    return warnings
