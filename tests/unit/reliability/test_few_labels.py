"""The policy `few-labels`: its pool, its test of the whole panel, and its error rates."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import rankdata, t
from sklearn.model_selection import GroupKFold

from benchmarks import few_labels, policies
from benchmarks.panels import simulate_panel, video_numbers
from reelcheck.reliability.answers import ModelAnswers
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.pool import fit_pool
from reelcheck.reliability.responses import Subjects
from reelcheck.reliability.target_check import decide
from reelcheck.spec.target_check import PanelPool, TargetCheck

SETTINGS = TargetCheck(policy="few-labels")


def panel(pilot=20, videos=50, **options):
    random = np.random.default_rng(0)
    return simulate_panel(random, video_numbers(random, videos, 8), pilot, 2, **options)


def decided(responses, labels, settings=SETTINGS):
    """The decision gets only the pilot's labels, and so can read no other."""
    pilot = (info.question_id for info in responses.subjects if info.split == "pilot")
    return decide(responses, {key: labels[key] for key in pilot}, DevelopmentRows(), settings, 1)


def selections(outcome):
    return [model.selected for model in outcome.decision.models.values()]


def test_the_pool_has_one_weight_a_model_for_the_views_present_and_none_is_negative():
    responses, labels = panel(skills=(1, 1, -1))
    responses.probabilities[::3, 0, 1] = responses.probabilities[::5, 1] = np.nan
    rows = np.flatnonzero(responses.splits == "pilot")
    gold, logs = responses.gold(rows, labels), np.log(np.maximum(responses.probabilities, 1e-4))
    means = np.ma.masked_invalid(logs[rows]).mean(axis=2).filled(0)

    def shares(weights):
        return softmax(np.einsum("m,qmo->qo", weights, means), axis=1)

    def loss(weights):
        return ((weights - weights.mean()) ** 2).sum() - np.log(shares(weights)[rows, gold]).sum()

    pool = fit_pool(responses, rows, gold, PanelPool())
    assert minimize(loss, np.zeros(3)).x[2] < 0 == pool.weights[2]
    best = minimize(loss, np.ones(3), bounds=[(0, None)] * 3, method="SLSQP", tol=1e-10).x
    assert pool.weights == pytest.approx(best, abs=1e-4)
    assert pool.probabilities(responses, rows) == pytest.approx(shares(pool.weights))


def test_the_panels_test_is_its_definition_even_where_a_model_gave_no_answer():
    responses, labels = panel()
    responses.probabilities[::7, 1] = np.nan
    rows = np.flatnonzero(responses.splits == "pilot")
    gold, savings, areas = responses.gold(rows, labels), np.zeros((3, 20)), np.zeros(3)
    scores = np.full((3, len(rows)), np.nan)
    for train, held_out in GroupKFold(5).split(rows, groups=responses.videos[rows]):
        pool = fit_pool(responses, rows[train], gold[train], PanelPool())
        for model in range(3):
            every, pilot = (ModelAnswers.of(responses, model, s, labels) for s in (None, "pilot"))
            count, power = len(every), pilot.correct.sum() / (~pilot.correct).sum()
            pooled = every.scored_by(pool)
            ranks = [rankdata(-score, "ordinal") for score in (every.original_score, pooled)]
            for place in np.flatnonzero(np.isin(every.rows, rows[held_out])):
                own = [rank[place] for rank in ranks]
                wrong = not every.correct[place]
                costs = [wrong * (1 / np.arange(r, count + 1)).sum() / count for r in own]
                offsets = [(r / count) ** power / power / count for r in own]
                savings[model, every.video[place]] -= np.diff(np.add(costs, offsets))[0]
                areas[model] += costs[0]
                scores[model, every.rows[place]] = pooled[place]

    def expected(by_video, area):
        gains = 100 * 20 * by_video / area
        margin = t.ppf(0.95, 19) * gains.std(ddof=1) / np.sqrt(20)
        return pytest.approx([gains.mean(), gains.mean() - 1.2 * margin, gains.mean() + margin])

    def found(result):
        return [result.pilot_gain, result.lower_bound, result.upper_bound]

    outcome = decided(responses, labels)
    test = outcome.decision.panel_test
    assert found(test) == expected(savings.sum(axis=0), areas.sum())
    assert (test.accepted, test.pilot_videos, test.ranked_videos) == (True, 20, 50)
    for model, (name, decision) in enumerate(outcome.decision.models.items()):
        assert found(decision.candidates["panel-pool"]) == expected(savings[model], areas[model])
        assert (decision.selected, decision.agreeing_folds) == ("panel-pool", 1)
        assert np.array_equal(outcome.pilot_scores[name], scores[model][~np.isnan(scores[model])])
        assert outcome.estimator(name) == fit_pool(responses, rows, gold, PanelPool())


def test_it_makes_no_difference_whether_the_other_videos_are_labelled():
    responses, labels = panel()
    subjects = (
        s if s.split == "pilot" else replace(s, split="unlabelled") for s in responses.subjects
    )
    one, other = (
        decided(responses, labels),
        decided(replace(responses, subjects=Subjects.of(subjects)), labels),
    )
    assert (one.decision, one.fitted) == (other.decision, other.fitted)


def test_a_model_that_is_clearly_harmed_keeps_its_own_confidence():
    noisy_view = np.array([[0.1, 8], [0.5, 0.5], [0.5, 0.5]])[:, :, None]
    responses, labels = panel(pilot=50, skills=(1.5, 0.6, 0.6), view_noise=noisy_view)
    outcome = decided(responses, labels)
    harmed = outcome.decision.models["alpha"]
    assert outcome.decision.panel_test.accepted
    assert selections(outcome) == ["original", "panel-pool", "panel-pool"]
    assert harmed.candidates["panel-pool"].upper_bound < 0
    assert "clearly harms this model" in harmed.reason
    own = ModelAnswers.of(responses, 0, "pilot", {}).original_score
    assert np.array_equal(outcome.pilot_scores["alpha"], own)


def test_a_model_without_pilot_errors_or_videos_stays_out_of_the_test():
    responses, labels = panel()
    responses.probabilities[responses.videos >= 9, 1] = np.nan
    labels = dict(zip(labels, np.array(list("ABCDE"))[responses.answers(0)], strict=True))
    outcome = decided(responses, labels)
    right, absent, judged = outcome.decision.models.values()
    assert (right.candidates, absent.candidates) == ({}, {})
    assert selections(outcome) == ["original", "original", "panel-pool"]
    assert outcome.decision.panel_test.lower_bound == judged.candidates["panel-pool"].lower_bound


def test_a_pool_that_ranks_as_the_model_does_is_not_accepted():
    responses, labels = panel()
    two = responses.probabilities[:, :1, :1, :2]
    subjects = Subjects.of(replace(info, option_count=2) for info in responses.subjects)
    alone = replace(
        responses.aligned(["alpha"], ["base"]),
        subjects=subjects,
        probabilities=0.01 + 0.98 * two / two.sum(axis=3, keepdims=True),
    )
    test = decided(alone, {k: min(letter, "B") for k, letter in labels.items()}).decision.panel_test
    assert (test.accepted, test.pilot_gain, test.lower_bound) == (False, 0, 0)


def test_min_pilot_videos_holds_and_the_reason_says_how_to_meet_it():
    responses, labels = panel(pilot=6)
    outcome = decided(responses, labels, SETTINGS.model_copy(update={"pilot_fraction": 0.3}))
    assert (outcome.decision.panel_test, outcome.fitted.panel_pool) == (None, None)
    assert "4 more. Unless the dataset assigns the splits, that takes 34 labelled videos" in (
        outcome.decision.models["alpha"].reason
    )
    lowered = decided(responses, labels, SETTINGS.model_copy(update={"min_pilot_videos": 6}))
    assert lowered.decision.panel_test.pilot_videos == 6


def test_the_files_of_another_policy_have_no_field_of_this_one():
    outcome = decided(*panel(), TargetCheck(policy="extended", resamples=100))
    assert "pilot-pool" in selections(outcome)
    written = outcome.decision.to_bytes() + outcome.fitted.to_bytes()
    assert not [
        key for key in (b"panelPool", b"panelTest", b"upperBound", b"byModel") if key in written
    ]


@pytest.mark.slow
def test_a_tenth_of_the_labels_beats_the_paper_with_half_on_real_probabilities(shared_data):
    paper = 20.6  # with half the groups, as `benchmarks.policies` measures it on these splits
    cases = [("few-labels", 0.1), ("few-labels", 0.05)]
    folders = [shared_data / "probabilities" / name for name in ("mmbench", "oodcv")]
    splits = range(policies.SPLITS)
    found = np.array([policies.gains(f, split, cases) for f in folders for split in splits])
    tenth, twentieth = found.mean(axis=(0, 2))
    assert tenth - paper >= 4
    assert twentieth - paper >= -1


@pytest.mark.slow
def test_a_useless_pool_is_seldom_accepted():
    assert abs(few_labels.gain_of_useless(10, 0, new_videos=20_000)[0]) < 3
    trials = [few_labels.useless_is_accepted(10, seed) for seed in range(150)]
    accepted, without_the_wider_margin = np.mean(trials, axis=0)
    assert 0 < accepted <= few_labels.MAX_ERROR
    assert accepted < without_the_wider_margin


@pytest.mark.slow
def test_a_strong_model_seldom_loses_by_two_weak_ones():
    assert few_labels.gain_with_equal_weights() < -20
    loses, accepted = np.mean([few_labels.strong_model_loses(10, s) for s in range(40)], axis=0)
    assert loses <= few_labels.MAX_ERROR
    assert accepted > 0.9
