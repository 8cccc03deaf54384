import numpy as np
import pytest
import sklearn
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reelcheck.reliability.candidates import video_folds
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.estimators import fit_boosted_trees, fit_calibration, fit_logistic
from reelcheck.results.decision import DevelopmentUse
from reelcheck.spec.target_check import DevelopmentHgb, TargetCheck


def sample(seed):
    random = np.random.default_rng(seed)
    features = random.normal(size=(600, 6))
    correct = features[:, 0] + features[:, 1] ** 2 + random.normal(size=600) > 0
    features[~correct & (random.random(600) < 0.5), 2] = np.nan
    features[:, 3] = 1
    return features, correct


def stored(estimator):
    return type(estimator).model_validate_json(estimator.model_dump_json())


def test_a_stored_logistic_fit_scores_as_scikit_learn_does():
    regression = LogisticRegression(C=0.1, class_weight="balanced")
    reference = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), regression)
    expected = reference.fit(*sample(0)).predict_proba(sample(1)[0])[:, 1]
    assert stored(fit_logistic(*sample(0), 0.1)).score(sample(1)[0]) == pytest.approx(
        expected, abs=1e-12
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_weighted_fit_on_some_rows_has_scikit_learns_parameters(seed):
    random = np.random.default_rng(seed)
    features, correct = (
        np.concatenate(parts) for parts in zip(*map(sample, (1, 2, 3)), strict=True)
    )
    features[:, 1] = np.where(correct, 0.3, 0.1 + 0.2)  # constant but for rounding
    features[:, 4], features[:, 5] = np.nan, random.integers(3, size=1800)
    weights, rows = random.uniform(0.2, 2, 1800), np.flatnonzero(random.random(1800) < 0.8)
    imputer, scaler = SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    scaled = scaler.fit_transform(imputer.fit_transform(features[rows]))
    regression = LogisticRegression(C=0.2, class_weight="balanced")
    regression.fit(scaled, correct[rows], weights[rows])
    assert dict(fit_logistic(features, correct, 0.2, weights, rows)) == {
        "medians": imputer.statistics_.tolist(),
        "means": pytest.approx(scaler.mean_, abs=1e-12),
        "scales": pytest.approx(scaler.scale_, abs=1e-12),
        "weights": pytest.approx(regression.coef_[0], abs=1e-10),
        "intercept": pytest.approx(regression.intercept_[0], abs=1e-10),
    }


def test_a_fit_on_constant_features_scores_every_answer_alike():
    features = np.full((40, 3), 0.1)
    assert fit_logistic(features, np.arange(40) < 9, 0.1).score(features).tolist() == [0.5] * 40


def test_calibration_is_scikit_learns_regression_on_the_log_odds():
    features, correct = sample(0)
    reference = LogisticRegression().fit(features[:, :1], correct)
    found = fit_calibration(1 / (1 + np.exp(-features[:, 0])), correct)
    expected = (reference.coef_.item(), reference.intercept_.item())
    assert (found.slope, found.intercept) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("seed", [None, 0, 9])
@pytest.mark.parametrize("videos", [5, 11, 203])
def test_the_folds_are_scikit_learns(seed, videos):
    random = np.random.default_rng(videos)
    video = random.permutation(np.repeat(3 * np.arange(videos), random.integers(1, 5, videos)))
    expected = GroupKFold(5, shuffle=seed is not None, random_state=seed).split(video, groups=video)
    stable = not sklearn.__version__.startswith(("1.7.", "1.8."))
    np.testing.assert_equal(list(video_folds(video, TargetCheck(), seed, stable)), list(expected))


def test_scikit_learn_still_has_the_private_attributes_that_we_copy_trees_from():
    """`fit_boosted_trees` reads these, as scikit-learn has no public view of its boosted trees.

    pyproject.toml bounds the version for that reason. Raise the bound only when this test and the
    next pass on the new version; if they fail, adapt `fit_boosted_trees` and `_tree`.
    """
    classifier = HistGradientBoostingClassifier(max_iter=2).fit(*sample(0))
    assert classifier._baseline_prediction.size == 1
    assert [len(trees) for trees in classifier._predictors] == [1, 1]
    read = {
        "feature_idx",
        "num_threshold",
        "missing_go_to_left",
        "left",
        "right",
        "is_leaf",
        "value",
    }
    assert read <= set(classifier._predictors[0][0].nodes.dtype.names)


@pytest.mark.slow
def test_stored_trees_score_as_scikit_learn_does():
    weights = np.repeat([0.5, 1.5], 300)
    reference = HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=200,
        max_leaf_nodes=15,
        min_samples_leaf=30,
        l2_regularization=2,
    )
    expected = reference.fit(*sample(0), sample_weight=weights).predict_proba(sample(1)[0])[:, 1]
    trees = stored(fit_boosted_trees(*sample(0), weights, DevelopmentHgb()))
    assert trees.score(sample(1)[0]) == pytest.approx(expected, abs=1e-12)


def test_development_runs_weigh_equally_with_a_mean_weight_of_one():
    uses = [
        DevelopmentUse(name=str(rows), rows=rows, dropped_rows=0, namesake_rows=0)
        for rows in (1, 0, 3)
    ]
    rows = DevelopmentRows(uses)
    assert rows.weights == pytest.approx([2, 2 / 3, 2 / 3, 2 / 3])


def test_calibration_recovers_the_true_probability_and_never_reverses_the_ranking():
    random = np.random.default_rng(0)
    truth = random.uniform(0.05, 0.95, 5000)
    correct, skewed = random.random(5000) < truth, truth / (truth + 4 * (1 - truth))
    assert fit_calibration(skewed, correct).probability(skewed) == pytest.approx(truth, abs=0.03)
    flat = fit_calibration(1 - skewed, correct).probability(np.array([0.0, 1.0]))
    assert flat == pytest.approx([correct.mean()] * 2)
