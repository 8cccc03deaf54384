"""The unanimity study: how often all the models agree, and how often they are then wrong."""

from collections.abc import Iterator

import numpy as np

from reelcheck.reliability.target_check import OpenedDecision
from reelcheck.results.studies import Estimate, Unanimity
from reelcheck.stats.aurc import Floats, Ints
from reelcheck.stats.bootstrap import percentile_interval, resampled_sums


def unanimity(opened: OpenedDecision) -> list[Unanimity]:
    """Return the rates for each view, and for each category under the base view."""
    if len(opened.responses.models) < 2:
        return []
    return [_rates(opened, *subset) for subset in _subsets(opened) if len(subset[2])]


def _subsets(opened: OpenedDecision) -> Iterator[tuple[int, str | None, Ints]]:
    """Yield each view and category to report, with the labelled rows that all models answered."""
    responses = opened.responses
    usable = responses.present.all(axis=1) & (responses.splits != "unlabelled")[:, None]
    for view in range(len(responses.views)):
        yield view, None, np.flatnonzero(usable[:, view])
    for task, rows in responses.tasks.items():
        yield 0, task, rows[usable[rows, 0]]


def _rates(opened: OpenedDecision, view: int, task: str | None, rows: Ints) -> Unanimity:
    responses, settings = opened.responses, opened.outcome.decision.settings
    probabilities = responses.probabilities[rows, :, view]
    answers = probabilities.argmax(axis=2)
    agreed = (answers == answers[:, :1]).all(axis=1)
    wrong = agreed & (answers[:, 0] != responses.gold(rows, opened.labels))
    values = [np.ones(len(rows)), agreed, wrong, wrong * probabilities.max(axis=2).mean(axis=1)]
    videos = len(np.unique(responses.videos[rows]))
    asked, unanimous, errors, confidence = resampled_sums(
        np.array(values), responses.videos[rows], settings.resamples, settings.seed
    )

    def ratio(part: Floats, whole: Floats) -> Estimate:
        if not whole[0]:
            return Estimate(value=None, interval=None)
        shares = part[whole > 0] / whole[whole > 0]
        return Estimate(value=shares[0], interval=percentile_interval(shares[1:], videos))

    return Unanimity(
        view=responses.views[view],
        task=task,
        questions=len(rows),
        unanimous=ratio(unanimous, asked),
        unanimous_and_wrong=ratio(errors, asked),
        error_when_unanimous=ratio(errors, unanimous),
        confidence_when_wrong=ratio(confidence, errors),
    )
