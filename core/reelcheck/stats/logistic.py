"""Logistic regression, by the same steps as scikit-learn's, which the tests compare it with.

A check makes up to 60 fits for each model. scikit-learn takes longer to import, and to validate and
copy their input, than SciPy takes to solve them all.
"""

import numpy as np

from reelcheck.stats.aurc import Bools, Floats
from reelcheck.stats.solver import solve

_EPSILON = np.finfo(float).eps
# scikit-learn's settings. They stop short of the optimum, so stored decisions depend on each.
_SOLVER = {"maxiter": 5000, "maxls": 50, "gtol": 1e-4, "ftol": 64 * _EPSILON}


def regress(columns: Floats, correct: Bools, weights: Floats, c: float) -> tuple[Floats, float]:
    """Return the coefficients and the intercept, for an array of feature x row.

    `weights` are those of the rows, and `c` is the inverse strength of the L2 penalty.
    """
    shares, penalty = weights / weights.sum(), 1 / (c * weights.sum())
    sign = np.where(correct, -1.0, 1.0)
    signed_shares = sign * shares

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        slopes, intercept = parameters[:-1], parameters[-1]
        against = sign * (slopes @ columns + intercept)  # the log-odds of the other class
        odds = np.exp(np.minimum(against, 700))  # which cannot overflow
        total = 1 + odds
        residuals = signed_shares * odds / total
        loss = shares @ np.maximum(np.log(total), against) + penalty / 2 * slopes @ slopes
        return loss, np.append(columns @ residuals + penalty * slopes, residuals.sum())

    start = np.zeros(len(columns) + 1)
    fit = solve("the regression", loss_and_gradient, start, method="L-BFGS-B", options=_SOLVER)
    return fit[:-1], float(fit[-1])


def balanced(correct: Bools, weights: Floats) -> Floats:
    """Return the weights scaled so that the right and the wrong answers each have half."""
    totals = np.bincount(correct, weights)
    return np.asarray(weights * (totals.sum() / (2 * totals))[correct.astype(int)])


def standardise(column: Floats) -> tuple[float, float, float | None]:
    """Fill a column's gaps and scale it, in place. Return its median, mean and deviation.

    The deviation is None if the column varies by no more than rounding errors.
    """
    ordered = np.sort(column)  # NaN last
    known = int(np.searchsorted(ordered, np.nan))
    median = (ordered[(known - 1) // 2] + ordered[known // 2]) / 2 if known else 0.0
    if known < len(column):
        column[np.isnan(column)] = median
    mean = column.sum() / len(column)
    column -= mean
    variance, error = column @ column / len(column), len(column) * _EPSILON
    if variance <= error * variance + (error * mean) ** 2:
        return median, mean, None
    column /= (deviation := float(np.sqrt(variance)))
    return median, mean, deviation
