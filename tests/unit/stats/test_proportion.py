import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from benchmarks.accuracy_intervals import ACCURACIES, CORRELATIONS, SIZES, coverage
from reelcheck.stats.proportion import accuracy_interval

VIDEOS = st.lists(st.integers(1, 40).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))


@pytest.mark.parametrize("videos", SIZES)
@pytest.mark.parametrize("correlation", CORRELATIONS)
def test_the_interval_holds_the_true_accuracy_93_times_in_100(videos, correlation):
    for accuracy in ACCURACIES:
        held, width = coverage(videos, accuracy, correlation, trials=1000)
        assert held >= 0.93, accuracy
        assert width < 0.35


@given(VIDEOS.filter(len))
def test_it_lies_within_0_and_1_around_the_accuracy_and_is_never_a_point(videos):
    right, asked = np.array(videos, dtype=float).T
    low, high = accuracy_interval(right, asked)
    assert 0 <= low <= right.sum() / asked.sum() <= high <= 1
    assert low < high
    assert accuracy_interval(asked - right, asked) == pytest.approx((1 - high, 1 - low))


@pytest.mark.parametrize("right", [0, 12])
def test_videos_that_all_agree_count_once_each(right):
    exact = tuple(binomtest(right, 12).proportion_ci())
    assert accuracy_interval(np.full(12, right / 12 * 5), np.full(12, 5)) == pytest.approx(exact)


def test_one_question_a_video_gives_the_exact_binomial_interval():
    found = accuracy_interval(np.arange(200) < 150, np.ones(200))
    assert found == pytest.approx(tuple(binomtest(150, 200).proportion_ci()))
