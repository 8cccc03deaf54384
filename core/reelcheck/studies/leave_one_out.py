"""The leave-one-out study: does a score fitted on other datasets work on a held-out one?"""

from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

import numpy as np

from reelcheck.reliability.answers import has_both_classes
from reelcheck.reliability.development import DevelopmentRows, LabelledRun, development_rows
from reelcheck.reliability.estimators import fit_logistic
from reelcheck.reliability.features import feature_matrix
from reelcheck.reliability.responses import Responses
from reelcheck.reliability.target_check import OpenedDecision
from reelcheck.results.studies import HeldOut
from reelcheck.stats.aurc import Floats
from reelcheck.studies.baselines import DEVELOPMENT_C

TARGET = "(this dataset)"

Features = Callable[[Responses, int], Floats]


def datasets(opened: OpenedDecision) -> list[str]:
    """Return the names of the datasets to hold out in turn."""
    return [*(run.name for run in opened.development.runs), TARGET]


def leave_one_out(opened: OpenedDecision, name: str) -> list[HeldOut]:
    """Return the gains on one dataset of a score that is fitted on the other development runs.

    The target dataset is measured on its test split, and is never fitted on.
    """
    runs = {run.name: run for run in opened.development.runs}
    test = opened.responses.take(np.flatnonzero(opened.responses.splits == "test"))
    held_out = runs.pop(name, LabelledRun(TARGET, test, opened.test_labels))
    others = development_rows(list(runs.values()), held_out.responses)
    if not has_both_classes(others.correct):
        return []
    seed = opened.outcome.decision.settings.seed
    row = HeldOut(
        dataset=name,
        questions=len(held_out.responses.subjects),
        gain=_gain(others, held_out, feature_matrix),
        gain_without_peers=_gain(others, held_out, _without_peers),
        gain_with_shuffled_views=_gain(
            others, held_out, lambda given, model: feature_matrix(_shuffled(given, seed), model)
        ),
    )
    return [row]


def _gain(others: DevelopmentRows, held_out: LabelledRun, features: Features) -> float:
    """Return the held-out gain of a logistic score on these features, averaged over the models."""
    fit = fit_logistic(others.pooled(features), others.correct, DEVELOPMENT_C, others.weights)
    return fmean(
        answers.gain_of(fit.score(features(answers.responses, answers.model_index)[answers.rows]))
        for answers in held_out.answers()
        if len(answers)
    )


def _without_peers(responses: Responses, model: int) -> Floats:
    """Return the features with every other model replaced by a copy of this one."""
    copies = responses.probabilities[:, [model] * len(responses.models)]
    return feature_matrix(replace(responses, probabilities=copies), model)


def _shuffled(responses: Responses, seed: int) -> Responses:
    """Shuffle each question's views, except the base view, which gives the answer."""
    order = np.tile(np.arange(len(responses.views)), (len(responses.subjects), 1))
    order[:, 1:] = np.random.default_rng(seed).permuted(order[:, 1:], axis=1)
    shuffled = np.take_along_axis(responses.probabilities, order[:, None, :, None], axis=2)
    return replace(responses, probabilities=shuffled)
