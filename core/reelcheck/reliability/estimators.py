"""The learned scores. We store them as plain numbers, never as pickles."""

from typing import Any

import numpy as np

from reelcheck.base import Schema
from reelcheck.spec.target_check import DevelopmentHgb
from reelcheck.stats.aurc import Bools, Floats, Ints
from reelcheck.stats.logistic import balanced, regress, standardise
from reelcheck.stats.threads import one_thread

_BLOCK_ROWS = 1024  # whose features fit in a CPU's cache


class Logistic(Schema):
    """A logistic regression on standardised features. A missing feature takes its median."""

    medians: list[float]
    means: list[float]
    scales: list[float]
    weights: list[float]
    intercept: float

    def score(self, features: Floats) -> Floats:
        log_odds = np.empty(len(features))
        for start in range(0, len(features), _BLOCK_ROWS):
            block = features[start : start + _BLOCK_ROWS]
            filled = np.where(np.isnan(block), self.medians, block)
            # Not a matrix product, whose rounding depends on a row's place and would break ties.
            terms = (filled - self.means) / self.scales * self.weights
            log_odds[start : start + _BLOCK_ROWS] = terms.sum(axis=1)
        return _sigmoid(log_odds + self.intercept)


def fit_logistic(
    features: Floats,
    correct: Bools,
    c: float,
    weights: Floats | None = None,
    rows: Ints | None = None,
) -> Logistic:
    """Fit a class-balanced logistic regression, on all the rows or on some.

    `c` is the inverse strength of the L2 penalty. A constant feature gets the weight 0.
    """
    rows = np.arange(len(correct)) if rows is None else rows
    weights = balanced(correct[rows], np.ones(len(rows)) if weights is None else weights[rows])
    columns = np.empty((features.shape[1], len(rows)))
    for start in range(0, len(rows), _BLOCK_ROWS):
        columns[:, start : start + _BLOCK_ROWS] = features[rows[start : start + _BLOCK_ROWS]].T
    medians, means, scales = zip(*map(standardise, columns), strict=True)
    varying = [feature for feature, scale in enumerate(scales) if scale]
    for place, feature in enumerate(varying):
        columns[place] = columns[feature]
    slopes = np.zeros(len(scales))
    slopes[varying], intercept = regress(columns[: len(varying)], correct[rows], weights, c)
    return Logistic(
        medians=list(medians),
        means=list(means),
        scales=[scale or 1.0 for scale in scales],
        weights=slopes.tolist(),
        intercept=intercept,
    )


class Tree(Schema):
    """A decision tree, as lists with an entry for each node.

    The root is first, and a leaf has `left` 0.
    """

    feature: list[int]
    threshold: list[float]
    missing_goes_left: list[bool]
    left: list[int]
    right: list[int]
    value: list[float]

    def predict(self, features: Floats) -> Floats:
        feature, threshold = np.array(self.feature), np.array(self.threshold)
        left, right = np.array(self.left), np.array(self.right)
        missing_goes_left = np.array(self.missing_goes_left)
        node = np.zeros(len(features), dtype=np.int64)
        while (rows := np.flatnonzero(left[node])).size:
            at = node[rows]
            values = features[rows, feature[at]]
            goes_left = np.where(np.isnan(values), missing_goes_left[at], values <= threshold[at])
            node[rows] = np.where(goes_left, left[at], right[at])
        return np.array(self.value)[node]


class BoostedTrees(Schema):
    """Gradient-boosted trees, whose values plus `baseline` are the log-odds of being right."""

    baseline: float
    trees: list[Tree]

    def score(self, features: Floats) -> Floats:
        return _sigmoid(sum((t.predict(features) for t in self.trees), self.baseline))


def fit_boosted_trees(
    features: Floats, correct: Bools, weights: Floats, settings: DevelopmentHgb
) -> BoostedTrees:
    """Fit histogram gradient boosting, and copy its trees out of scikit-learn."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    classifier = HistGradientBoostingClassifier(
        learning_rate=settings.learning_rate,
        max_iter=settings.iterations,
        max_leaf_nodes=settings.max_leaves,
        min_samples_leaf=settings.min_leaf_rows,
        l2_regularization=settings.l2,
        early_stopping=False,  # the default would turn it on above 10,000 rows
        random_state=0,
    )
    with one_thread():  # only now, after the import, does the limit reach scikit-learn's OpenMP
        classifier.fit(features, correct, sample_weight=weights)
    # scikit-learn has no public view of these trees, so pyproject.toml bounds its version and
    # test_estimators.py checks these private attributes.
    return BoostedTrees(
        baseline=float(classifier._baseline_prediction.item()),
        trees=[_tree(predictor.nodes) for (predictor,) in classifier._predictors],
    )


def _tree(nodes: Any) -> Tree:
    return Tree(
        feature=nodes["feature_idx"].tolist(),
        # A split on missing values alone has an infinite threshold, which JSON cannot hold.
        threshold=np.nan_to_num(nodes["num_threshold"]).tolist(),
        missing_goes_left=nodes["missing_go_to_left"].astype(bool).tolist(),
        left=np.where(nodes["is_leaf"], 0, nodes["left"]).tolist(),
        right=nodes["right"].tolist(),
        value=nodes["value"].tolist(),
    )


class Calibration(Schema):
    """Platt scaling: a non-decreasing map from a score to the probability of being right."""

    slope: float
    intercept: float

    def probability(self, score: Floats) -> Floats:
        return _sigmoid(self.slope * _log_odds(score) + self.intercept)


def fit_calibration(score: Floats, correct: Bools) -> Calibration:
    """Fit Platt scaling. A score that ranks the wrong way round gets a constant probability."""
    from scipy.special import logit

    (slope,), intercept = regress(_log_odds(score)[None], correct, np.ones(len(score)), c=1)
    if slope <= 0:
        return Calibration(slope=0.0, intercept=float(logit(correct.mean())))
    return Calibration(slope=slope, intercept=intercept)


def _sigmoid(log_odds: Floats | float) -> Floats:
    from scipy.special import expit

    return np.asarray(expit(log_odds))


def _log_odds(score: Floats) -> Floats:
    from scipy.special import logit

    return np.asarray(logit(np.clip(score, 1e-9, 1 - 1e-9)))
