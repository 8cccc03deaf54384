"""A result's wrong answers. An unanswered question is one of them, as it is in the accuracy."""

from typing import NamedTuple

from reelcheck.runs.columns import tuples_in
from reelcheck.runs.output import ResultData


class Mistake(NamedTuple):
    model: str
    question_id: str
    answer: str  # the letter, or else why there is none
    label: str
    confidence: float | None  # the model's own
    category: str | None
    question: str | None


def mistakes_in(data: ResultData) -> dict[str, list[Mistake]]:
    """Return each model's mistakes on the labelled questions, the most confident first."""
    texts = dict(tuples_in(data.questions.table, "question_id", "question"))
    columns = ["model", "question_id", "letter", "outcome", "original_score", "category"]
    found: dict[str, list[Mistake]] = {}
    for row in data.answers.select(columns).to_pylist():
        own, key = found.setdefault(row["model"], []), row["question_id"]
        if (label := data.labels.get(key)) and row["letter"] != label:
            answer = row["letter"] or row["outcome"]
            about = (row["original_score"], row["category"], texts.get(key))
            own.append(Mistake(row["model"], key, answer, label, *about))
    for own in found.values():
        own.sort(key=lambda mistake: (-(mistake.confidence or 0), mistake.question_id))
    return found
