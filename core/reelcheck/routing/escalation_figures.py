"""The figures of routing by confidence: the change in accuracy, and accuracy against cost."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

import numpy as np

from reelcheck.results.routing import EscalationFigures, Point
from reelcheck.routing.escalation import WAYS, Escalated, in_order
from reelcheck.runs.plan import Plan
from reelcheck.stats.paired import Pairs, judge

_STEPS = 20


def escalation_figures(
    plan: Plan, rows: Sequence[Escalated], labels: Mapping[str, str]
) -> EscalationFigures:
    """Return what the resolver's answers changed on the test split."""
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
            f" On the test split, accuracy went from {change.before:.1%} to {change.after:.1%}, "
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
    """Return accuracy and cost as more rows are routed, up to the first one not asked."""
    known = list(takewhile(lambda row: row.asked, rows))
    steps = np.zeros((len(known), 2))  # what each row adds to the right answers, and to the cost
    for step, row in zip(steps, known, strict=True):
        gold = labels[row.question_id]
        step[:] = (row.second_opinion == gold) - (row.own == gold), row.cost_usd or 0
    if way == "random" and len(known) == len(rows):
        steps[:] = steps.mean(axis=0)  # the mean over all orders
    totals = np.vstack([[0, 0], np.cumsum(steps, axis=0)])
    own = sum(row.own == labels[row.question_id] for row in rows)
    priced = any(row.cost_usd is not None for row in rows)
    counts = {min(len(known), part * len(rows) // _STEPS) for part in range(_STEPS + 1)}
    points = []
    for count in sorted(counts):
        gained, cost_usd = totals[count]
        share, accuracy = count / len(rows), (own + gained) / len(rows)
        points.append(Point(share=share, accuracy=accuracy, cost_usd=cost_usd if priced else None))
    return points
