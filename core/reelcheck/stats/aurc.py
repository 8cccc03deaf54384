"""The area under the risk-coverage curve, and its resamples by video."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# Resamples are drawn in blocks of about this many weights, which fit in a CPU's cache.
_BLOCK_CELLS = 1 << 15


def aurc(correct: ArrayLike, score: ArrayLike) -> float:
    """The mean error rate among the k highest-scored answers, over every k. Lower is better.

    Tied scores count as the mean over all their orders, so the order of rows never matters.

    >>> round(aurc([True, False, True], [0.9, 0.8, 0.7]), 4)
    0.2778
    """
    return float(risk_curve(correct, score).mean())


def risk_curve(correct: ArrayLike, score: ArrayLike) -> Floats:
    """The expected error rate among the k highest-scored answers, for k = 1 ... N."""
    right, scores = np.asarray(correct, dtype=np.float64), np.asarray(score, dtype=np.float64)
    if right.ndim != 1 or right.shape != scores.shape or not right.size:
        raise ValueError("correct and score must be flat, of one length, and not empty")
    if not np.isin(right, (0, 1)).all() or np.isnan(scores).any():
        raise ValueError("correct must be true or false, and no score may be NaN")
    _, tie, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    errors = np.repeat(np.bincount(tie, weights=1 - right) / sizes, sizes)
    return np.cumsum(errors) / np.arange(1, right.size + 1)


def gain(original: ArrayLike, candidate: ArrayLike) -> Floats:
    """The percent by which `candidate` lowers the AURC `original`; 0 where that is already 0."""
    before, after = np.asarray(original, dtype=np.float64), np.asarray(candidate, dtype=np.float64)
    return np.divide(100 * (before - after), before, out=np.zeros_like(before), where=before > 0)


class Ranking:
    """Answers sorted once by score, so that a resample only has to weight them."""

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
        """The AURC for each row of counts, which says how often each video was drawn."""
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
    """One row for each ranking, all on the same draws of whole videos with replacement."""
    block = max(1, _BLOCK_CELLS // max(videos, *(ranking.size for ranking in rankings)))
    blocks = [
        [ranking.aurc(counts) for ranking in rankings]
        for counts in video_counts(videos, resamples, seed, block)
    ]
    return np.concatenate(blocks, axis=1)


def resampled_sums(values: Floats, video: Ints, resamples: int, seed: int) -> Floats:
    """For each row of values its sum, and then its sums over draws of whole videos."""
    videos, number = np.unique(video, return_inverse=True)
    totals = np.array([np.bincount(number, weights=row) for row in values])
    draws = video_counts(len(videos), resamples, seed, max(1, _BLOCK_CELLS // len(videos)))
    return np.column_stack([totals.sum(axis=1), *(totals @ counts.T for counts in draws)])


def interval_of(draws: Floats, videos: int) -> tuple[float, float] | None:
    """Every resample of a single video is the same, which would pass for a perfect interval."""
    if videos < 2:
        return None
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)


def video_counts(videos: int, resamples: int, seed: int, block: int) -> Iterator[Ints]:
    random = np.random.default_rng(seed)
    for start in range(0, resamples, block):
        rows = min(block, resamples - start)
        # One float for each draw, so that the draws do not depend on the size of a block.
        drawn = (random.random((rows, videos)) * videos).astype(np.int64)
        drawn += videos * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=rows * videos).reshape(rows, videos)
