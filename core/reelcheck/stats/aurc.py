"""The area under the risk-coverage curve (AURC): how well a score ranks right answers first."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# Two rankings with the same area may sum it in different ways. That must not pass for a gain.
_ROUNDING = 1e-12


def aurc(correct: ArrayLike, score: ArrayLike) -> float:
    """Return the mean error rate among the k highest-scored answers, over all k. Lower is better.

    Tied scores count as the mean over all their orders, so the order of rows never matters.

    >>> round(aurc([True, False, True], [0.9, 0.8, 0.7]), 4)
    0.2778
    """
    return float(risk_curve(correct, score).mean())


def risk_curve(correct: ArrayLike, score: ArrayLike) -> Floats:
    """Return the expected error rate among the k highest-scored answers, for k = 1 ... N."""
    right, scores = np.asarray(correct, dtype=np.float64), np.asarray(score, dtype=np.float64)
    if right.ndim != 1 or right.shape != scores.shape or not right.size:
        raise ValueError("correct and score must be flat, of one length, and not empty")
    if not np.isin(right, (0, 1)).all() or np.isnan(scores).any():
        raise ValueError("correct must be true or false, and no score may be NaN")
    _, tie, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    errors = np.repeat(np.bincount(tie, weights=1 - right) / sizes, sizes)
    return np.cumsum(errors) / np.arange(1, right.size + 1)


def gain(original: ArrayLike, candidate: ArrayLike) -> Floats:
    """Return the percentage by which `candidate` lowers the AURC `original`; 0 if that is 0."""
    before, after = np.asarray(original, dtype=np.float64), np.asarray(candidate, dtype=np.float64)
    differs = (before > 0) & ~np.isclose(after, before, rtol=_ROUNDING, atol=0)
    return np.divide(100 * (before - after), before, out=np.zeros_like(before), where=differs)
