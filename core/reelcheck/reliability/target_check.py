"""Deciding, from the pilot alone, which score each model gets."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from reelcheck.reliability.aurc import Bools, Floats, Ints, Ranking, aurc, gain, resampled_aurcs
from reelcheck.reliability.decision import (
    Candidate,
    CandidateResult,
    Decision,
    ModelDecision,
    Selection,
)
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.estimators import (
    BoostedTrees,
    Calibration,
    Logistic,
    fit_boosted_trees,
    fit_calibration,
    fit_logistic,
)
from reelcheck.reliability.features import feature_matrix, response_features
from reelcheck.reliability.responses import Responses
from reelcheck.schema import Document
from reelcheck.spec import TargetCheck

OTHER_FOLD_ASSIGNMENTS = 10


class FittedModels(Document):
    development_hgb: BoostedTrees | None
    pilot_logistic: dict[str, Logistic]
    calibration: dict[str, Calibration]


@dataclass(frozen=True, eq=False)
class Outcome:
    decision: Decision
    fitted: FittedModels
    # For each model, the selected score of its pilot rows, from fits that never saw them.
    pilot_scores: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class _Pilot:
    """One model's answers to the pilot's questions."""

    features: Floats
    correct: Bools
    original: Floats
    video: Ints
    videos: int


class _CannotFitError(Exception):
    pass


def decide(
    responses: Responses,
    pilot_labels: Mapping[str, str],
    development: DevelopmentRows,
    settings: TargetCheck,
) -> Outcome:
    # The fits are small: threads slow them down, and make the last digits depend on the machine.
    with threadpool_limits(limits=1):
        return _decide(responses, pilot_labels, development, settings)


def _decide(
    responses: Responses,
    pilot_labels: Mapping[str, str],
    development: DevelopmentRows,
    settings: TargetCheck,
) -> Outcome:
    trees = None
    if _has_both_classes(development.correct):
        trees = fit_boosted_trees(
            development.features, development.correct, development.weights, settings.development_hgb
        )
    decisions, pilot_scores, logistic, calibration = {}, {}, {}, {}
    for model, name in enumerate(responses.models):
        pilot = _pilot_of(responses, model, pilot_labels)
        if obstacle := _obstacle(pilot, settings):
            decisions[name] = ModelDecision(
                selected="original",
                reason=obstacle,
                pilot_questions=len(pilot.correct),
                pilot_videos=pilot.videos,
            )
            pilot_scores[name] = pilot.original
            continue
        decisions[name], pilot_scores[name] = _choose(pilot, development, trees, settings)
        calibration[name] = fit_calibration(pilot_scores[name], pilot.correct)
        if decisions[name].selected == "pilot-logistic":
            logistic[name] = fit_logistic(pilot.features, pilot.correct, settings.pilot_logistic.c)

    trees_won = any(decision.selected == "development-hgb" for decision in decisions.values())
    return Outcome(
        Decision(
            settings=settings,
            views=list(responses.views),
            features=list(response_features(responses, 0)),
            development=development.uses,
            models=decisions,
        ),
        FittedModels(
            development_hgb=trees if trees_won else None,
            pilot_logistic=logistic,
            calibration=calibration,
        ),
        pilot_scores,
    )


def sealed_scores(responses: Responses, model: int, outcome: Outcome) -> Floats:
    """The decided score of every question's answer. No label is needed."""
    name = responses.models[model]
    selected = outcome.decision.models[name].selected
    if selected == "original":
        return responses.original_scores(model)
    fitted = outcome.fitted
    estimator = (
        fitted.pilot_logistic[name] if selected == "pilot-logistic" else fitted.development_hgb
    )
    assert estimator is not None
    scores = estimator.score(feature_matrix(responses, model))
    scores[responses.rows(model, "pilot")] = outcome.pilot_scores[name]
    return scores


def _pilot_of(responses: Responses, model: int, labels: Mapping[str, str]) -> _Pilot:
    rows = responses.rows(model, "pilot")
    videos, video = np.unique(responses.videos[rows], return_inverse=True)
    return _Pilot(
        features=feature_matrix(responses, model)[rows],
        correct=responses.correct(model, rows, labels),
        original=responses.original_scores(model)[rows],
        video=video,
        videos=len(videos),
    )


def _obstacle(pilot: _Pilot, settings: TargetCheck) -> str | None:
    needed = max(settings.min_pilot_videos, settings.pilot_logistic.folds)
    if pilot.videos < needed:
        return (
            f"The pilot is too small to judge a learned score: that takes {needed} labelled "
            f"videos, and it has {pilot.videos}."
        )
    if not _has_both_classes(pilot.correct):
        every = "right" if pilot.correct.all() else "wrong"
        return f"Every pilot answer is {every}, so there is only one class to learn from."
    return None


def _choose(
    pilot: _Pilot, development: DevelopmentRows, trees: BoostedTrees | None, settings: TargetCheck
) -> tuple[ModelDecision, Floats]:
    quantile = settings.alpha / (2 if development.uses else 1)
    scores: dict[Selection, Floats] = {"original": pilot.original}
    results: dict[Candidate, CandidateResult] = {}
    unavailable: dict[Candidate, str] = {}
    baseline = _resample(pilot, pilot.original, settings)

    def judge(score: Floats, required: float) -> CandidateResult:
        bound = float(np.quantile(gain(baseline, _resample(pilot, score, settings)), quantile))
        return CandidateResult(
            pilot_gain=float(gain(aurc(pilot.correct, pilot.original), aurc(pilot.correct, score))),
            lower_bound=bound,
            required_bound=required,
            eligible=bound > required,
        )

    if trees:
        scores["development-hgb"] = trees.score(pilot.features)
        required = settings.development_hgb.min_lower_bound
        results["development-hgb"] = judge(scores["development-hgb"], required)
    elif development.uses:
        unavailable["development-hgb"] = (
            "The development answers are all right, or all wrong."
            if development.correct.size
            else "Every development row shares a video, or its name, with this dataset."
        )

    def with_folds(shuffle_seed: int | None) -> tuple[dict[Candidate, CandidateResult], Floats]:
        score = _cross_fit(pilot, settings, shuffle_seed)
        result = judge(score, settings.pilot_logistic.min_lower_bound)
        return {**results, "pilot-logistic": result}, score

    def winner_with_folds(shuffle_seed: int) -> Selection:
        try:
            return _winner(with_folds(shuffle_seed)[0])
        except _CannotFitError:
            return _winner(results)

    try:
        candidates, scores["pilot-logistic"] = with_folds(None)
    except _CannotFitError as error:
        candidates, unavailable["pilot-logistic"] = results, str(error)
    selected = _winner(candidates)
    others = [winner_with_folds(seed) for seed in range(OTHER_FOLD_ASSIGNMENTS)]
    decision = ModelDecision(
        selected=selected,
        reason=_explain(selected, candidates, unavailable),
        pilot_questions=len(pilot.correct),
        pilot_videos=pilot.videos,
        candidates=candidates,
        unavailable=unavailable,
        agreeing_folds=others.count(selected),
        other_folds=len(others),
    )
    return decision, scores[selected]


def _cross_fit(pilot: _Pilot, settings: TargetCheck, shuffle_seed: int | None) -> Floats:
    folds = GroupKFold(
        settings.pilot_logistic.folds, shuffle=shuffle_seed is not None, random_state=shuffle_seed
    )
    scores = np.empty(len(pilot.correct))
    for train, held_out in folds.split(pilot.features, groups=pilot.video):
        if not _has_both_classes(pilot.correct[train]):
            rare = "wrong" if pilot.correct[train].all() else "right"
            raise _CannotFitError(f"The pilot has too few {rare} answers to fit in every fold.")
        fit = fit_logistic(pilot.features[train], pilot.correct[train], settings.pilot_logistic.c)
        scores[held_out] = fit.score(pilot.features[held_out])
    return scores


def _resample(pilot: _Pilot, score: Floats, settings: TargetCheck) -> Floats:
    """Every call makes the same draws, so any two results are paired."""
    ranking = Ranking(pilot.correct, score, pilot.video)
    return np.asarray(
        resampled_aurcs([ranking], pilot.videos, settings.resamples, settings.seed)[0]
    )


def _winner(results: Mapping[Candidate, CandidateResult]) -> Selection:
    eligible = [name for name, result in results.items() if result.eligible]
    if not eligible:
        return "original"
    return min(eligible, key=lambda name: (-results[name].lower_bound, name))


def _explain(
    selected: Selection,
    results: Mapping[Candidate, CandidateResult],
    unavailable: Mapping[Candidate, str],
) -> str:
    if selected != "original":
        result = results[selected]
        return (
            f"On the pilot, {selected} lowered AURC by {result.pilot_gain:.1f}%, with a lower "
            f"bound of {result.lower_bound:.1f}%."
        )
    shortfalls = [
        f"On the pilot, {name} was not clearly better: the lower bound of its gain is "
        f"{result.lower_bound:.1f}%, and must be above {result.required_bound:g}%."
        for name, result in results.items()
    ]
    return " ".join([*shortfalls, *unavailable.values()])


def _has_both_classes(correct: Bools) -> bool:
    return bool(correct.any() and not correct.all())
