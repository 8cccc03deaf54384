"""Paired tests, by video, of whether accuracy or AURC changed, and of how far accuracy may have
fallen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reelcheck.results.comparison import Change, Verdict
from reelcheck.stats.aurc import Bools, Floats, Ints, aurc
from reelcheck.stats.bootstrap import Ranking, resampled_aurcs, resampled_sums, standard_error

ALPHA = 0.05
POWER = 0.8
RESAMPLES = 2000
BOUND_DRAWS = 10_000
# Below ALPHA, since the bound is approximate where videos differ in their number of questions.
BOUND_QUANTILE = 0.04


@dataclass(frozen=True, eq=False)
class Pairs:
    """The same questions answered twice. `correct` and `scores` have two rows: before and after.

    With `scores` the metric is AURC, and without them it is accuracy.
    """

    correct: Bools
    video: Ints  # numbered from 0, with no gap
    scores: Floats | None = None

    @property
    def videos(self) -> int:
        return int(self.video.max()) + 1

    @property
    def changed_videos(self) -> int:
        differs = self.correct[0] != self.correct[1]
        if self.scores is not None:
            differs |= self.scores[0] != self.scores[1]
        return len(np.unique(self.video[differs]))

    @property
    def levels(self) -> Floats:
        """The metric before and after."""
        if self.scores is None:
            return np.asarray(self.correct.mean(axis=1))
        return np.array(list(map(aurc, self.correct, self.scores)))

    @property
    def improvement(self) -> float:
        """The change in percentage points, signed so that more is better."""
        before, after = self.levels
        return float(100 * (after - before if self.scores is None else before - after))


def judge(family: Sequence[Pairs], seed: int = 0) -> list[Change]:
    """Test each pair for a change. The chance of any false verdict is at most `ALPHA`."""
    errors = [_standard_error(pairs, seed) for pairs in family]
    p_values = holm(list(map(_p_value, family, errors)))
    return [_change(*each, len(family)) for each in zip(family, errors, p_values, strict=True)]


def lower_bound(pairs: Pairs, seed: int = 0) -> float:
    """Return the one-sided 95% lower bound on the change in accuracy, in points.

    A bootstrap cannot see a rare harm that the sample missed: with no difference, its interval has
    no width. So one more video is added, which went from all right to all wrong, and the videos get
    random exponential weights. For videos of one size this is Gaffke's bound on a mean, which is
    Clopper and Pearson's where whole videos break.
    """
    sizes = np.bincount(pairs.video)
    gains = np.bincount(pairs.video, pairs.correct[1].astype(int) - pairs.correct[0])
    missed = sizes @ sizes / sizes.sum()  # the size of the average question's video
    # Videos that are alike share one draw, since exponential weights add up to a gamma.
    alike, counts = np.unique(np.column_stack([gains, sizes]), axis=0, return_counts=True)
    weights = np.random.default_rng(seed).gamma([1, *counts], size=(BOUND_DRAWS, 1 + len(counts)))
    gained, asked = (weights @ np.vstack([[-missed, missed], alike])).T
    return float(100 * np.quantile(gained / asked, BOUND_QUANTILE))


def fewest_videos(tests: int) -> int:
    """Return how many videos must change before one of this many tests can give a verdict."""
    return math.ceil(math.log2(2 * tests / ALPHA))


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values adjusted for multiple tests by Holm's method, in their given order."""
    order = np.argsort(p_values)
    scaled = np.sort(p_values) * np.arange(len(order), 0, -1)
    return list(np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)])


def _standard_error(pairs: Pairs, seed: int) -> float:
    """Return the standard error of the change, in percentage points."""
    if pairs.scores is None:
        values = np.array([*pairs.correct, np.ones(len(pairs.video))])
        sums = resampled_sums(values, pairs.video, RESAMPLES, seed)[:, 1:]
        before, after = sums[:2] / sums[2]
    else:
        rankings = list(map(Ranking, pairs.correct, pairs.scores, [pairs.video] * 2))
        before, after = resampled_aurcs(rankings, pairs.videos, RESAMPLES, seed)
    return standard_error(after - before, pairs.videos)


def _p_value(pairs: Pairs, error: float) -> float:
    """Return the two-sided p-value of the change, before any adjustment for multiple tests."""
    from scipy.special import stdtr

    if math.isinf(error) or not (size := abs(pairs.improvement)):
        return 1
    # A sign test's floor: k changed videos all move the same way by chance once in 2^(k-1) times.
    least = 0.5 ** (pairs.changed_videos - 1)
    return max(least, float(2 * stdtr(pairs.videos - 1, -size / error)) if error else 0)


def _change(pairs: Pairs, error: float, p_value: float, tests: int) -> Change:
    """Return the change with its interval, its verdict and the least detectable change."""
    from scipy.special import stdtrit

    before, after = pairs.levels
    points, interval, detectable = 100 * (after - before), None, None
    if pairs.videos > 1:
        own, strictest, power = stdtrit(
            pairs.videos - 1, [1 - ALPHA / 2, 1 - ALPHA / 2 / tests, POWER]
        )
        interval = (points - own * error, points + own * error)
        if pairs.videos >= (fewest := fewest_videos(tests)):
            # No change of fewer answers can be shown. For AURC this stands in for an error of 0.
            least = 100 * fewest / len(pairs.video)
            detectable = (strictest + power) * error
            detectable = max(detectable, least) if pairs.scores is None else detectable or least
    verdict: Verdict = "better" if pairs.improvement > 0 else "worse"
    return Change(
        questions=len(pairs.video),
        videos=pairs.videos,
        before=before,
        after=after,
        points=points,
        interval=interval,
        p_value=p_value,
        detectable=detectable,
        verdict=verdict if p_value <= ALPHA else "inconclusive",
    )
