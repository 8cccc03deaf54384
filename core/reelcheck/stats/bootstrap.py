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
from typing import TYPE_CHECKING

import numpy as np

from reelcheck.stats.aurc import Bools, Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Resamples are drawn in blocks of about this many weights, which fit in a CPU's cache.
_BLOCK_CELLS = 1 << 15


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
    """Answers sorted once by score, so that each resample only has to weight them."""

    def __init__(self, correct: Bools, score: Floats, video: Ints) -> None:
        order = np.argsort(-score, kind="stable")
        self.size = len(order)
        self._video = video[order]
        self._harmonic = np.zeros(1)
        # The area is linear in the errors, so only wrong answers need a term.
        self._wrong_rows = np.flatnonzero(~correct[order])
        ranked = -score[order]
        self._tie_starts = np.searchsorted(ranked, ranked[self._wrong_rows], side="left")
        self._tie_ends = np.searchsorted(ranked, ranked[self._wrong_rows], side="right")

    def aurc(self, video_counts: Ints) -> Floats:
        """Return the AURC for each row of counts, which says how often each video was drawn."""
        weights = video_counts.take(self._video, axis=1)
        seen = np.zeros((len(weights), self.size + 1), dtype=np.int64)
        np.cumsum(weights, axis=1, out=seen[:, 1:])
        total = seen[:, -1]
        before, after = seen.take(self._tie_starts, axis=1), seen.take(self._tie_ends, axis=1)
        harmonic = self._harmonic_numbers(int(total.max()))
        at_end = harmonic.take(after)
        # What one error adds: a growing share of itself across its tie group, then all of itself.
        within = 1 - before * (at_end - harmonic.take(before)) / np.maximum(after - before, 1)
        each = within + harmonic.take(total)[:, None] - at_end
        sums = (weights.take(self._wrong_rows, axis=1) * each).sum(axis=1)
        return np.asarray(sums / np.maximum(total, 1))

    def _harmonic_numbers(self, largest: int) -> Floats:
        if len(self._harmonic) <= largest:
            self._harmonic = np.append(0, np.cumsum(1 / np.arange(1, 2 * largest + 1)))
        return self._harmonic


def resampled_aurcs(rankings: Sequence[Ranking], videos: int, resamples: int, seed: int) -> Floats:
    """Return a row of AURCs for each ranking, all from the same resamples."""
    draws = video_counts(videos, resamples, seed, max(ranking.size for ranking in rankings))
    return np.hstack([[ranking.aurc(counts) for ranking in rankings] for counts in draws])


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
