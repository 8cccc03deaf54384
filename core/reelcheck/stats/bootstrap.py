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
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from reelcheck.stats.aurc import Bools, Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Resamples are drawn in blocks of about this many weights, which fit in a CPU's cache.
_BLOCK_CELLS = 1 << 15
# A ranking weights this many resamples of this many stretches at a time, for the same reason.
_RESAMPLES_AT_ONCE, _STRETCHES_AT_ONCE = 200, 200
_MOST_COUNTS = 1 << 21  # fewer resamples are taken at once if there are very many videos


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
        right, ranked, video = correct[order], score[order], video[order]
        wrong = ~right
        self._size, self._videos = len(order), int(video.max()) + 1
        bounds = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1], True])  # of the ties
        share = np.add.reduceat(wrong, bounds[:-1], dtype=np.int64) / np.diff(bounds)
        goes_on = np.r_[False, (share[1:] == 1) & (share[:-1] == 1)]
        starts = bounds[:-1][(share > 0) & ~goes_on]
        ends = bounds[1:][(share > 0) & ~np.roll(goes_on, -1)]
        previous = np.r_[0, ends[:-1]]

        def counter(kept: Bools, first: Ints, last: Ints) -> "csr_array":
            return _counter(video, kept, first, last, self._videos)

        self._all = counter(np.ones_like(wrong), bounds[:1], bounds[-1:])
        self._parts = []
        for at in range(0, len(ends), _STRETCHES_AT_ONCE):
            first, last, since = (a[at : at + _STRETCHES_AT_ONCE] for a in (starts, ends, previous))
            inside = counter(right, first, last)
            tied = np.flatnonzero(np.diff(inside.indptr))
            above, errors = counter(right, since, first), counter(wrong, first, last)
            self._parts.append((above, errors, tied, inside[tied]))

    def aurc(self, video_counts: NDArray[np.integer]) -> Floats:
        """Return the AURC for each row of counts, which says how often each video was drawn."""
        counts = np.ascontiguousarray(video_counts.T[: self._videos], dtype=np.int32)
        total = (self._all @ counts)[0]
        ranks = np.arange(max(total.max(), self._size) + 1)
        harmonic = np.append(0, np.cumsum(1 / ranks[1:]))
        harmonic -= harmonic[self._size]  # a constant cancels, and this one keeps the most digits
        integral = ranks * harmonic
        (seen, all_errors), sums = np.zeros((2, len(total)), np.int64), np.zeros(len(total))
        for above, wrong, tied, right in self._parts:
            sizes = wrong @ counts  # stretch x resample
            all_errors += sizes.sum(axis=0, dtype=np.int32)
            errors = sizes[tied]
            sizes[tied] += right @ counts
            steps = (above @ counts + sizes).T.astype(np.int64, order="C")
            steps[:, 0] += seen
            ends = np.cumsum(steps, axis=1, out=steps)
            seen = ends[:, -1].copy()
            spans = integral.take(ends)
            ends -= sizes.T
            spans -= integral.take(ends)
            spans[:, tied] *= (errors / np.maximum(sizes[tied], 1)).T
            sums += spans.sum(axis=1)
        return np.asarray((all_errors * (1 + harmonic[total]) - sums) / np.maximum(total, 1))


def _counter(video: Ints, kept: Bools, first: Ints, last: Ints, videos: int) -> "csr_array":
    """Return a matrix of span x video that counts the kept answers from `first` up to `last`."""
    from scipy.sparse import csr_array

    lengths = last - first
    span = np.repeat(np.arange(len(first)), lengths)
    rows = np.arange(len(span)) + (last - np.cumsum(lengths))[span]
    span, rows = span[kept[rows]], rows[kept[rows]]
    starts = np.searchsorted(span, np.arange(len(first) + 1))
    columns = (a.astype(np.int32) for a in (np.ones(len(rows)), video[rows], starts))
    matrix = csr_array(tuple(columns), shape=(len(first), videos))
    matrix.sum_duplicates()
    return matrix


def resampled_aurcs(rankings: Sequence[Ranking], videos: int, resamples: int, seed: int) -> Floats:
    """Return a row of AURCs for each ranking, all from the same resamples."""
    draws = chain.from_iterable(video_counts(videos, resamples, seed, videos))
    step = max(1, min(_RESAMPLES_AT_ONCE, _MOST_COUNTS // videos))
    areas = np.empty((len(rankings), resamples))
    for start in range(0, resamples, step):
        counts = np.array(list(islice(draws, step)), dtype=np.int32, order="F")
        areas[:, start : start + step] = [ranking.aurc(counts) for ranking in rankings]
    return areas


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
