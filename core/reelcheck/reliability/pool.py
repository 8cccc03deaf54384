"""A logarithmic opinion pool: one weight for each model and view, shared by all the options."""

from dataclasses import dataclass

import numpy as np

from reelcheck.base import Schema
from reelcheck.reliability.responses import Responses
from reelcheck.spec.evaluation import PilotPool
from reelcheck.stats.aurc import Bools, Floats, Ints

# Where the pool gets every pilot question right, nothing else would bound the weights.
_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Opinions:
    probabilities: Floats  # question x option x response, NaN for a missing response
    offered: Bools  # question x option

    @classmethod
    def of(cls, responses: Responses) -> "Opinions":
        questions, _, _, width = responses.probabilities.shape
        flat = responses.probabilities.reshape(questions, -1, width).swapaxes(1, 2)
        return cls(flat, np.arange(width) < responses.option_counts[:, None])

    def take(self, rows: Ints) -> "Opinions":
        return Opinions(self.probabilities[rows], self.offered[rows])

    def logs(self, floor: float) -> Floats:
        """A missing response favours no option."""
        return np.ascontiguousarray(np.nan_to_num(np.log(np.maximum(self.probabilities, floor))))

    def log_shares(self, pooled: Floats) -> Floats:
        from scipy.special import log_softmax

        return np.asarray(log_softmax(np.where(self.offered, pooled, -np.inf), axis=1))


class Pool(Schema):
    weights: list[float]  # by model, and within it by view
    floor: float

    def score(self, opinions: Opinions, answers: Ints) -> Floats:
        # Not a matrix product, whose rounding depends on a row's place and would break ties.
        pooled = (opinions.logs(self.floor) * self.weights).sum(axis=2)
        return np.exp(opinions.log_shares(pooled)[np.arange(len(answers)), answers])


def fit_pool(opinions: Opinions, gold: Ints, settings: PilotPool) -> Pool:
    from scipy.optimize import minimize

    logs, rows = opinions.logs(settings.floor), np.arange(len(gold))
    size = logs.shape[2]
    flat, of_gold = logs.reshape(-1, size), logs[rows, gold].sum(axis=0)
    penalty = settings.penalty * (np.eye(size) - 1 / size) + _RIDGE * np.eye(size)

    def loss(weights: Floats) -> tuple[float, Floats]:
        shares = opinions.log_shares(logs @ weights)
        slope = np.exp(shares).ravel() @ flat - of_gold + 2 * penalty @ weights
        return weights @ penalty @ weights - shares[rows, gold].sum(), slope

    def curvature(weights: Floats) -> Floats:
        weighted = np.exp(opinions.log_shares(logs @ weights))[:, :, None] * logs
        means = weighted.sum(axis=1)
        return np.asarray(weighted.reshape(-1, size).T @ flat - means.T @ means + 2 * penalty)

    fit = minimize(loss, np.full(size, 1 / size), jac=True, hess=curvature, method="trust-exact")
    return Pool(weights=fit.x.tolist(), floor=settings.floor)
