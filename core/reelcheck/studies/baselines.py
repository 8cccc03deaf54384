"""Other scores for the same answers, each against the original and against the selected one."""

from collections.abc import Sequence

import numpy as np

from reelcheck.reliability.estimators import Logistic, fit_logistic
from reelcheck.reliability.evidence import Evidence, Half, has_both_classes
from reelcheck.reliability.features import CONFIDENCE_FEATURES, feature_matrix, response_features
from reelcheck.reliability.pool import fit_pool
from reelcheck.reliability.predictions import Predictions
from reelcheck.reliability.responses import BASE_VIEW, Responses
from reelcheck.reliability.target_check import OpenedDecision, obstacle
from reelcheck.results.studies import Baseline, Estimate
from reelcheck.stats.aurc import Floats, Ranking, aurc, gain, interval_of, resampled_aurcs

DEVELOPMENT_C = 0.2


def baselines(unsealed: OpenedDecision, panel: Sequence[Predictions]) -> list[Baseline]:
    responses, settings = unsealed.responses, unsealed.outcome.decision.settings
    tests = [predictions.of_split("test") for predictions in panel]
    if not all(map(len, tests)):
        return []
    development, logistic = unsealed.development, None
    if has_both_classes(development.correct):
        logistic = fit_logistic(
            development.features, development.correct, DEVELOPMENT_C, development.weights
        )
    free = [training_free(responses, model) for model in range(len(panel))]
    learned = [_learned(unsealed, model, logistic) for model in range(len(panel))]
    names = [*free[0], *(name for name in learned[0] if all(name in own for own in learned))]

    videos = np.unique(np.concatenate([test.video for test in tests]))
    rankings, exact = [], []
    for model, test in enumerate(tests):
        rows, scores = responses.rows(model, "test"), free[model] | learned[model]
        for score in (test.original_score, test.score, *(scores[name][rows] for name in names)):
            rankings.append(Ranking(test.correct, score, np.searchsorted(videos, test.video)))
            exact.append(aurc(test.correct, score))
    draws = resampled_aurcs(rankings, len(videos), settings.resamples, settings.seed)
    # Model x score x draw. The first draw is the data themselves.
    areas = np.column_stack([exact, draws]).reshape(len(tests), len(names) + 2, -1)
    gains = gain(np.broadcast_to(areas[:, :1], areas.shape), areas)
    means = gains.mean(axis=0)

    def estimate(values: Floats) -> Estimate:
        return Estimate(value=values[0], interval=interval_of(values[1:], len(videos)))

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


def training_free(responses: Responses, model: int) -> dict[str, Floats]:
    columns, answers = response_features(responses, model), responses.answers(model)
    lists, present = np.nan_to_num(responses.probabilities), responses.present
    count = np.maximum(present.sum(axis=(1, 2)), 1)
    votes = ((lists.argmax(axis=3) == answers[:, None, None]) & present).sum(axis=(1, 2)) / count
    support = np.take_along_axis(lists, answers[:, None, None, None], axis=3).sum(axis=(1, 2, 3))

    def then_by_confidence(vote: Floats) -> Floats:
        pairs = np.column_stack([vote, columns["confidence"]])
        return np.asarray(np.unique(pairs, axis=0, return_inverse=True)[1].ravel(), dtype=float)

    scores = {"margin": columns["margin"], "negative-entropy": -columns["entropy"]}
    if len(responses.models) > 1:
        scores["base-vote"] = then_by_confidence(columns["panel:base:share_agreeing"])
        scores["base-support"] = columns["panel:base:mean_support"]
    if others := responses.views[1:]:
        divergence = np.sum([columns[f"own:{view}:divergence"] for view in others], axis=0)
        scores["own-view-stability"] = -divergence / np.maximum(present[:, model, 1:].sum(1), 1)
        scores["all-view-vote"] = then_by_confidence(votes)
        scores["all-view-support"] = support / count
    return scores


def _learned(
    unsealed: OpenedDecision, model: int, development: Logistic | None
) -> dict[str, Floats]:
    """Each is fitted on the whole pilot, or on the development runs, and is used unchecked."""
    responses, decision = unsealed.responses, unsealed.outcome.decision
    settings, evidence = decision.settings, Evidence.of(responses, model)
    pilot, scores = Half.of(responses, model, "pilot", unsealed.pilot_labels), {}
    if not obstacle(pilot, settings):
        subsets = {"pilot-logistic-confidence": evidence.features[:, :CONFIDENCE_FEATURES]}
        if len(responses.views) > 1:
            base = responses.aligned(responses.models, [BASE_VIEW])
            subsets["pilot-logistic-base-view"] = feature_matrix(base, model)
        for name, features in (subsets | {"pilot-logistic": evidence.features}).items():
            fit = fit_logistic(features[pilot.rows], pilot.correct, settings.pilot_logistic.c)
            scores[name] = fit.score(features)
        pool = fit_pool(pilot.evidence.opinions, pilot.gold, settings.pilot_pool)
        scores["pilot-pool"] = evidence.score(pool)
    if development:
        trees = unsealed.outcome.fitted.development_hgb
        trees = trees or unsealed.development.trees(settings.development_hgb)
        scores["development-hgb"] = evidence.score(trees)
        scores["development-logistic"] = evidence.score(development)
    return scores
