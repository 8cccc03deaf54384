"""Choosing the lowest score to accept, so that accepted answers stay within an error rate."""

import math

import numpy as np

from reelcheck.results.decision import Threshold
from reelcheck.stats.aurc import Bools, Floats, Ints

_COVERAGES = range(20, 101, 5)  # percent


def choose_threshold(
    correct: Bools, score: Floats, video: Ints, max_risk: float, alpha: float
) -> Threshold | None:
    """Return the lowest threshold whose error rate is shown to be at most `max_risk`, if any.

    Thresholds are tested from strict to loose, stopping at the first failure. Such a fixed sequence
    of tests needs no correction for their number.
    """
    ranked, chosen = np.sort(score)[::-1], None
    for percent in _COVERAGES:
        cut = ranked[math.ceil(percent * len(score) / 100) - 1]
        kept = score >= cut
        wrong = ~correct[kept]
        # A few errors say little about how errors cluster, so use all the answers too.
        sizes = np.bincount(video[kept])
        spread = 1 + (sizes @ sizes / sizes.sum() - 1) * _correlation(~correct, video)
        size = len(wrong) / max(1, _design_effect(wrong, video[kept]), spread)
        bound = _clopper_pearson(float(wrong.mean()), size, alpha)
        if bound > max_risk:
            break
        chosen = Threshold(score=cut, coverage=kept.mean(), risk=wrong.mean(), bound=bound)
    return chosen


def _design_effect(wrong: Bools, video: Ints) -> float:
    """Return the variance of the error rate between videos, over that of independent answers."""
    rate, videos = wrong.mean(), len(np.unique(video))
    if videos < 2 or rate in (0, 1):
        return 1
    residuals = np.bincount(video, weights=wrong - rate)
    return float(videos / (videos - 1) * (residuals @ residuals) / (len(wrong) * rate * (1 - rate)))


def _correlation(wrong: Bools, video: Ints) -> float:
    """Return the estimated correlation between the errors of two answers on one video."""
    sizes = np.bincount(video)
    others = sizes @ sizes / sizes.sum() - 1
    return float(np.clip((_design_effect(wrong, video) - 1) / others, 0, 1)) if others else 0


def _clopper_pearson(rate: float, size: float, alpha: float) -> float:
    """Return the exact binomial upper bound on `rate`. `size` need not be a whole number."""
    from scipy.special import betaincinv

    return float(betaincinv(rate * size + 1, (1 - rate) * size, 1 - alpha)) if rate < 1 else 1
