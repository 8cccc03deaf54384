"""The pooled scores: a weighted geometric mean of all the responses to a question.

This is a logarithmic opinion pool, whose weights are shared by all the options. `pilot-pool` has
one for each model and view. `panel-pool` has one for each model, which cannot be negative.
"""

from functools import partial

import numpy as np

from reelcheck.base import Schema, added_field
from reelcheck.reliability.responses import Responses
from reelcheck.spec.target_check import PanelPool, PilotPool
from reelcheck.stats.aurc import Floats, Ints
from reelcheck.stats.solver import solve

# Where the pool gets every pilot question right, nothing else would bound the weights.
_RIDGE = 1e-6
# So tight that another CPU finds weights which rank the answers the same, as `verify` expects.
_BOUNDED_FIT = {"ftol": 1e-14, "gtol": 1e-8}


class Pool(Schema):
    """A fitted pool. Probabilities below `floor` are raised to it."""

    weights: list[float]  # by model, and within it by view
    floor: float
    by_model: bool = added_field(False)
    """Whether a model has a single weight, for the mean of its views' log-probabilities."""

    def score(self, responses: Responses, rows: Ints, answers: Ints) -> Floats:
        """Return the pooled probability of each row's answer."""
        return self.probabilities(responses, rows)[np.arange(len(answers)), answers]

    def probabilities(self, responses: Responses, rows: Ints | slice = slice(None)) -> Floats:
        """Return the pooled probabilities, as an array of question x option."""
        logs = _log_probabilities(responses, rows, self.floor, self.by_model)
        # Not a matrix product, whose rounding depends on a row's place and would break ties.
        pooled = (logs * self.weights).sum(axis=2)
        return np.exp(_log_shares(pooled, responses.option_counts[rows]))


def fit_pool(responses: Responses, rows: Ints, gold: Ints, settings: PilotPool) -> Pool:
    """Fit the weights by maximum likelihood, with a penalty that draws them towards their mean."""
    by_model = isinstance(settings, PanelPool)
    logs = _log_probabilities(responses, rows, settings.floor, by_model)
    options, every_row, size = responses.option_counts[rows], np.arange(len(rows)), logs.shape[2]
    flat, of_gold = logs.reshape(-1, size), logs[every_row, gold].sum(axis=0)
    penalty = settings.penalty * (np.eye(size) - 1 / size) + _RIDGE * np.eye(size)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        shares = _log_shares(logs @ weights, options)
        gradient = np.exp(shares).ravel() @ flat - of_gold + 2 * penalty @ weights
        return weights @ penalty @ weights - shares[every_row, gold].sum(), gradient

    def hessian(weights: Floats) -> Floats:
        weighted = np.exp(_log_shares(logs @ weights, options))[:, :, None] * logs
        means = weighted.sum(axis=1)
        return np.asarray(weighted.reshape(-1, size).T @ flat - means.T @ means + 2 * penalty)

    start = np.full(size, 1 / size)
    fit = partial(solve, "the pool", loss_and_gradient, start, summed_over=len(rows))
    if by_model:
        weights = fit(non_negative=True, method="L-BFGS-B", options=_BOUNDED_FIT)
    else:
        weights = fit(hess=hessian, method="trust-exact")
    return Pool(weights=weights.tolist(), floor=settings.floor, by_model=by_model)


def _log_probabilities(
    responses: Responses, rows: Ints | slice, floor: float, by_model: bool = False
) -> Floats:
    """Return an array of question x option x response. A missing response is 0 for every option.

    With `by_model`, the last axis has each model's mean over the views that are present.
    """
    logs = np.nan_to_num(np.log(np.maximum(responses.probabilities[rows], floor)))
    questions, models, views, width = logs.shape
    if by_model:
        logs = logs.sum(axis=2) / np.maximum(responses.present[rows].sum(axis=2), 1)[..., None]
    else:
        logs = logs.reshape(questions, models * views, width)
    return np.ascontiguousarray(logs.swapaxes(1, 2))


def _log_shares(pooled: Floats, option_counts: Ints) -> Floats:
    """Return the log-softmax over the options that each question has."""
    from scipy.special import log_softmax

    offered = np.arange(pooled.shape[1]) < option_counts[:, None]
    return np.asarray(log_softmax(np.where(offered, pooled, -np.inf), axis=1))
