"""One model's answers to a selection of the questions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from reelcheck.datasets.types import Split
from reelcheck.reliability.estimators import BoostedTrees, Logistic
from reelcheck.reliability.features import feature_matrix
from reelcheck.reliability.pool import Pool
from reelcheck.reliability.responses import Responses, Subjects
from reelcheck.stats.aurc import Bools, Floats, Ints, aurc, gain

Estimator = Logistic | BoostedTrees | Pool


@dataclass(frozen=True, eq=False)
class ModelAnswers:
    """One model's answers to some rows of `responses`. Each array has an entry for each row.

    The arrays are computed on first use. Only `gold` and `correct` read the labels.
    """

    responses: Responses
    model_index: int
    rows: Ints
    labels: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, responses: Responses, model: int, split: Split | None, labels: Mapping[str, str]
    ) -> Self:
        """Return all the answers that the model gave in one split, or with None in any."""
        return cls(responses, model, responses.rows(model, split), labels)

    def of_split(self, *splits: Split) -> Self:
        return replace(self, rows=self.rows[np.isin(self.responses.splits[self.rows], splits)])

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def model(self) -> str:
        return self.responses.models[self.model_index]

    @property
    def subjects(self) -> Subjects:
        return self.responses.subjects.take(self.rows)

    @cached_property
    def video(self) -> Ints:
        """Each answer's video, numbered among all the videos of the dataset."""
        return self.responses.videos[self.rows]

    @cached_property
    def own_video(self) -> Ints:
        """Each answer's video, numbered from 0 among the videos of these answers."""
        return np.unique(self.video, return_inverse=True)[1]

    @property
    def video_count(self) -> int:
        return len(np.unique(self.video))

    @cached_property
    def answer(self) -> Ints:
        return self.responses.answers(self.model_index, self.rows)

    @cached_property
    def gold(self) -> Ints:
        """The index of the right option, or -1 for an unlabelled question."""
        gold, labelled = np.full(len(self), -1), self.responses.splits[self.rows] != "unlabelled"
        gold[labelled] = self.responses.gold(self.rows[labelled], self.labels)
        return gold

    @cached_property
    def correct(self) -> Bools:
        return np.asarray(self.answer == self.gold)

    @cached_property
    def original_score(self) -> Floats:
        return self.responses.original_scores(self.model_index, self.rows)

    @cached_property
    def features(self) -> Floats:
        return feature_matrix(self.responses, self.model_index, self.rows)

    def scored_by(self, estimator: Estimator | None, part: Ints | slice = slice(None)) -> Floats:
        """Return the scores of these answers, or of a part. None gives the model's confidence."""
        if isinstance(estimator, Pool):
            return estimator.score(self.responses, self.rows[part], self.answer[part])
        return estimator.score(self.features[part]) if estimator else self.original_score[part]

    def gain_of(self, score: Floats) -> float:
        """Return the percentage by which `score` lowers the AURC of the model's own confidence."""
        return float(gain(aurc(self.correct, self.original_score), aurc(self.correct, score)))


def has_both_classes(correct: Bools) -> bool:
    """Return whether there are both right and wrong answers, as a classifier needs."""
    return bool(correct.any() and not correct.all())
