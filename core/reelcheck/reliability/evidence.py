"""What a learned score sees of one model's answers, and those answers with their labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reelcheck.datasets.types import Split
from reelcheck.reliability.estimators import BoostedTrees, Logistic
from reelcheck.reliability.features import feature_matrix
from reelcheck.reliability.pool import Opinions, Pool
from reelcheck.reliability.responses import Responses
from reelcheck.stats.aurc import Bools, Floats, Ints, aurc, gain

Estimator = Logistic | BoostedTrees | Pool


@dataclass(frozen=True, eq=False)
class Evidence:
    features: Floats
    opinions: Opinions
    answers: Ints
    original: Floats

    @classmethod
    def of(cls, responses: Responses, model: int) -> "Evidence":
        return cls(
            feature_matrix(responses, model),
            Opinions.of(responses),
            responses.answers(model),
            responses.original_scores(model),
        )

    def take(self, rows: Ints) -> "Evidence":
        return Evidence(
            self.features[rows], self.opinions.take(rows), self.answers[rows], self.original[rows]
        )

    def score(self, estimator: Estimator | None) -> Floats:
        if isinstance(estimator, Pool):
            return estimator.score(self.opinions, self.answers)
        return estimator.score(self.features) if estimator else self.original


@dataclass(frozen=True, eq=False)
class Half:
    """One model's answers to the pilot's questions, or to the test half's."""

    rows: Ints
    evidence: Evidence
    gold: Ints
    video: Ints
    videos: int

    @classmethod
    def of(
        cls, responses: Responses, model: int, split: Split, labels: Mapping[str, str]
    ) -> "Half":
        rows = responses.rows(model, split)
        videos, video = np.unique(responses.videos[rows], return_inverse=True)
        evidence = Evidence.of(responses, model).take(rows)
        return cls(rows, evidence, responses.gold(rows, labels), video, len(videos))

    @property
    def correct(self) -> Bools:
        return np.asarray(self.evidence.answers == self.gold)

    def gain_of(self, score: Floats) -> float:
        return float(gain(aurc(self.correct, self.evidence.original), aurc(self.correct, score)))


def has_both_classes(correct: Bools) -> bool:
    return bool(correct.any() and not correct.all())
