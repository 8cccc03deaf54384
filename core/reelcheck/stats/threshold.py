"""The score from which answers are accepted, so that their error rate stays within a limit."""

import math

import numpy as np

from reelcheck.results.decision import Threshold
from reelcheck.stats.aurc import Bools, Floats, Ints

_COVERAGES = range(20, 101, 5)  # percent


def choose_threshold(
    correct: Bools, score: Floats, video: Ints, max_risk: float, alpha: float
) -> Threshold | None:
    """Stopping at the first failure tests a fixed sequence, which needs no correction."""
    ranked, chosen = np.sort(score)[::-1], None
    for percent in _COVERAGES:
        cut = ranked[math.ceil(percent * len(score) / 100) - 1]
        kept = score >= cut
        wrong = ~correct[kept]
        # A few errors say little about how errors cluster, so the whole pilot has a say too.
        sizes = np.bincount(video[kept])
        spread = 1 + (sizes @ sizes / sizes.sum() - 1) * _correlation(~correct, video)
        size = len(wrong) / max(1, _design_effect(wrong, video[kept]), spread)
        bound = _clopper_pearson(float(wrong.mean()), size, alpha)
        if bound > max_risk:
            break
        chosen = Threshold(score=cut, coverage=kept.mean(), risk=wrong.mean(), bound=bound)
    return chosen


def _design_effect(wrong: Bools, video: Ints) -> float:
    """The variance of the error rate between videos, over that of independent answers."""
    rate, videos = wrong.mean(), len(np.unique(video))
    if videos < 2 or rate in (0, 1):
        return 1
    residuals = np.bincount(video, weights=wrong - rate)
    return float(videos / (videos - 1) * (residuals @ residuals) / (len(wrong) * rate * (1 - rate)))


def _correlation(wrong: Bools, video: Ints) -> float:
    """Between two answers on one video."""
    sizes = np.bincount(video)
    others = sizes @ sizes / sizes.sum() - 1
    return float(np.clip((_design_effect(wrong, video) - 1) / others, 0, 1)) if others else 0


def _clopper_pearson(rate: float, size: float, alpha: float) -> float:
    from scipy.special import betaincinv

    return float(betaincinv(rate * size + 1, (1 - rate) * size, 1 - alpha)) if rate < 1 else 1
