"""Judging each candidate score on one model's pilot, and picking the winner."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.estimators import Logistic, fit_logistic
from reelcheck.reliability.evidence import Half, has_both_classes
from reelcheck.reliability.pool import Pool, fit_pool
from reelcheck.results.decision import Candidate, CandidateResult, Selection
from reelcheck.spec.evaluation import TargetCheck
from reelcheck.stats.aurc import Floats, Ints, Ranking, gain, resampled_aurcs


class CannotFitError(Exception):
    pass


def fit_on(pilot: Half, candidate: Candidate, settings: TargetCheck, rows: Ints) -> Logistic | Pool:
    if candidate == "pilot-pool":
        return fit_pool(pilot.evidence.opinions.take(rows), pilot.gold[rows], settings.pilot_pool)
    correct = pilot.correct[rows]
    if not has_both_classes(correct):
        rare = "wrong" if correct.all() else "right"
        raise CannotFitError(f"The pilot has too few {rare} answers to fit in every fold.")
    return fit_logistic(pilot.evidence.features[rows], correct, settings.pilot_logistic.c)


@dataclass
class Round:
    """The candidates under one assignment of videos to folds."""

    results: dict[Candidate, CandidateResult] = field(default_factory=dict)
    scores: dict[Selection, Floats] = field(default_factory=dict)
    unavailable: dict[Candidate, str] = field(default_factory=dict)

    @property
    def winner(self) -> Selection:
        eligible = [name for name, result in self.results.items() if result.eligible]
        if not eligible:
            return "original"
        return min(eligible, key=lambda name: (-self.results[name].lower_bound, name))

    @property
    def reason(self) -> str:
        if (selected := self.winner) != "original":
            result = self.results[selected]
            return (
                f"On the pilot, {selected} lowered AURC by {result.pilot_gain:.1f}%, with a lower "
                f"bound of {result.lower_bound:.1f}%."
            )
        shortfalls = [
            f"On the pilot, {name} was not clearly better: the lower bound of its gain is "
            f"{result.lower_bound:.1f}%, and must be above {result.required_bound:g}%."
            for name, result in self.results.items()
        ]
        return " ".join([*shortfalls, *self.unavailable.values()])


@dataclass(frozen=True, eq=False)
class Contest:
    pilot: Half
    development: DevelopmentRows
    settings: TargetCheck

    def round(self, shuffle_seed: int | None = None) -> Round:
        fixed = self._without_folds
        found = Round(dict(fixed.results), dict(fixed.scores), dict(fixed.unavailable))
        for candidate, required in self._cross_fitted.items():
            try:
                found.scores[candidate] = self._cross_fit(candidate, shuffle_seed)
            except CannotFitError as error:
                found.unavailable[candidate] = str(error)
            else:
                found.results[candidate] = self.judge(found.scores[candidate], required)
        return found

    @property
    def _cross_fitted(self) -> Mapping[Candidate, float]:
        """With the lower bound that each needs."""
        settings = self.settings
        bounds: dict[Candidate, float] = {"pilot-logistic": settings.pilot_logistic.min_lower_bound}
        if settings.policy == "extended":
            bounds["pilot-pool"] = settings.pilot_pool.min_lower_bound
        return bounds

    @cached_property
    def _without_folds(self) -> Round:
        found = Round(scores={"original": self.pilot.evidence.original})
        settings = self.settings.development_hgb
        if trees := self.development.trees(settings):
            found.scores["development-hgb"] = score = self.pilot.evidence.score(trees)
            found.results["development-hgb"] = self.judge(score, settings.min_lower_bound)
        elif self.development.uses:
            found.unavailable["development-hgb"] = (
                "The development answers are all right, or all wrong."
                if self.development.correct.size
                else "Every development row shares a video, or its name, with this dataset."
            )
        return found

    def _cross_fit(self, candidate: Candidate, shuffle_seed: int | None) -> Floats:
        from sklearn.model_selection import GroupKFold

        pilot, count = self.pilot, self.settings.pilot_logistic.folds
        folds = GroupKFold(count, shuffle=shuffle_seed is not None, random_state=shuffle_seed)
        scores = np.empty(len(pilot.rows))
        for train, held_out in folds.split(pilot.rows, groups=pilot.video):
            fit = fit_on(pilot, candidate, self.settings, train)
            scores[held_out] = pilot.evidence.take(held_out).score(fit)
        return scores

    def judge(self, score: Floats, required: float) -> CandidateResult:
        candidates = len(self._cross_fitted) + bool(self.development.uses)
        gains = gain(self._original_draws, self._resample(score))
        bound = float(np.quantile(gains, self.settings.alpha / candidates))
        return CandidateResult(
            pilot_gain=self.pilot.gain_of(score),
            lower_bound=bound,
            required_bound=required,
            eligible=bound > required,
        )

    @cached_property
    def _original_draws(self) -> Floats:
        return self._resample(self.pilot.evidence.original)

    def _resample(self, score: Floats) -> Floats:
        """Every call makes the same draws, so any two results are paired."""
        pilot, settings = self.pilot, self.settings
        ranking = Ranking(pilot.correct, score, pilot.video)
        draws = resampled_aurcs([ranking], pilot.videos, settings.resamples, settings.seed)
        return np.asarray(draws[0])
