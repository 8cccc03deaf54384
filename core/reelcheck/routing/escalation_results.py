"""What the resolver made of a model's least reliable answers, and of others chosen otherwise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from reelcheck.calls.answers import ReplySummary
from reelcheck.calls.roles import roles_of
from reelcheck.results.routing import EscalationFigures, EscalationReport, Point
from reelcheck.routing.escalation import WAYS, Escalated, in_order
from reelcheck.routing.results import stage_of, stage_warnings
from reelcheck.runs.plan import Plan, PlannedQuestion
from reelcheck.spec.evaluation import ESCALATION
from reelcheck.stats.paired import Pairs, judge
from reelcheck.store.backends import Store
from reelcheck.store.manifest import Entry
from reelcheck.store.replies import read_sealed_replies

_STEPS = 20


@dataclass(frozen=True)
class EscalationResults:
    rows: list[Escalated]
    report: EscalationReport
    warnings: list[str]


def read_escalation(
    plan: Plan,
    questions: Sequence[PlannedQuestion],
    chosen: Sequence[Escalated],
    entries: Sequence[Entry],
    replies: Store,
    labels: Mapping[str, str],
) -> EscalationResults:
    role = roles_of(plan)[ESCALATION]
    objects = {entry.question_id: entry.object for entry in entries if entry.model == ESCALATION}
    stored = read_sealed_replies(replies, sorted(set(filter(None, objects.values()))))
    read = {name: ReplySummary.of(name, reply) for name, reply in stored}
    options = {question.question_id: len(question.prompt.options) for question in questions}

    def settled(row: Escalated) -> Escalated:
        if not (name := objects.get(row.question_id)):
            return replace(row, asked=row.question_id in objects)
        answer = read[name].answer
        return replace(
            row,
            asked=True,
            resolver=answer.letter(range(options[row.question_id])),
            cost_usd=role.tariff.cost(answer.usage) if role.tariff and answer.usage else None,
        )

    rows = list(map(settled, chosen))
    used = {objects.get(row.question_id) for row in rows if row.sent}
    receipts = [read[name] for name in sorted(filter(None, used))]
    stage = stage_of(role, receipts)
    report = EscalationReport(**dict(escalation_figures(plan, rows, labels)), resolver=stage)
    warnings = stage_warnings(role, stage, receipts)
    if silent := sum(row.sent and row.resolver is None for row in rows):
        warnings.append(
            f"The resolver gave no letter on {silent} questions; the own answer stands."
        )
    return EscalationResults(rows, report, warnings)


def escalation_figures(
    plan: Plan, rows: Sequence[Escalated], labels: Mapping[str, str]
) -> EscalationFigures:
    assert plan.trigger
    model, seed = plan.trigger.model, plan.target_check.seed
    test, sent = [row for row in rows if row.split == "test"], sum(row.sent for row in rows)
    verdict = f"The resolver was given the {sent} least reliable of {model}'s {len(rows)} answers."
    if not sent and not plan.trigger.share:
        verdict = f"No answer of {model} was routed: it has no threshold, or none fell below it."
    change = None
    if test:
        gold = np.array([labels[row.question_id] for row in test])
        correct = np.array([[row.own for row in test], [row.answer for row in test]]) == gold
        video = np.unique([row.group_id for row in test], return_inverse=True)[1]
        (change,) = judge([Pairs(correct, video)], seed)
        verdict += (
            f" On the test half, accuracy went from {change.before:.1%} to {change.after:.1%}, "
            f"which is {change.verdict}."
        )
    return EscalationFigures(
        model=model,
        verdict=verdict,
        questions=len(rows),
        sent=sent,
        sent_of_test=sum(row.sent for row in test),
        change=change,
        curves={way: _curve(in_order(test, way, seed), labels, way) for way in WAYS if test},
    )


def _curve(rows: Sequence[Escalated], labels: Mapping[str, str], way: str) -> list[Point]:
    """It ends at the first question that the resolver has not been asked."""
    known = list(takewhile(lambda row: row.asked, rows))
    gold = [labels[row.question_id] for row in known]
    steps = np.array(
        [
            ((row.second_opinion == right) - (row.own == right), row.cost_usd or 0)
            for row, right in zip(known, gold, strict=True)
        ]
    ).reshape(-1, 2)
    if way == "random" and len(known) == len(rows):
        steps[:] = steps.mean(axis=0)  # the mean over all orders
    totals = np.vstack([[0, 0], np.cumsum(steps, axis=0)])
    own = sum(row.own == labels[row.question_id] for row in rows)
    priced = any(row.cost_usd is not None for row in rows)
    counts = {min(len(known), step * len(rows) // _STEPS) for step in range(_STEPS + 1)}
    return [
        Point(
            share=count / len(rows),
            accuracy=(own + totals[count, 0]) / len(rows),
            cost_usd=totals[count, 1] if priced else None,
        )
        for count in sorted(counts)
    ]
