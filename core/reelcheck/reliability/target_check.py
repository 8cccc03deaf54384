"""Deciding, from the pilot alone, which score each model gets."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reelcheck.base import Document
from reelcheck.reliability.candidates import Contest, fit_on
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.estimators import BoostedTrees, Calibration, Logistic, fit_calibration
from reelcheck.reliability.evidence import Estimator, Evidence, Half, has_both_classes
from reelcheck.reliability.features import response_features
from reelcheck.reliability.pool import Pool
from reelcheck.reliability.responses import Responses
from reelcheck.results.decision import Decision, ModelDecision
from reelcheck.spec.evaluation import TargetCheck
from reelcheck.stats.aurc import Floats
from reelcheck.stats.threads import one_thread
from reelcheck.stats.threshold import choose_threshold

OTHER_FOLD_ASSIGNMENTS = 10


class FittedModels(Document):
    development_hgb: BoostedTrees | None
    pilot_logistic: dict[str, Logistic]
    pilot_pool: dict[str, Pool]
    calibration: dict[str, Calibration]

    def estimator(self, decision: Decision, model: str) -> Estimator | None:
        match decision.models[model].selected:
            case "pilot-logistic":
                return self.pilot_logistic[model]
            case "pilot-pool":
                return self.pilot_pool[model]
            case "development-hgb":
                return self.development_hgb
        return None


@dataclass(frozen=True, eq=False)
class CheckOutcome:
    decision: Decision
    fitted: FittedModels
    # For each model, the selected score of its pilot rows, from fits that never saw them.
    pilot_scores: dict[str, Floats]


def decide(
    responses: Responses,
    pilot_labels: Mapping[str, str],
    development: DevelopmentRows,
    settings: TargetCheck,
    other_folds: int = OTHER_FOLD_ASSIGNMENTS,
) -> CheckOutcome:
    decisions, pilot_scores, refits, calibration = {}, {}, {}, {}
    # The fits are small: threads slow them down, and make the last digits depend on the machine.
    with one_thread():
        for model, name in enumerate(responses.models):
            pilot = Half.of(responses, model, "pilot", pilot_labels)
            decisions[name], pilot_scores[name] = _choose(pilot, development, settings, other_folds)
            if not obstacle(pilot, settings):
                calibration[name] = fit_calibration(pilot_scores[name], pilot.correct)
            selected = decisions[name].selected
            if selected == "pilot-logistic" or selected == "pilot-pool":
                refits[name] = fit_on(pilot, selected, settings, np.arange(len(pilot.rows)))

    trees_won = any(decision.selected == "development-hgb" for decision in decisions.values())
    return CheckOutcome(
        Decision(
            settings=settings,
            views=list(responses.views),
            features=list(response_features(responses, 0)),
            development=development.uses,
            models=decisions,
        ),
        FittedModels(
            development_hgb=development.trees(settings.development_hgb) if trees_won else None,
            pilot_logistic={name: fit for name, fit in refits.items() if isinstance(fit, Logistic)},
            pilot_pool={name: fit for name, fit in refits.items() if isinstance(fit, Pool)},
            calibration=calibration,
        ),
        pilot_scores,
    )


def sealed_scores(responses: Responses, model: int, outcome: CheckOutcome) -> Floats:
    """The decided score of every question's answer. No label is needed."""
    name = responses.models[model]
    scores = Evidence.of(responses, model).score(outcome.fitted.estimator(outcome.decision, name))
    scores[responses.rows(model, "pilot")] = outcome.pilot_scores[name]
    return scores


def obstacle(pilot: Half, settings: TargetCheck) -> str | None:
    """Why nothing can be learned from this pilot."""
    needed = max(settings.min_pilot_videos, settings.pilot_logistic.folds)
    if pilot.videos < needed:
        return (
            f"The pilot is too small to judge a learned score: that takes {needed} labelled "
            f"videos, and it has {pilot.videos}."
        )
    if not has_both_classes(pilot.correct):
        every = "right" if pilot.correct.all() else "wrong"
        return f"Every pilot answer is {every}, so there is only one class to learn from."
    return None


def _choose(
    pilot: Half, development: DevelopmentRows, settings: TargetCheck, other_folds: int
) -> tuple[ModelDecision, Floats]:
    size = {"pilot_questions": len(pilot.rows), "pilot_videos": pilot.videos}
    if reason := obstacle(pilot, settings):
        decision = ModelDecision(selected="original", reason=reason, **size)
        score = pilot.evidence.original
    else:
        contest = Contest(pilot, development, settings)
        found = contest.round()
        others = [contest.round(seed).winner for seed in range(other_folds)]
        decision = ModelDecision(
            selected=found.winner,
            reason=found.reason,
            candidates=found.results,
            unavailable=found.unavailable,
            agreeing_folds=others.count(found.winner),
            other_folds=other_folds,
            **size,
        )
        score = found.scores[found.winner]
    if settings.max_risk is not None and pilot.videos >= settings.min_pilot_videos:
        limits = (settings.max_risk, settings.alpha)
        threshold = choose_threshold(pilot.correct, score, pilot.video, *limits)
        decision = decision.model_copy(update={"threshold": threshold})
    return decision, score


@dataclass(frozen=True, eq=False)
class OpenedDecision:
    """A stored decision whose checksums all held, and the labels that this unlocks."""

    responses: Responses
    development: DevelopmentRows
    outcome: CheckOutcome
    pilot_labels: dict[str, str]
    test_labels: dict[str, str]

    @cached_property
    def labels(self) -> dict[str, str]:
        return self.pilot_labels | self.test_labels
