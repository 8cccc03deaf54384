"""How often the statistics err, in seeded simulations. Run: python -m benchmarks.error_rates"""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
from scipy.special import expit, ndtri

from benchmarks.panels import simulate_panel, video_numbers
from reelcheck.reliability.answers import ModelAnswers
from reelcheck.reliability.candidates import CandidateSelection
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.final_check import final_check
from reelcheck.reliability.pool import fit_pool
from reelcheck.reliability.predictions import Predictions
from reelcheck.reliability.responses import QuestionInfo, Responses, Subjects
from reelcheck.reliability.target_check import decide
from reelcheck.results.decision import Decision, ModelDecision
from reelcheck.spec.target_check import FinalCheck, PilotPool, TargetCheck
from reelcheck.stats.aurc import aurc, gain, risk_curve
from reelcheck.stats.paired import Pairs, judge

# Videos, and their mean number of questions: as in HERBench, and in Perception Test.
SIZES = {10: 29, 34: 29, 250: 4}
POPULATION = 20_000
MAX_ERROR = 0.05
LEAST_FOUND = 0.75


def draw(seed: int, videos: int) -> tuple[np.random.Generator, np.ndarray]:
    random = np.random.default_rng([seed, videos])
    return random, video_numbers(random, videos, SIZES.get(videos, 4))


def clustered(random: np.random.Generator, video: np.ndarray) -> np.ndarray:
    """Standard normal, with a fifth of its variance between videos."""
    shared = random.normal(size=video.max() + 1)[video]
    return np.sqrt(0.2) * shared + np.sqrt(0.8) * random.normal(size=len(video))


def two_scores(random: np.random.Generator, video: np.ndarray, noise: float) -> list[np.ndarray]:
    """Whether each answer is right, its original score, and one with `noise` times its noise."""
    ease = clustered(random, video)
    correct = random.random(len(video)) < expit(0.8 + 1.5 * ease)
    return [correct, *(ease + scale * clustered(random, video) for scale in (1, noise))]


def as_answers(video: np.ndarray, correct: np.ndarray, original: np.ndarray) -> ModelAnswers:
    """One model that always answers A, with a confidence that ranks as `original` does."""
    confidence = (1 + expit(original)) / 2
    probabilities = np.column_stack([confidence, 1 - confidence])[:, None, None]
    questions = Subjects.of(
        QuestionInfo(str(n), f"{v:06d}", "test", 2) for n, v in enumerate(video)
    )
    labels = {str(n): "A" if right else "B" for n, right in enumerate(correct)}
    return ModelAnswers.of(
        Responses(questions, ("m",), ("base",), probabilities), 0, "test", labels
    )


def useless_is_accepted(videos: int, seed: int) -> list[float]:
    """The hardest case: the candidate is exactly as good as the original."""
    random, video = draw(seed, videos)
    correct, original, candidate = two_scores(random, video, noise=1)
    selection = CandidateSelection(
        as_answers(video, correct, original), DevelopmentRows(), TargetCheck()
    )
    return [selection.judge([(candidate, 0)])[0].eligible]


@cache
def true_gain() -> float:
    correct, *scores = two_scores(*draw(0, 25 * POPULATION), noise=0.5)
    return float(gain(*(aurc(correct, score) for score in scores)))


def interval_covers(videos: int, seed: int) -> list[float]:
    random, video = draw(seed, videos)
    correct, original, score = two_scores(random, video, noise=0.5)
    given = as_answers(video, correct, original)
    answers = Predictions(
        given.responses,
        0,
        given.rows,
        given.labels,
        all_scores=expit(score),
        all_probabilities=score * np.nan,
        threshold=None,
    )
    chosen = ModelDecision(selected="pilot-logistic", reason="", pilot_questions=0, pilot_videos=0)
    settings = TargetCheck(finalCheck=FinalCheck(resamples=2000))
    decision = Decision(
        settings=settings, views=[], features=[], development=[], models={"m": chosen}
    )
    low, high = final_check([answers], decision).interval
    return [low <= true_gain() <= high]


@cache
def population() -> tuple[list[ModelAnswers], float]:
    """Each model's answers, and the risk limit at which just half of them could be kept."""
    random, video = draw(0, POPULATION // 2)
    responses, labels = simulate_panel(random, video, 0, views=2)
    halves = [ModelAnswers.of(responses, model, "test", labels) for model in range(3)]
    pool = fit_pool(responses, halves[0].rows, halves[0].gold, PilotPool())
    risks = [risk_curve(half.correct, half.scored_by(pool))[len(video) // 2] for half in halves]
    return halves, float(np.mean(risks))


def threshold_fate(videos: int, seed: int) -> list[float]:
    """The whole check, so that the threshold meets a score that was refitted after it was set."""
    halves, limit = population()
    responses, labels = simulate_panel(*draw(seed + 1, videos), videos, views=2)
    settings = TargetCheck(policy="extended", maxRisk=limit, resamples=300)
    outcome, fates = decide(responses, labels, DevelopmentRows(), settings, other_folds=0), []
    for half, (name, decision) in zip(halves, outcome.decision.models.items(), strict=True):
        score = half.scored_by(outcome.estimator(name))
        kept = half.correct[score >= decision.threshold.score] if decision.threshold else []
        fates.append([len(kept) > 0 and 1 - np.mean(kept) > limit, decision.threshold is not None])
    return list(np.mean(fates, axis=0))


def alarms(videos: int, seed: int) -> list[float]:
    """Three models at 65%, of whose answers a fifth flip between runs. Then one loses 5 points."""
    random, video = draw(seed, videos)
    ease = clustered(random, video)
    skills = np.sqrt(0.8) * ease + np.sqrt(0.2) * np.array(
        [[clustered(random, video) for _ in range(2)] for _ in range(3)]
    )
    equal = [Pairs(skill < ndtri(0.65), video) for skill in skills]
    dropped = Pairs(skills[0] < ndtri([[0.65], [0.6]]), video)
    return [
        any(change.verdict == "worse" for change in judge(equal)),
        judge([dropped, *equal[1:]])[0].verdict == "worse",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    simulations: dict[Callable[[int, int], list[float]], list[str]] = {
        useless_is_accepted: ["A useless candidate is accepted"],
        interval_covers: ["The 95% interval holds the true gain"],
        threshold_fate: ["A threshold's true risk passes its limit", "A threshold is found"],
        alarms: ["A false regression alarm", "A drop of 5 points is seen"],
    }
    rates = {}
    print(" | ".join(["videos", *map(str, SIZES)]))
    with ProcessPoolExecutor() as pool:
        for simulation, names in simulations.items():
            count = trials // 3 if simulation is threshold_fate else trials  # of three models each
            runs = [
                list(pool.map(partial(simulation, n), range(count), chunksize=20)) for n in SIZES
            ]
            for name, row in zip(names, np.mean(runs, axis=1).T, strict=True):
                rates[name] = row
                print(" | ".join([name, *(f"{rate:.1%}" for rate in row)]), flush=True)
    _, _, broken, found, false_alarms, _ = rates.values()
    if max(*broken, *false_alarms) > MAX_ERROR or min(found[1:]) < LEAST_FOUND:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
