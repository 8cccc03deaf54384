"""Which of a panel model's answers go to the resolver. No label is read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import pyarrow as pa

from reelcheck import digests
from reelcheck.datasets.types import LETTERS, Split
from reelcheck.reliability.responses import Responses
from reelcheck.reliability.target_check import CheckOutcome, sealed_scores
from reelcheck.spec.evaluation import Trigger

WAYS = ("score", "confidence", "random")


@dataclass(frozen=True, slots=True)
class Escalated:
    question_id: str
    group_id: str
    split: Split
    own: str
    original_score: float
    score: float
    sent: bool = False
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
    """The first to be routed first. Ties fall by chance."""
    rows = sorted(rows, key=lambda row: digests.of_values("escalate", seed, row.question_id))
    if way == "random":
        return rows
    return sorted(rows, key=lambda row: row.score if way == "score" else row.original_score)


def choose(trigger: Trigger, responses: Responses, outcome: CheckOutcome) -> list[Escalated]:
    """Each question that the model answered. With no threshold and no share, none is sent."""
    model = responses.models.index(trigger.model)
    answers, scores = responses.answers(model), sealed_scores(responses, model, outcome)
    originals, subjects = responses.original_scores(model), responses.subjects
    rows = [
        Escalated(
            *(subjects[row].question_id, subjects[row].group_id, subjects[row].split),
            *(LETTERS[answers[row]], float(originals[row]), float(scores[row])),
        )
        for row in responses.rows(model)
    ]
    if trigger.share:
        count = most_sent(trigger, len(rows))
    else:
        threshold = outcome.decision.models[trigger.model].threshold
        count = sum(row.score < threshold.score for row in rows) if threshold else 0
    picks = [
        {row.question_id for row in in_order(rows, way, outcome.decision.settings.seed)[:count]}
        for way in (WAYS if trigger.baselines else WAYS[:1])
    ]
    return [
        replace(
            row, sent=row.question_id in picks[0], asked=any(row.question_id in p for p in picks)
        )
        for row in rows
    ]


def most_sent(trigger: Trigger, questions: int) -> int:
    return math.floor(Fraction(str(trigger.share or 1)) * questions)


_TYPES = {
    **dict.fromkeys(("original_score", "score", "cost_usd"), pa.float64()),
    **dict.fromkeys(("sent", "asked"), pa.bool_()),
}


def escalation_table(rows: Sequence[Escalated], labels: Mapping[str, str]) -> pa.Table:
    columns = {
        field: pa.array([getattr(row, field) for row in rows], _TYPES.get(field, pa.string()))
        for field in (*Escalated.__slots__, "answer")
    }
    correct = [r.answer == labels[r.question_id] if r.question_id in labels else None for r in rows]
    return pa.table(columns | {"correct": pa.array(correct, pa.bool_())})


def escalated_from_table(table: pa.Table) -> list[Escalated]:
    return [Escalated(**row) for row in table.select(Escalated.__slots__).to_pylist()]
