"""The bound behind `--not-worse-than`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, binom, t

from benchmarks import gate
from reelcheck.stats.paired import Pairs, lower_bound


def broken(videos, lost, each=4):
    video = np.repeat(np.arange(videos), each)
    return Pairs(np.array([video >= 0, video >= lost]), video)


@pytest.mark.parametrize(("videos", "lost"), [(1, 0), (5, 0), (34, 0), (34, 3), (1000, 12)])
def test_where_whole_videos_break_it_is_clopper_and_pearsons_bound(videos, lost):
    exact = -100 * beta.ppf(0.96, lost + 1, videos - lost)
    assert lower_bound(broken(videos, lost)) == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize("videos", [5, 10, 34, 148, 165, 250, 1000])
def test_a_model_that_breaks_on_one_video_in_fifty_passes_at_most_one_time_in_twenty(videos):
    passing = [lost for lost in range(min(videos, 25)) if lower_bound(broken(videos, lost)) >= -2]
    assert binom.pmf(passing, videos, 0.02).sum() <= 0.05
    assert (0 in passing) == (videos >= 165)


def test_on_much_data_it_costs_little_more_than_the_t_bound():
    correct = np.random.default_rng(0).random((2, 20_000)) < 0.7
    means = 100 * np.diff(correct.reshape(2, -1, 4).mean(axis=2), axis=0)[0]
    usual = means.mean() - t.ppf(0.96, 4999) * means.std(ddof=1) / np.sqrt(5000)
    assert lower_bound(Pairs(correct, np.arange(20_000) // 4)) == pytest.approx(usual, abs=0.05)


@given(st.integers(0, 999), st.integers(1, 40))
def test_it_lies_below_the_change_in_whatever_order_the_videos_come(seed, videos):
    random = np.random.default_rng(seed)
    video = np.repeat(np.arange(videos), random.integers(1, 6, videos))
    pairs = Pairs(random.random((2, len(video))) < random.random((2, 1)), video)
    assert -100.001 < lower_bound(pairs) <= pairs.improvement + 1e-9
    assert lower_bound(Pairs(pairs.correct, random.permutation(videos)[video])) == lower_bound(
        pairs
    )


@pytest.mark.parametrize("name", gate.DROPS)
def test_each_simulated_drop_is_two_points(name):
    random = np.random.default_rng(0)
    video = gate.video_numbers(random, 100_000, 4)
    assert Pairs(gate.DROPS[name](random, video), video).improvement == pytest.approx(-2, abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("videos", gate.SIZES)
def test_a_true_drop_of_two_points_passes_at_most_one_time_in_twenty(videos):
    """Over all kinds of drop together. `benchmarks.gate` has enough trials to judge each."""
    assert np.mean([gate.pass_rate(drop, videos, 40) for drop in gate.DROPS.values()]) <= 0.05


def test_a_model_that_is_as_good_passes_on_enough_videos():
    scenario = gate.NO_DROPS["As good, and a fiftieth of the answers flip"]
    assert gate.pass_rate(scenario, 1000, 20) == 1
