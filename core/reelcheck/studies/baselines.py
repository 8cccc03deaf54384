"""The baselines study: how other confidence scores would have done on the same test answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reelcheck.reliability.answers import ModelAnswers, has_both_classes
from reelcheck.reliability.estimators import Logistic, fit_logistic
from reelcheck.reliability.features import CONFIDENCE_FEATURES, feature_matrix, feature_names
from reelcheck.reliability.pool import fit_pool
from reelcheck.reliability.predictions import Predictions
from reelcheck.reliability.responses import BASE_VIEW, Responses
from reelcheck.reliability.target_check import OpenedDecision, pilot_problem
from reelcheck.results.studies import Baseline, Estimate
from reelcheck.stats.aurc import Floats, Ints, aurc, gain
from reelcheck.stats.bootstrap import Ranking, percentile_interval, resampled_aurcs

DEVELOPMENT_C = 0.2


def baselines(opened: OpenedDecision, panel: Sequence[Predictions]) -> list[Baseline]:
    """Return each baseline's gain over the model's confidence, and the selected score's lead."""
    responses, settings = opened.responses, opened.outcome.decision.settings
    tests = [predictions.of_split("test") for predictions in panel]
    if not all(map(len, tests)):
        return []
    development, logistic = opened.development, None
    if has_both_classes(development.correct):
        logistic = fit_logistic(
            development.features, development.correct, DEVELOPMENT_C, development.weights
        )
    free = [training_free(responses, test.model_index, test.rows) for test in tests]
    learned = [_learned(opened, test.model_index, logistic) for test in tests]
    names = [*free[0], *(name for name in learned[0] if all(name in own for own in learned))]

    videos = np.unique(np.concatenate([test.video for test in tests]))
    rankings, exact = [], []
    for model, test in enumerate(tests):
        scores = free[model] | learned[model]
        for score in (test.original_score, test.score, *(scores[name] for name in names)):
            rankings.append(Ranking(test.correct, score, np.searchsorted(videos, test.video)))
            exact.append(aurc(test.correct, score))
    draws = resampled_aurcs(rankings, len(videos), settings.resamples, settings.seed)
    # Model x score x draw. Draw 0 is the data as they are.
    areas = np.column_stack([exact, draws]).reshape(len(tests), len(names) + 2, -1)
    gains = gain(np.broadcast_to(areas[:, :1], areas.shape), areas)
    means = gains.mean(axis=0)

    def estimate(values: Floats) -> Estimate:
        return Estimate(value=values[0], interval=percentile_interval(values[1:], len(videos)))

    return [
        Baseline(
            name=name,
            learned=name not in free[0],
            gain=estimate(means[place]),
            selected_lead=estimate(means[1] - means[place]),
            models=dict(zip(responses.models, gains[:, place, 0], strict=True)),
        )
        for place, name in enumerate(names, start=2)
    ]


def training_free(responses: Responses, model: int, rows: Ints) -> dict[str, Floats]:
    """Return the scores that need no labels, such as votes and margins, for these questions."""
    columns = dict(
        zip(feature_names(responses), feature_matrix(responses, model, rows).T, strict=True)
    )
    answers, present = responses.answers(model, rows), responses.present[rows]
    count = np.maximum(present.sum(axis=(1, 2)), 1)
    agrees = (responses.probabilities.argmax(axis=3)[rows] == answers[:, None, None]) & present
    support = np.where(present, responses.probabilities[rows, :, :, answers], 0.0)

    def then_by_confidence(vote: Floats) -> Floats:
        first, second = (
            np.unique(key, return_inverse=True)[1] for key in (vote, columns["confidence"])
        )
        return np.asarray(first * len(rows) + second, dtype=float)

    scores = {"margin": columns["margin"], "negative-entropy": -columns["entropy"]}
    if len(responses.models) > 1:
        scores["base-vote"] = then_by_confidence(columns["panel:base:share_agreeing"])
        scores["base-support"] = columns["panel:base:mean_support"]
    if others := responses.views[1:]:
        divergence = np.sum([columns[f"own:{view}:divergence"] for view in others], axis=0)
        scores["own-view-stability"] = -divergence / np.maximum(present[:, model, 1:].sum(1), 1)
        scores["all-view-vote"] = then_by_confidence(agrees.sum(axis=(1, 2)) / count)
        scores["all-view-support"] = support.sum(axis=(1, 2)) / count
    return {name: score.copy() for name, score in scores.items()}  # to let go of the other features


def _learned(opened: OpenedDecision, model: int, development: Logistic | None) -> dict[str, Floats]:
    """Return the test answers' scores from fits on the whole pilot or the development runs.

    No target check is applied, so these show what using each one regardless would give.
    """
    responses, decision = opened.responses, opened.outcome.decision
    settings = decision.settings
    answers = ModelAnswers.of(responses, model, "test", {})
    pilot, scores = ModelAnswers.of(responses, model, "pilot", opened.pilot_labels), {}
    if not pilot_problem(pilot, settings):
        widths = {"pilot-logistic-confidence": CONFIDENCE_FEATURES}
        if len(responses.views) > 1:  # the features of the base view come first
            base = replace(responses, views=(BASE_VIEW,))
            widths["pilot-logistic-base-view"] = len(feature_names(base))
        features, c = feature_matrix(responses, model, pilot.rows), settings.pilot_logistic.c
        widths["pilot-logistic"] = features.shape[1]
        fits = {name: fit_logistic(features[:, :n], pilot.correct, c) for name, n in widths.items()}
        del features  # before the test split's are computed
        for name, fit in fits.items():
            scores[name] = fit.score(answers.features[:, : widths[name]])
        pool = fit_pool(responses, pilot.rows, pilot.gold, settings.pilot_pool)
        scores["pilot-pool"] = answers.scored_by(pool)
        if decision.panel_test:
            rows = np.flatnonzero(responses.splits == "pilot")
            gold = responses.gold(rows, opened.pilot_labels)
            pool = fit_pool(responses, rows, gold, settings.panel_pool)
            scores["panel-pool"] = answers.scored_by(pool)
    if development:
        trees = opened.outcome.fitted.development_hgb
        trees = trees or opened.development.trees(settings.development_hgb)
        scores["development-hgb"] = answers.scored_by(trees)
        scores["development-logistic"] = answers.scored_by(development)
    return scores
