"""Routing by confidence: which of a panel model's answers go to the resolver."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import pyarrow as pa

from reelcheck import digests
from reelcheck.datasets.types import LETTERS
from reelcheck.reliability.responses import Responses
from reelcheck.reliability.target_check import CheckOutcome, sealed_scores
from reelcheck.routing.second_opinion import SecondOpinion
from reelcheck.runs.answers import rows_of, where
from reelcheck.runs.columns import tuples_in
from reelcheck.spec.evaluation import ESCALATION, Trigger

# The orders in which answers can be routed. The last two are baselines for the first.
WAYS = ("score", "confidence", "random")


@dataclass(frozen=True, slots=True)
class Escalated(SecondOpinion):
    """One row of escalation.parquet: a model's own answer, and the resolver's if it was asked."""

    own: str
    original_score: float
    score: float
    sent: bool = False  # whether the resolver's answer is taken
    asked: bool = False  # also when that was for a baseline, or by an earlier run
    resolver: str | None = None
    cost_usd: float | None = None

    @property
    def second_opinion(self) -> str:
        return self.resolver or self.own

    @property
    def answer(self) -> str:
        return self.second_opinion if self.sent else self.own


def in_order(rows: Sequence[Escalated], way: str, seed: int) -> list[Escalated]:
    """Return the rows in the order in which they would be routed. Ties are broken at random."""
    rows = sorted(rows, key=lambda row: digests.of_values("escalate", seed, row.question_id))
    if way == "random":
        return rows
    return sorted(rows, key=lambda row: row.score if way == "score" else row.original_score)


def choose(trigger: Trigger, responses: Responses, outcome: CheckOutcome) -> list[Escalated]:
    """Return a row for each question that the model answered, marking those to send.

    No label is read. With neither a threshold nor a share, none is sent.
    """
    model = responses.models.index(trigger.model)
    answers, scores = responses.answers(model), sealed_scores(responses, model, outcome)
    originals, answered = responses.original_scores(model), responses.rows(model)
    subjects = tuples_in(
        responses.subjects.table.take(answered), "question_id", "group_id", "split"
    )
    rows = []
    for row, (key, group, split) in zip(answered, subjects, strict=True):
        own = LETTERS[answers[row]]
        rows.append(Escalated(key, group, split, own, float(originals[row]), float(scores[row])))
    if trigger.share:
        count = most_sent(trigger, len(rows))
    else:
        threshold = outcome.decision.models[trigger.model].threshold
        count = sum(row.score < threshold.score for row in rows) if threshold else 0
    picks = [
        {row.question_id for row in in_order(rows, way, outcome.decision.settings.seed)[:count]}
        for way in (WAYS if trigger.baselines else WAYS[:1])
    ]
    sent, asked = picks[0], set().union(*picks)
    return [replace(r, sent=r.question_id in sent, asked=r.question_id in asked) for r in rows]


def most_sent(trigger: Trigger, questions: int) -> int:
    """Return the most questions that the trigger can send."""
    return math.floor(Fraction(str(trigger.share or 1)) * questions)


def with_replies(chosen: Sequence[Escalated], calls: pa.Table) -> list[Escalated]:
    """Return the rows with the resolver's answers filled in from the table of calls."""
    rows = {row.question_id: replace(row, asked=False) for row in chosen}
    for reply in rows_of(where(calls, model=ESCALATION), "letter", "cost_usd"):
        if row := rows.get(key := reply["question_id"]):
            letter, cost_usd = reply["letter"], reply["cost_usd"]
            rows[key] = replace(row, asked=True, resolver=letter, cost_usd=cost_usd)
    return list(rows.values())
