from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import reelcheck
from reelcheck.reliability import metrics
from reelcheck.stats import bootstrap
from reelcheck.stats.aurc import gain
from reelcheck.stats.bootstrap import Ranking, resampled_aurcs

answers = st.tuples(st.booleans(), st.sampled_from([0.1, 0.5, 0.9, 1.0]), st.integers(0, 3))


def textbook_aurc(ordered_correct):
    errors = np.cumsum([not right for right in ordered_correct])
    return np.mean(errors / np.arange(1, len(errors) + 1))


def test_a_case_worked_by_hand():
    assert reelcheck.aurc([1, 0, 1], [0.9, 0.8, 0.7]) == pytest.approx((0 + 1 / 2 + 1 / 3) / 3)


@given(st.lists(answers, min_size=1, max_size=6))
def test_ties_count_as_the_mean_over_all_their_orders(rows):
    orders = (sorted(order, key=lambda row: -row[1]) for order in permutations(rows))
    expected = np.mean([textbook_aurc([row[0] for row in order]) for order in orders])
    correct, score, _ = zip(*rows, strict=True)
    assert reelcheck.aurc(correct, score) == pytest.approx(expected)


@given(
    st.lists(answers, min_size=1, max_size=20), st.lists(st.integers(0, 3), min_size=4, max_size=4)
)
def test_weighting_rows_equals_repeating_their_videos(rows, counts):
    correct, score, video = map(np.array, zip(*rows, strict=True))
    drawn = np.repeat(np.arange(len(rows)), np.array(counts)[video])
    expected = reelcheck.aurc(correct[drawn], score[drawn]) if drawn.size else 0
    assert Ranking(correct, score, video).aurc(np.array([counts])) == pytest.approx([expected])


def test_resamples_draw_whole_videos_and_are_paired_whatever_the_block(monkeypatch):
    ranking = Ranking(np.array([True, True, False, False]), np.zeros(4), np.array([0, 0, 1, 1]))
    first, second = resampled_aurcs([ranking, ranking], 2, 4000, seed=1)
    values, counts = np.unique(first.round(9), return_counts=True)
    assert values.tolist() == [0, 0.5, 1]
    assert counts / 4000 == pytest.approx([0.25, 0.5, 0.25], abs=0.03)
    assert first.tolist() == second.tolist()
    monkeypatch.setattr(bootstrap, "_BLOCK_CELLS", 28)
    monkeypatch.setattr(bootstrap, "_MOST_COUNTS", 66)
    assert resampled_aurcs([ranking], 2, 4000, seed=1)[0].tolist() == first.tolist()


@pytest.mark.parametrize("digits", [1, 3, 9])
@pytest.mark.parametrize("accuracy", [0, 0.05, 0.6, 0.99, 1])
def test_a_long_ranking_resamples_as_if_its_videos_were_repeated(digits, accuracy):
    random = np.random.default_rng(digits)
    correct, score = random.random(3000) < accuracy, random.random(3000).round(digits)
    video = random.integers(40, size=3000)  # of 42, as a model may have answered nothing on some
    found = resampled_aurcs([Ranking(correct, score, video)], 42, 5, seed=3)[0]
    [counts] = bootstrap.video_counts(42, 5, 3, 1)
    repeats = [np.repeat(np.arange(3000), own[video]) for own in counts]
    expected = [reelcheck.aurc(correct[rows], score[rows]) for rows in repeats]
    assert found == pytest.approx(expected, abs=1e-12)


def test_moving_only_a_video_that_was_not_drawn_gains_exactly_nothing():
    random = np.random.default_rng(0)
    correct, score, video = random.random(300) < 0.7, random.random(300), np.arange(300) % 10
    moved = np.where(video == 0, random.random(300), score)
    counts = random.integers(3, size=(200, 10)) * (np.arange(10) > 0)
    areas = (Ranking(correct, own, video).aurc(counts) for own in (score, moved))
    assert not gain(*areas).any()


@given(st.lists(answers, min_size=2, max_size=12))
def test_auroc_is_scikit_learns_also_with_ties(rows):
    correct, score, _ = map(np.array, zip(*rows, strict=True))
    expected = pytest.approx(roc_auc_score(correct, score)) if len(set(correct)) == 2 else None
    assert metrics.auroc(correct, score) == expected


@pytest.mark.parametrize(
    ("correct", "score"),
    [([], []), ([1], [0.5, 0.5]), ([2], [0.5]), ([1], [np.nan]), ([None], [1])],
)
def test_aurc_refuses_what_has_no_answer(correct, score):
    with pytest.raises(ValueError, match="correct"):
        reelcheck.aurc(correct, score)


def test_gain_is_zero_when_the_original_is_already_perfect():
    assert gain([0.2, 0.2, 0.0], [0.15, 0.3, 0.1]) == pytest.approx([25, -50, 0])


def test_the_other_figures_on_a_case_worked_by_hand():
    correct, score = np.array([1, 0, 1, 1, 0], dtype=bool), np.array([1.0, 0.95, 0.7, 0.3, 0.1])
    assert metrics.risk_at_half(correct, score) == pytest.approx(1 / 3)
    assert metrics.auroc(correct, score) == pytest.approx(4 / 6)
    assert metrics.auroc(correct[:1], score[:1]) is None
    assert metrics.calibration_error(correct, score) == pytest.approx((0.95 + 0.3 + 0.7 + 0.1) / 5)
    assert metrics.brier(correct, score) == pytest.approx((0.9025 + 0.09 + 0.49 + 0.01) / 5)
