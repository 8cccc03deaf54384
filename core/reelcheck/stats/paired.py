"""Paired changes in a metric, judged by resampling videos."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reelcheck.results.comparison import Change, Verdict
from reelcheck.stats.aurc import Bools, Floats, Ints, Ranking, aurc, resampled_aurcs, resampled_sums

ALPHA = 0.05
POWER = 0.8
RESAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Pairs:
    """Two rows, before and after. With scores the metric is AURC, and without them accuracy."""

    correct: Bools
    video: Ints  # numbered from 0, with no gap
    scores: Floats | None = None

    @property
    def videos(self) -> int:
        return int(self.video.max()) + 1

    @property
    def levels(self) -> Floats:
        if self.scores is None:
            return np.asarray(self.correct.mean(axis=1))
        return np.array(list(map(aurc, self.correct, self.scores)))

    @property
    def improvement(self) -> float:
        """In points."""
        before, after = self.levels
        return float(100 * (after - before if self.scores is None else before - after))


def judge(family: Sequence[Pairs], seed: int = 0) -> list[Change]:
    """The chance of any wrong verdict among them all is at most `ALPHA`."""
    errors = [_standard_error(pairs, seed) for pairs in family]
    p_values = holm(list(map(_p_value, family, errors)))
    return [_change(*each, len(family)) for each in zip(family, errors, p_values, strict=True)]


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    scaled = np.sort(p_values) * np.arange(len(order), 0, -1)
    return list(np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)])


def _standard_error(pairs: Pairs, seed: int) -> float:
    """In points. With Student's t it keeps its level on few videos, where percentiles do not."""
    if pairs.videos < 2:
        return math.inf
    if pairs.scores is None:
        values = np.array([*pairs.correct, np.ones(len(pairs.video))])
        sums = resampled_sums(values, pairs.video, RESAMPLES, seed)[:, 1:]
        before, after = sums[:2] / sums[2]
    else:
        rankings = list(map(Ranking, pairs.correct, pairs.scores, [pairs.video] * 2))
        before, after = resampled_aurcs(rankings, pairs.videos, RESAMPLES, seed)
    return float(100 * np.std(after - before) * math.sqrt(pairs.videos / (pairs.videos - 1)))


def _p_value(pairs: Pairs, error: float) -> float:
    from scipy.special import stdtr

    if math.isinf(error) or not (size := abs(pairs.improvement)):
        return 1
    differs = pairs.correct[0] != pairs.correct[1]
    if pairs.scores is not None:
        differs |= pairs.scores[0] != pairs.scores[1]
    # However alike they are, k changed videos all point one way by chance once in 2^(k-1) times.
    least = 0.5 ** (len(np.unique(pairs.video[differs])) - 1)
    return max(least, float(2 * stdtr(pairs.videos - 1, -size / error)) if error else 0)


def _change(pairs: Pairs, error: float, p_value: float, tests: int) -> Change:
    from scipy.special import stdtrit

    before, after = pairs.levels
    points, interval, detectable = 100 * (after - before), None, None
    if pairs.videos > 1:
        own, strictest, power = stdtrit(
            pairs.videos - 1, [1 - ALPHA / 2, 1 - ALPHA / 2 / tests, POWER]
        )
        interval = (points - own * error, points + own * error)
        fewest_videos = math.ceil(math.log2(2 * tests / ALPHA))
        if pairs.videos >= fewest_videos:
            # Accuracy moves in whole answers. So does AURC, where nothing has moved it at all.
            least = 100 * fewest_videos / len(pairs.video)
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
