"""The interval of an accuracy whose questions come in groups, one for each video.

This is Korn and Graubard's interval (Survey Methodology 24, 1998): the exact binomial one, on the
number of independent questions that would give the same variance. We estimate that number more
cautiously than they do. A bootstrap would shrink to a point at 0% and 100%, and be too narrow near
them.
"""

import numpy as np

from reelcheck.stats.aurc import Floats

_TAIL = 0.025


def accuracy_interval(right: Floats, asked: Floats) -> tuple[float, float]:
    """Return the 95% interval of an accuracy, from each video's right and asked questions."""
    from scipy.special import betaincinv

    effect = _design_effect(right, asked)
    hits, misses = right.sum() / effect, (asked - right).sum() / effect
    low = betaincinv(hits, misses + 1, _TAIL) if hits else 0
    high = betaincinv(hits + 1, misses, 1 - _TAIL) if misses else 1
    return float(low), float(high)


def _design_effect(right: Floats, asked: Floats) -> float:
    """Return how many of these questions are worth one independent question."""
    from scipy.special import stdtrit

    videos, total = len(asked), asked.sum()
    share = right.sum() / total
    most = np.square(asked).sum() / total  # if all the questions of a video stand or fall together
    if videos == 1 or share in (0, 1):
        return float(most)
    # The jackknife, which unlike the usual formula holds when a few videos are large.
    without = (right.sum() - right) / (total - asked)
    variance = np.square(without - share).sum() * (videos - 1) / videos
    seen = max(1, variance * total / (share * (1 - share)))
    # Only videos with the rarer outcome show how it clusters, and a sample of few may lack the
    # worst. So one more is assumed, of the worst kind.
    telling = min(np.count_nonzero(right), np.count_nonzero(asked - right))
    effect = (telling * seen + most) / (telling + 1)
    return float(min(most, effect * (stdtrit(videos - 1, _TAIL) / stdtrit(total - 1, _TAIL)) ** 2))
