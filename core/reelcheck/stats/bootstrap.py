"""The bootstrap by video, on which every interval rests.

Questions on one video are not independent, so a resample draws whole videos, with replacement. The
same seed gives the same draws, so any two metrics that are resampled with it are paired.

Two rules turn the resamples into an interval. Published results rest on both, so both stay:

- `percentile_interval` serves the target check, the studies and routing's accuracy, which describe
  one run. It follows the skew of a ratio, but is too narrow on few videos, and reports warn of it.
- `standard_error`, with Student's t, serves the tests in `paired`, which raise alarms. It keeps its
  error rate on few videos, and gives the p-values that a correction for several tests needs.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from reelcheck.stats.aurc import Bools, Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Resamples are drawn in blocks of about this many weights, which fit in a CPU's cache.
_BLOCK_CELLS = 1 << 15
# A ranking weights this many resamples of this many stretches at a time, for the same reason.
_RESAMPLES_AT_ONCE, _STRETCHES_AT_ONCE = 1000, 40
_MOST_COUNTS = 1 << 22  # fewer resamples are taken at once if there are very many videos
# The kinds of answer: a right one above a stretch, and a wrong or a right one within it.
_ABOVE, _WRONG, _TIED = range(3)


def video_counts(videos: int, resamples: int, seed: int, row_size: int) -> Iterator[Ints]:
    """Yield blocks of resamples. Each row says how often each video was drawn.

    `row_size` is how many numbers the caller computes for a resample. It sets only the block size.
    """
    random, block = np.random.default_rng(seed), max(1, _BLOCK_CELLS // max(videos, row_size))
    for start in range(0, resamples, block):
        rows = min(block, resamples - start)
        # One float for each draw, so that the draws do not depend on the size of a block.
        drawn = (random.random((rows, videos)) * videos).astype(np.int64)
        drawn += videos * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=rows * videos).reshape(rows, videos)


def sum_blocks(totals: "Floats | csr_array", resamples: int, seed: int) -> Iterator[Floats]:
    """Yield blocks of columns that sum each row of `totals`, which has a column for each video.

    The first column sums the data as they are, and each later one sums a resample.
    """
    rows, videos = totals.shape
    yield totals.sum(axis=1)[:, None]
    for counts in video_counts(videos, resamples, seed, rows):
        yield totals @ counts.T


def resampled_sums(values: Floats, video: Ints, resamples: int, seed: int) -> Floats:
    """Return the sum of each row of `values` in column 0, and its resampled sums after that."""
    number = np.unique(video, return_inverse=True)[1]
    totals = np.array([np.bincount(number, weights=row) for row in values])
    return np.hstack(list(sum_blocks(totals, resamples, seed)))


class Ranking:
    """Answers sorted once by score, so that each resample only has to weight them.

    Of T answers, a wrong one at rank k adds (H(T) - H(k - 1)) / T to the AURC, where H are the
    harmonic numbers. Over the ranks from a + 1 to b, H(k - 1) sums to b H(b) - a H(a) - (b - a). So
    a resample needs only the ranks at which each *stretch* begins and ends. A stretch is a run of
    wrong answers, or a tie of right and wrong ones, whose errors are spread evenly over its ranks.
    """

    def __init__(self, correct: Bools, score: Floats, video: Ints) -> None:
        order = np.argsort(-score)
        wrong, video = ~correct[order], video[order]
        self._size, self._videos = len(order), int(video.max()) + 1
        self._all = _tally(np.zeros_like(video), video, (1, self._videos))
        starts, ends = _stretches(wrong, score[order])
        rank = np.arange(self._size)
        stretch = np.searchsorted(ends, rank, side="right")  # the answer's own, or the next
        tied = rank >= np.append(starts, self._size)[stretch]
        kind = np.where(wrong, _WRONG, np.where(tied, _TIED, _ABOVE))
        # Each part tallies the answers of its stretches, by kind and stretch and by video.
        self._parts = []
        for first in range(0, len(ends), _STRETCHES_AT_ONCE):
            count = min(_STRETCHES_AT_ONCE, len(ends) - first)
            own = slice(ends[first - 1] if first else 0, ends[first + count - 1])
            rows = kind[own] * count + stretch[own] - first
            shape = ((kind[own].max() + 1) * count, self._videos)
            self._parts.append((count, _tally(rows, video[own], shape)))

    def aurc(self, video_counts: NDArray[np.integer]) -> Floats:
        """Return the AURC for each row of counts, which says how often each video was drawn."""
        counts = np.ascontiguousarray(video_counts.T[: self._videos], dtype=np.int32)
        total = (self._all @ counts)[0]
        ranks = np.arange(max(total.max(), self._size) + 1)
        harmonic = np.append(0, np.cumsum(1 / ranks[1:]))
        harmonic -= harmonic[self._size]  # a constant cancels, and this one keeps the most digits
        integral = ranks * harmonic
        (seen, errors), sums = np.zeros((2, len(total)), np.int32), np.zeros(len(total))
        for count, tally in self._parts:
            ends, wrong, *tied = (tally @ counts).reshape(-1, count, len(total))
            sizes = wrong + tied[0] if tied else wrong
            ends += sizes
            for end in ends:  # several times as fast as np.cumsum along this axis
                seen = np.add(end, seen, out=end)
            spans = integral.take(ends)
            spans -= integral.take(ends - sizes)
            if tied:
                spans *= wrong / np.maximum(sizes, 1)
            sums += spans.sum(axis=0)
            errors += wrong.sum(axis=0, dtype=np.int32)
        return np.asarray((errors * (1 + harmonic[total]) - sums) / np.maximum(total, 1))


def _stretches(wrong: Bools, ranked: Floats) -> tuple[Ints, Ints]:
    """Return where each stretch of these sorted answers starts, and where it ends."""
    bounds = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1], True])  # of the ties
    share = np.add.reduceat(wrong, bounds[:-1], dtype=np.int64) / np.diff(bounds)
    goes_on = np.r_[False, (share[1:] == 1) & (share[:-1] == 1)]
    return bounds[:-1][(share > 0) & ~goes_on], bounds[1:][(share > 0) & ~np.roll(goes_on, -1)]


def _tally(rows: Ints, columns: Ints, shape: tuple[int, int]) -> "csr_array":
    """Return a sparse matrix of how often each pair of a row and a column occurs."""
    from scipy.sparse import csr_array

    cells = (rows.astype(np.int32), columns.astype(np.int32))
    return csr_array((np.ones(len(rows), np.int32), cells), shape=shape)


def resampled_aurcs(rankings: Sequence[Ranking], videos: int, resamples: int, seed: int) -> Floats:
    """Return a row of AURCs for each ranking, all from the same resamples."""
    draws = chain.from_iterable(video_counts(videos, resamples, seed, videos))
    step = max(1, min(_RESAMPLES_AT_ONCE, _MOST_COUNTS // videos))

    def areas(count: int) -> list[Floats]:
        # In the memory order in which every ranking reads them.
        counts = np.asfortranarray(np.fromiter(draws, (np.int32, (videos,)), count))
        return [ranking.aurc(counts) for ranking in rankings]

    return np.hstack([areas(min(step, resamples - done)) for done in range(0, resamples, step)])


def percentile_interval(draws: Floats, videos: int) -> tuple[float, float] | None:
    """Return the middle 95% of the resampled values that are not NaN.

    A single video gives None: all its resamples are the same, and would look perfectly precise.
    """
    if videos < 2:
        return None
    low, high = np.nanpercentile(draws, [2.5, 97.5])
    return float(low), float(high)


def standard_error(draws: Floats, videos: int) -> float:
    """Return the standard error of a proportion in points, corrected for the number of videos."""
    if videos < 2:
        return math.inf
    return float(100 * np.std(draws) * math.sqrt(videos / (videos - 1)))
