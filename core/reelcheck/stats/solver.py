"""Minimising a fit's loss, with a warning if the solver gives up."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from reelcheck.stats.aurc import Floats

logger = logging.getLogger(__name__)

# A line search can fail at the optimum itself, where only rounding errors are left to gain.
_FLAT = 1e-4


def solve(
    name: str,
    loss_and_gradient: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    *,
    summed_over: int = 1,
    non_negative: bool = False,
    **settings: Any,
) -> Floats:
    """Return the parameters at which SciPy's `minimize` stops, with these settings.

    `summed_over` is the number of rows if the loss is their sum, and not their mean. A fit that has
    not converged is still returned, as release 0.1 may have sealed a decision on it.
    """
    from scipy.optimize import minimize

    bounds = [(0, None)] * len(start) if non_negative else None
    fit = minimize(loss_and_gradient, start, jac=True, bounds=bounds, **settings)
    slopes = np.minimum(fit.jac, fit.x) if non_negative else fit.jac  # none leads past a bound
    if not (fit.success or np.abs(slopes).max() <= _FLAT * summed_over):
        logger.warning(
            f"A fit of {name} did not converge, so its score may be worse than it could be. "
            f"Regularise it more strongly in targetCheck. The solver said: {fit.message}"
        )
    return np.asarray(fit.x)
