"""How often an accuracy's interval holds the truth. Run: python -m benchmarks.accuracy_intervals"""

import argparse
import sys
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

from reelcheck.stats.proportion import accuracy_interval

# Videos, and their mean number of questions: as in HERBench, and in Perception Test.
SIZES = {34: 29, 250: 4}
ACCURACIES = (0.25, 0.5, 0.75, 0.9, 0.97)
# The share of the variance in a question's difficulty that lies between videos.
CORRELATIONS = (0, 0.2, 0.5)
LEAST_COVERAGE = 0.93


def coverage(videos: int, accuracy: float, correlation: float, trials: int) -> tuple[float, float]:
    """Return the share of intervals that hold the true accuracy, and their mean width.

    The videos' numbers of questions are geometric, so the largest has several times the mean.
    """
    random = np.random.default_rng([videos, round(100 * accuracy), round(100 * correlation)])
    asked = random.geometric(1 / SIZES[videos], (trials, videos))
    difficulty = np.sqrt(correlation) * random.normal(size=asked.shape)
    right = random.binomial(asked, ndtr((ndtri(accuracy) - difficulty) / np.sqrt(1 - correlation)))
    low, high = np.array(list(map(accuracy_interval, right, asked))).T
    return float(np.mean((low <= accuracy) & (accuracy <= high))), float(np.mean(high - low))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    trials, least = parser.parse_args().trials, 1.0
    print(" | ".join(["videos", "correlation", *(f"{share:.0%}" for share in ACCURACIES)]))
    for videos, correlation in product(SIZES, CORRELATIONS):
        found = [coverage(videos, share, correlation, trials) for share in ACCURACIES]
        cells = (f"{held:.1%} ({100 * width:.1f} points wide)" for held, width in found)
        print(" | ".join([str(videos), str(correlation), *cells]), flush=True)
        least = min(least, *(held for held, _ in found))
    if least < LEAST_COVERAGE:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
