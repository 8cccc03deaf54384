import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

from reelcheck.stats.paired import Pairs, holm, judge


def pairs(seed, videos=40, each=5, drop=0.0):
    random = np.random.default_rng(seed)
    correct = random.random((2, videos * each)) < [[0.7], [0.7 - drop]]
    return Pairs(correct, np.repeat(np.arange(videos), each))


def test_holms_correction_on_a_worked_case():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_with_equal_videos_it_is_the_paired_t_test_on_their_means():
    given_pairs = pairs(0, drop=0.1)
    before, after = 100 * given_pairs.correct.reshape(2, 40, 5).mean(axis=2)
    (change,), expected = judge([given_pairs]), ttest_rel(after, before)
    assert change.interval == pytest.approx(tuple(expected.confidence_interval()), abs=0.4)
    assert change.p_value == pytest.approx(expected.pvalue, rel=0.3)


def test_questions_that_flip_together_are_one_piece_of_evidence():
    correct = np.ones((2, 400), dtype=bool)
    correct[1, :40] = False
    together, apart = (
        judge([Pairs(correct, np.arange(400) // each)])[0].verdict for each in (20, 1)
    )
    assert (together, apart) == ("inconclusive", "worse")


@pytest.mark.parametrize(
    ("videos", "verdict"), [(1, "inconclusive"), (5, "inconclusive"), (6, "worse")]
)
def test_a_few_videos_that_all_agree_prove_nothing(videos, verdict):
    correct = np.array([[True], [False]]).repeat(videos, axis=1)
    (change,) = judge([Pairs(correct, np.arange(videos))])
    assert (change.verdict, change.detectable is None) == (verdict, videos < 6)


def test_a_change_of_the_detectable_size_is_seen_about_four_times_in_five():
    size = np.mean([judge([pairs(seed)])[0].detectable for seed in range(20)]) / 100
    seen = [judge([pairs(seed, drop=size)])[0].verdict == "worse" for seed in range(150)]
    assert 0.68 < np.mean(seen) < 0.9


@given(st.integers(0, 999), st.floats(-0.3, 0.3), st.booleans())
def test_swapping_the_runs_mirrors_the_result(seed, drop, ranked):
    one = pairs(seed, videos=12, drop=drop)
    scores = np.random.default_rng(seed).random(one.correct.shape) if ranked else None
    (there,) = judge([Pairs(one.correct, one.video, scores)])
    (back,) = judge([Pairs(one.correct[::-1], one.video, None if scores is None else scores[::-1])])
    assert (there.points, there.p_value) == pytest.approx((-back.points, back.p_value))
    assert {there.verdict, back.verdict} in ({"inconclusive"}, {"better", "worse"})
    if there.verdict == "better":
        assert (there.points < 0) == ranked


def test_a_change_in_aurc_below_one_answer_can_be_detectable():
    random = np.random.default_rng(0)
    correct, scores = np.tile(random.random(300) < 0.7, (2, 1)), np.tile(random.random(300), (2, 1))
    scores[1] += 0.01 * correct[1]
    (change,) = judge([Pairs(correct, np.arange(300), scores)])
    assert change.verdict == "better"
    assert change.detectable < abs(change.points) < 100 * 6 / 300
