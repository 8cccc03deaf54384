"""Each model's answers with the scores that the decision gives them, and predictions.parquet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from reelcheck.datasets.types import LETTERS
from reelcheck.reliability.answers import ModelAnswers
from reelcheck.reliability.responses import Responses
from reelcheck.reliability.target_check import CheckOutcome, OpenedDecision, sealed_scores
from reelcheck.stats.aurc import Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions(ModelAnswers):
    """One model's answers, with the selected score of each."""

    all_scores: Floats  # for every row of `responses`
    all_probabilities: Floats
    threshold: float | None

    @cached_property
    def score(self) -> Floats:
        return self.all_scores[self.rows]

    @cached_property
    def probability(self) -> Floats:
        """The calibrated probability of being right; NaN if the pilot allowed no calibration."""
        return self.all_probabilities[self.rows]


def predict(opened: OpenedDecision) -> list[Predictions]:
    """Return each model's predictions under a stored decision."""
    return predictions_of(opened.responses, opened.outcome, opened.labels)


def predictions_of(
    responses: Responses, outcome: CheckOutcome, labels: Mapping[str, str]
) -> list[Predictions]:
    """Return each model's predictions, on the questions that it answered."""
    panel = []
    for model, name in enumerate(responses.models):
        scores = sealed_scores(responses, model, outcome)
        calibration = outcome.fitted.calibration.get(name)
        threshold = outcome.decision.models[name].threshold
        predictions = Predictions(
            responses,
            model,
            responses.rows(model),
            labels,
            all_scores=scores,
            all_probabilities=calibration.probability(scores) if calibration else scores * np.nan,
            threshold=threshold.score if threshold else None,
        )
        panel.append(predictions)
    return panel


def predictions_table(panel: Sequence[Predictions]) -> pa.Table:
    """Return the content of predictions.parquet: a row for each model and answered question."""
    return pa.concat_tables(_table(predictions) for predictions in panel)


def _table(predictions: Predictions) -> pa.Table:
    about = predictions.subjects.table
    return pa.table(
        {
            "question_id": about["question_id"],
            "group_id": about["group_id"],
            "split": about["split"],
            "model": pa.repeat(predictions.model, len(predictions)),
            "answer": pa.array(list(LETTERS)).take(predictions.answer),
            "correct": pa.array(predictions.correct, mask=predictions.gold < 0),
            "original_score": predictions.original_score,
            "score": predictions.score,
            "probability": pa.array(predictions.probability, from_pandas=True),
            "accepted": pa.nulls(len(predictions), pa.bool_())
            if predictions.threshold is None
            else predictions.score >= predictions.threshold,
            "category": about["category"],
        }
    )
