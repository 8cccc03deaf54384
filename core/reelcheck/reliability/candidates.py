"""Comparing each candidate score with a model's own confidence on the pilot, to select one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reelcheck.reliability.answers import ModelAnswers, has_both_classes
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.estimators import Logistic, fit_logistic
from reelcheck.reliability.pool import Pool, fit_pool
from reelcheck.results.decision import Candidate, CandidateResult, Selection
from reelcheck.spec.target_check import TargetCheck
from reelcheck.stats.aurc import Floats, Ints, gain
from reelcheck.stats.bootstrap import Ranking, resampled_aurcs

# Bounds this close are a tie, as when two candidates both rank a small pilot perfectly.
_SAME_BOUND = 1e-10


class CannotFitError(Exception):
    """The training rows cannot support this candidate."""


def fit_candidate(
    pilot: ModelAnswers, candidate: Candidate, settings: TargetCheck, part: Ints
) -> Logistic | Pool:
    """Fit a pilot candidate on a part of the pilot's answers."""
    if candidate == "pilot-pool":
        return fit_pool(pilot.responses, pilot.rows[part], pilot.gold[part], settings.pilot_pool)
    correct = pilot.correct[part]
    if not has_both_classes(correct):
        rare = "wrong" if correct.all() else "right"
        raise CannotFitError(f"The pilot has too few {rare} answers to cross-validate a score.")
    return fit_logistic(pilot.features, pilot.correct, settings.pilot_logistic.c, rows=part)


def video_folds(
    video: Ints, settings: TargetCheck, shuffle_seed: int | None, stable: bool = True
) -> Iterator[tuple[Ints, Ints]]:
    """Yield the places in `video` to fit on, and those held out. No video is on both sides.

    These are the folds of scikit-learn's `GroupKFold`, which is slow to import. Before version 1.9
    it sorted equally large videos in an order that depends on the CPU, as `stable=False` does.
    """
    count = settings.pilot_logistic.folds
    _, number, sizes = np.unique(video, return_inverse=True, return_counts=True)
    fold_of = np.empty(len(sizes), dtype=np.int64)
    if shuffle_seed is None:
        loads = [0] * count
        for largest in np.argsort(sizes, stable=stable)[::-1]:
            fold_of[largest] = lightest = loads.index(min(loads))
            loads[lightest] += int(sizes[largest])
    else:
        shuffled = np.random.RandomState(shuffle_seed).permutation(len(sizes))
        for fold, videos in enumerate(np.array_split(shuffled, count)):
            fold_of[videos] = fold
    for fold in range(count):
        held_out = fold_of[number] == fold
        yield np.flatnonzero(~held_out), np.flatnonzero(held_out)


def _are_tied(bound: float, other: float) -> bool:
    return abs(bound - other) <= _SAME_BOUND


@dataclass
class SelectionRound:
    """How the candidates did under one assignment of the pilot's videos to folds."""

    results: dict[Candidate, CandidateResult] = field(default_factory=dict)
    scores: dict[Selection, Floats] = field(default_factory=dict)
    unavailable: dict[Candidate, str] = field(default_factory=dict)

    @property
    def leaders(self) -> list[Selection]:
        """The eligible candidates with the highest lower bound, or else the model's confidence."""
        bounds = {name: one.lower_bound for name, one in self.results.items() if one.eligible}
        if not bounds:
            return ["original"]
        return sorted(name for name in bounds if _are_tied(bounds[name], max(bounds.values())))

    @property
    def winner(self) -> Selection:
        """The leader, or of several the first by name."""
        return self.leaders[0]

    @property
    def contenders(self) -> list[Selection]:
        """The leaders, and any candidate that a rounding error could have made the winner."""
        if self.winner != "original":
            return self.leaders
        at_the_limit = (
            name
            for name, one in self.results.items()
            if one.required_bound is not None and _are_tied(one.lower_bound, one.required_bound)
        )
        return ["original", *at_the_limit]

    def rounded_as(self, stored: Mapping[Candidate, CandidateResult]) -> "SelectionRound":
        """Return this round with the stored bounds, where only rounding errors set them apart."""
        results = dict(self.results)
        for name in results.keys() & stored.keys():
            own, bound = results[name], stored[name].lower_bound
            if own.required_bound is not None and _are_tied(own.lower_bound, bound):
                rounded = {"lower_bound": bound, "eligible": bound > own.required_bound}
                results[name] = own.model_copy(update=rounded)
        return replace(self, results=results)

    @property
    def reason(self) -> str:
        """The sentences that explain the selection in decision.json."""
        if (selected := self.winner) != "original":
            result = self.results[selected]
            return (
                f"On the pilot, {selected} ranked the answers better than the model's own "
                f"confidence: it lowered AURC by {result.pilot_gain:.1f}%, and by at least "
                f"{result.lower_bound:.1f}% after allowing for chance."
            )
        shortfalls = [
            f"On the pilot, {name} was not clearly better than the model's own confidence: after "
            f"allowing for chance, its gain may be as low as {result.lower_bound:.1f}%, and it "
            f"must be above {result.required_bound:g}%."
            for name, result in self.results.items()
        ]
        return " ".join([*shortfalls, *self.unavailable.values()])


@dataclass(frozen=True, eq=False)
class CandidateSelection:
    """Measures the candidate scores on one model's pilot answers.

    A candidate is eligible if the lower bound of its gain is above the bound that its settings ask
    for. Those that learn from the pilot are cross-fitted, so no answer is scored by a fit that saw
    its video.
    """

    pilot: ModelAnswers
    development: DevelopmentRows
    settings: TargetCheck
    stable_folds: bool = True

    def rounds(self, shuffle_seeds: Sequence[int | None]) -> list[SelectionRound]:
        """Measure every candidate. Each seed gives another assignment of videos to folds."""
        fixed, rounds, trials = self._without_folds(), [], []
        for seed in shuffle_seeds:
            found = SelectionRound(dict(fixed.results), dict(fixed.scores), dict(fixed.unavailable))
            rounds.append(found)
            for candidate, required in self._cross_fitted_bounds.items():
                try:
                    found.scores[candidate] = self._cross_fit(candidate, seed)
                except CannotFitError as error:
                    found.unavailable[candidate] = str(error)
                else:
                    trials.append((found, candidate, required))
        results = self.judge([(found.scores[name], required) for found, name, required in trials])
        for (found, candidate, _), result in zip(trials, results, strict=True):
            found.results[candidate] = result
        return rounds

    @property
    def _cross_fitted_bounds(self) -> Mapping[Candidate, float]:
        """The candidates that learn from the pilot, with the lower bound that each must exceed."""
        settings = self.settings
        bounds: dict[Candidate, float] = {"pilot-logistic": settings.pilot_logistic.min_lower_bound}
        if settings.policy == "extended":
            bounds["pilot-pool"] = settings.pilot_pool.min_lower_bound
        return bounds

    def _without_folds(self) -> SelectionRound:
        """The results that every round shares, as they need no fit on the pilot."""
        found = SelectionRound(scores={"original": self.pilot.original_score})
        settings = self.settings.development_hgb
        if trees := self.development.trees(settings):
            found.scores["development-hgb"] = score = self.pilot.scored_by(trees)
            [found.results["development-hgb"]] = self.judge([(score, settings.min_lower_bound)])
        elif self.development.uses:
            found.unavailable["development-hgb"] = (
                "The development runs cannot train a score without right and wrong answers."
                if self.development.correct.size
                else "Every development question shares a video, or its name, with this dataset."
            )
        return found

    def _cross_fit(self, candidate: Candidate, shuffle_seed: int | None) -> Floats:
        pilot, scores = self.pilot, np.empty(len(self.pilot))
        folds = video_folds(pilot.own_video, self.settings, shuffle_seed, self.stable_folds)
        for train, held_out in folds:
            fit = fit_candidate(pilot, candidate, self.settings, train)
            scores[held_out] = pilot.scored_by(fit, held_out)
        return scores

    def judge(self, trials: Sequence[tuple[Floats, float]]) -> list[CandidateResult]:
        """Return the gain and its lower bound for each score, given with the bound it must exceed.

        All are measured on the same resamples. The candidates share `alpha` equally.
        """
        pilot, settings = self.pilot, self.settings
        scores = [pilot.original_score, *(score for score, _ in trials)]
        rankings = [Ranking(pilot.correct, score, pilot.own_video) for score in scores]
        areas = resampled_aurcs(rankings, pilot.video_count, settings.resamples, settings.seed)
        alpha = settings.alpha / (len(self._cross_fitted_bounds) + bool(self.development.uses))
        bounds = (float(np.quantile(gain(areas[0], own), alpha)) for own in areas[1:])
        return [
            CandidateResult(
                pilot_gain=pilot.gain_of(score),
                lower_bound=bound,
                required_bound=required,
                eligible=bound > required,
            )
            for (score, required), bound in zip(trials, bounds, strict=True)
        ]
