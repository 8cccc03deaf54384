"""How often `--not-worse-than 2` passes, in seeded simulations. Run: python -m benchmarks.gate"""

import argparse
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtri

from benchmarks.error_rates import clustered
from benchmarks.panels import video_numbers
from reelcheck.stats.paired import ALPHA, Pairs, lower_bound

MARGIN = 2
DROP = MARGIN / 100
ACCURACY = 0.65
SIZES = {5: 29, 10: 29, 34: 29, 250: 4, 1000: 4}  # videos, and their mean number of questions

# Returns whether each question is right, before and after, given each question's video.
Scenario = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def retrained(
    random: np.random.Generator, video: np.ndarray, change: float = 0, noise: float = 0.2
) -> np.ndarray:
    """Two checkpoints. A `noise` of 0.2 flips a fifth of the answers, and 0.002 a fiftieth."""
    own = np.array([clustered(random, video) for _ in range(2)])
    skill = np.sqrt(1 - noise) * clustered(random, video) + np.sqrt(noise) * own
    return np.asarray(skill < ndtri([[ACCURACY], [ACCURACY + change]]))


def rare_questions(random: np.random.Generator, video: np.ndarray) -> np.ndarray:
    correct = retrained(random, video, noise=0)
    correct[1] &= random.random(len(video)) >= DROP / ACCURACY
    return correct


def whole_videos(random: np.random.Generator, video: np.ndarray, by_size: int = 0) -> np.ndarray:
    """A perfect model breaks on rare videos, so that a sample shows it as seldom as it can."""
    weights = np.bincount(video) ** by_size
    broken = random.random(len(weights)) < DROP * weights / weights[video].mean()
    return np.array([np.ones(len(video), dtype=bool), ~broken[video]])


def better_but_brittle(random: np.random.Generator, video: np.ndarray) -> np.ndarray:
    """Most videos gain 3 points, and a few lose every answer."""
    correct = retrained(random, video, change=0.03)
    correct[1] &= random.random(video.max() + 1)[video] >= (0.03 + DROP) / (ACCURACY + 0.03)
    return correct


DROPS: dict[str, Scenario] = {
    "A fifth of the answers flip": partial(retrained, change=-DROP),
    "Only rare questions are lost": rare_questions,
    "Only whole videos are lost": whole_videos,
    "The same, and more often those with many questions": partial(whole_videos, by_size=1),
    "Most videos gain 3 points, and a few are lost": better_but_brittle,
}
NO_DROPS: dict[str, Scenario] = {
    "The answers are identical": partial(retrained, noise=0),
    "As good, and a fiftieth of the answers flip": partial(retrained, noise=0.002),
    "As good, and a fifth flip": retrained,
    "3 points better, and a fifth flip": partial(retrained, change=0.03),
}


def pass_rate(scenario: Scenario, videos: int, trials: int) -> float:
    passed = 0
    for seed in range(trials):
        random = np.random.default_rng([seed, videos])
        video = video_numbers(random, videos, SIZES[videos])
        passed += lower_bound(Pairs(scenario(random, video), video)) >= -MARGIN
    return passed / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, worst = parser.parse_args().trials, 0.0
    print(" | ".join(["videos", *map(str, SIZES)]))
    for name, scenario in (DROPS | NO_DROPS).items():
        rates = [pass_rate(scenario, videos, trials) for videos in SIZES]
        print(" | ".join([name, *(f"{rate:.1%}" for rate in rates)]), flush=True)
        worst = max(worst, *rates) if name in DROPS else worst
    if worst > ALPHA:
        sys.exit("A true drop passed too often.")


if __name__ == "__main__":
    main()
