"""Deciding which confidence score each model gets, from the pilot's labels alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from reelcheck.base import Document, added_field
from reelcheck.reliability.answers import Estimator, ModelAnswers, has_both_classes
from reelcheck.reliability.candidates import CandidateSelection, SelectionRound, fit_candidate
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.estimators import BoostedTrees, Calibration, Logistic, fit_calibration
from reelcheck.reliability.features import feature_names
from reelcheck.reliability.panel_selection import PanelSelection
from reelcheck.reliability.pool import Pool
from reelcheck.reliability.responses import Responses
from reelcheck.results.decision import Decision, ModelDecision
from reelcheck.spec.target_check import TargetCheck
from reelcheck.stats.aurc import Floats
from reelcheck.stats.threads import one_thread
from reelcheck.stats.threshold import choose_threshold

OTHER_FOLD_ASSIGNMENTS = 10


class FittedModels(Document):
    """The fitted parameters of the selected scores and their calibrations, by model name."""

    development_hgb: BoostedTrees | None
    pilot_logistic: dict[str, Logistic]
    pilot_pool: dict[str, Pool]
    calibration: dict[str, Calibration]
    panel_pool: Pool | None = added_field(None)

    def estimator(self, decision: Decision, model: str) -> Estimator | None:
        """Return the model's selected estimator, or None if it keeps its own confidence."""
        match decision.models[model].selected:
            case "pilot-logistic":
                return self.pilot_logistic[model]
            case "pilot-pool":
                return self.pilot_pool[model]
            case "panel-pool":
                return self.panel_pool
            case "development-hgb":
                return self.development_hgb
        return None


@dataclass(frozen=True, eq=False)
class CheckOutcome:
    """A decision, with all that is needed to score answers by it."""

    decision: Decision
    fitted: FittedModels
    # For each model, the selected score of its pilot rows, from fits that never saw them.
    pilot_scores: dict[str, Floats]

    def estimator(self, model: str) -> Estimator | None:
        return self.fitted.estimator(self.decision, model)


def decide(
    responses: Responses,
    pilot_labels: Mapping[str, str],
    development: DevelopmentRows,
    settings: TargetCheck,
    other_folds: int | None = None,
    stored: Decision | None = None,
    stable_folds: bool = True,
) -> CheckOutcome:
    """Select, fit and calibrate a score for each model.

    The selection is repeated under `other_folds` other assignments of folds, ten by default, only
    to report how stable it is. `stored` is a decision to verify: release 0.1 let rounding errors
    settle a tie between two bounds, or with the required one, so ties go the way that it has them.
    Its folds may also have come from an unstable sort: see `video_folds`.
    """
    other_folds = OTHER_FOLD_ASSIGNMENTS if other_folds is None else other_folds
    decisions, pilot_scores, refits, calibration = {}, {}, {}, {}
    seeds = [None, *range(other_folds)]
    with one_thread():
        panel = _panel_selection(responses, pilot_labels, settings)
        panel_rounds = [panel.round(seed) for seed in seeds] if panel else []
        for model, name in enumerate(responses.models):
            pilot = ModelAnswers.of(responses, model, "pilot", pilot_labels)
            rounds: Sequence[SelectionRound]
            if pilot_problem(pilot, settings):
                rounds = []
            elif panel:
                rounds = [found.models[name] for found in panel_rounds]
            else:
                rounds = CandidateSelection(pilot, development, settings, stable_folds).rounds(
                    seeds
                )
            earlier = stored.models.get(name) if stored else None
            decisions[name], pilot_scores[name] = _choose(pilot, rounds, settings, earlier)
            if rounds:
                calibration[name] = fit_calibration(pilot_scores[name], pilot.correct)
            selected = decisions[name].selected
            if selected == "pilot-logistic" or selected == "pilot-pool":
                refits[name] = fit_candidate(pilot, selected, settings, np.arange(len(pilot)))
        won = {decision.selected for decision in decisions.values()}
        panel_pool = panel.fit() if panel and "panel-pool" in won else None

    trees_won = "development-hgb" in won
    return CheckOutcome(
        Decision(
            settings=settings,
            views=list(responses.views),
            features=feature_names(responses),
            development=development.uses,
            models=decisions,
            panel_test=panel_rounds[0].test if panel else None,
        ),
        FittedModels(
            development_hgb=development.trees(settings.development_hgb) if trees_won else None,
            pilot_logistic={name: fit for name, fit in refits.items() if isinstance(fit, Logistic)},
            pilot_pool={name: fit for name, fit in refits.items() if isinstance(fit, Pool)},
            calibration=calibration,
            panel_pool=panel_pool,
        ),
        pilot_scores,
    )


def sealed_scores(responses: Responses, model: int, outcome: CheckOutcome) -> Floats:
    """Return the selected score of the model's answer to every question, without labels."""
    name = responses.models[model]
    pilot, scores = responses.rows(model, "pilot"), np.empty(len(responses.subjects))
    others = ModelAnswers(responses, model, np.delete(np.arange(len(scores)), pilot))
    scores[others.rows] = others.scored_by(outcome.estimator(name))
    scores[pilot] = outcome.pilot_scores[name]
    return scores


def pilot_problem(pilot: ModelAnswers, settings: TargetCheck) -> str | None:
    """Return why no score can be learned from this pilot, or None if one can."""
    if reason := too_few_videos(pilot.video_count, settings):
        return reason
    if not has_both_classes(pilot.correct):
        every = "right" if pilot.correct.all() else "wrong"
        return f"Every pilot answer is {every}, and learning a score takes right and wrong ones."
    return None


def too_few_videos(videos: int, settings: TargetCheck) -> str | None:
    """Return why a pilot of this many videos is too small for any score, or None if it is not."""
    if videos >= (needed := settings.fewest_pilot_videos):
        return None
    reason = (
        f"The pilot is too small to judge a learned score: that takes {needed} labelled videos, "
        f"and it has {videos}."
    )
    if settings.policy != "few-labels":
        return reason
    labelled = math.ceil(needed / Fraction(str(settings.pilot_fraction)))
    return (
        f"{reason} Give it {needed - videos} more. Unless the dataset assigns the splits, that "
        f"takes {labelled:,} labelled videos in all, or a pilotFraction above "
        f"{settings.pilot_fraction:g}."
    )


def _panel_selection(
    responses: Responses, pilot_labels: Mapping[str, str], settings: TargetCheck
) -> PanelSelection | None:
    """Return the test of the whole panel, if the policy asks for it and any model can be judged."""
    if settings.policy != "few-labels":
        return None
    models = range(len(responses.models))
    pilots = (ModelAnswers.of(responses, model, "pilot", pilot_labels) for model in models)
    judged = [pilot for pilot in pilots if not pilot_problem(pilot, settings)]
    return PanelSelection(responses, pilot_labels, judged, settings) if judged else None


def _choose(
    pilot: ModelAnswers,
    rounds: Sequence[SelectionRound],
    settings: TargetCheck,
    stored: ModelDecision | None,
) -> tuple[ModelDecision, Floats]:
    """Return one model's decision, and the selected score of its pilot answers.

    The first of `rounds` decides. There are none if the pilot allows no score to be tried.
    """
    size = {"pilot_questions": len(pilot), "pilot_videos": pilot.video_count}
    if reason := pilot_problem(pilot, settings):
        decision = ModelDecision(selected="original", reason=reason, **size)
        score = pilot.original_score
    else:
        found, *others = rounds
        found = found.rounded_as(stored.candidates) if stored else found
        selected = stored.selected if stored and stored.selected in found.leaders else found.winner
        agreeing = sum(other.winner == selected for other in others)
        if stored and stored.agreeing_folds is not None:
            least = sum(other.contenders == [selected] for other in others)
            most = sum(selected in other.contenders for other in others)
            agreeing = min(max(stored.agreeing_folds, least), most)
        decision = ModelDecision(
            selected=selected,
            reason=found.reason,
            candidates=found.results,
            unavailable=found.unavailable,
            agreeing_folds=agreeing,
            other_folds=len(others),
            **size,
        )
        score = found.scores[selected]
    if settings.max_risk is not None and pilot.video_count >= settings.min_pilot_videos:
        limits = (settings.max_risk, settings.alpha)
        threshold = choose_threshold(pilot.correct, score, pilot.own_video, *limits)
        decision = decision.model_copy(update={"threshold": threshold})
    return decision, score


@dataclass(frozen=True, eq=False)
class OpenedDecision:
    """A stored decision whose checksums were verified, with its data and all the labels."""

    responses: Responses
    development: DevelopmentRows
    outcome: CheckOutcome
    pilot_labels: dict[str, str]
    test_labels: dict[str, str]

    @cached_property
    def labels(self) -> dict[str, str]:
        return self.pilot_labels | self.test_labels
