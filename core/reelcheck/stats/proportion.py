"""The interval of an accuracy whose questions come in groups, one for each video.

This is Korn and Graubard's interval (Survey Methodology 24, 1998): the exact binomial one, on the
number of independent questions that would give the same variance. A bootstrap would shrink to a
point at 0% and 100%, and is too narrow near them.
"""

import numpy as np

from reelcheck.stats.aurc import Floats

_TAIL = 0.025


def accuracy_interval(right: Floats, asked: Floats) -> tuple[float, float]:
    """Return the 95% interval of an accuracy, from each video's right and asked questions."""
    from scipy.special import betaincinv, stdtrit

    videos, total = len(asked), asked.sum()
    share = right.sum() / total
    # What the questions are worth if all those of one video stand or fall together.
    size = total**2 / np.square(asked).sum()
    if videos > 1 and 0 < share < 1:
        variance = np.square(right - share * asked).sum() / total**2 * videos / (videos - 1)
        size = min(total, share * (1 - share) / variance) if variance else total
        # The variance is itself an estimate, from few videos.
        size *= (stdtrit(total - 1, _TAIL) / stdtrit(videos - 1, _TAIL)) ** 2
    hits, misses = size * share, size * (1 - share)
    low = betaincinv(hits, misses + 1, _TAIL) if hits else 0
    high = betaincinv(hits + 1, misses, 1 - _TAIL) if misses else 1
    return float(low), float(high)
