"""Each model's answers, with their sealed scores and whether they were right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reelcheck.datasets.types import LETTERS, Split
from reelcheck.reliability.responses import QuestionInfo, Responses
from reelcheck.reliability.target_check import CheckOutcome, OpenedDecision, sealed_scores
from reelcheck.stats.aurc import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Predictions:
    """Parallel arrays over the questions that one model answered."""

    model: str
    subjects: Sequence[QuestionInfo]
    video: Ints
    answer: Ints
    correct: Bools  # false where unlabelled
    original_score: Floats
    score: Floats
    probability: Floats  # NaN when the pilot allowed no calibration
    threshold: float | None

    def __len__(self) -> int:
        return len(self.subjects)

    def of_split(self, *splits: Split) -> "Predictions":
        return self.take([row for row, s in enumerate(self.subjects) if s.split in splits])

    def take(self, rows: Sequence[int]) -> "Predictions":
        index = np.array(rows, dtype=np.int64)
        return Predictions(
            self.model,
            [self.subjects[row] for row in rows],
            self.video[index],
            self.answer[index],
            self.correct[index],
            self.original_score[index],
            self.score[index],
            self.probability[index],
            self.threshold,
        )


def predict(unsealed: OpenedDecision) -> list[Predictions]:
    return predictions_of(unsealed.responses, unsealed.outcome, unsealed.labels)


def predictions_of(
    responses: Responses, outcome: CheckOutcome, labels: Mapping[str, str]
) -> list[Predictions]:
    labelled = np.flatnonzero(responses.splits != "unlabelled")
    panel = []
    for model, name in enumerate(responses.models):
        score = sealed_scores(responses, model, outcome)
        correct = np.zeros(len(score), dtype=bool)
        correct[labelled] = responses.correct(model, labelled, labels)
        calibration = outcome.fitted.calibration.get(name)
        threshold = outcome.decision.models[name].threshold
        everything = Predictions(
            model=name,
            subjects=responses.subjects,
            video=responses.videos,
            answer=responses.answers(model),
            correct=correct,
            original_score=responses.original_scores(model),
            score=score,
            probability=calibration.probability(score) if calibration else score * np.nan,
            threshold=threshold.score if threshold else None,
        )
        panel.append(everything.take(responses.rows(model).tolist()))
    return panel


def predictions_table(panel: Sequence[Predictions]) -> pa.Table:
    return pa.concat_tables(_table(predictions) for predictions in panel)


def _table(predictions: Predictions) -> pa.Table:
    def of_subject(field: str) -> pa.Array:
        return pa.array([getattr(subject, field) for subject in predictions.subjects], pa.string())

    unlabelled = np.array([subject.split == "unlabelled" for subject in predictions.subjects])
    return pa.table(
        {
            "question_id": of_subject("question_id"),
            "group_id": of_subject("group_id"),
            "split": of_subject("split"),
            "model": [predictions.model] * len(predictions),
            "answer": [LETTERS[answer] for answer in predictions.answer],
            "correct": pa.array(predictions.correct, mask=unlabelled),
            "original_score": predictions.original_score,
            "score": predictions.score,
            "probability": pa.array(predictions.probability, from_pandas=True),
            "accepted": pa.nulls(len(predictions), pa.bool_())
            if predictions.threshold is None
            else predictions.score >= predictions.threshold,
            "category": of_subject("category"),
        }
    )
