"""How often all the models agree, and are wrong together: by view, and by task."""

from collections.abc import Iterator

import numpy as np

from reelcheck.reliability.target_check import OpenedDecision
from reelcheck.results.studies import Estimate, Unanimity
from reelcheck.stats.aurc import Floats, Ints, interval_of, resampled_sums


def unanimity(unsealed: OpenedDecision) -> list[Unanimity]:
    if len(unsealed.responses.models) < 2:
        return []
    return [_of(unsealed, *condition) for condition in _conditions(unsealed) if len(condition[2])]


def _conditions(unsealed: OpenedDecision) -> Iterator[tuple[int, str | None, Ints]]:
    responses = unsealed.responses
    usable = responses.present.all(axis=1) & (responses.splits != "unlabelled")[:, None]
    for view in range(len(responses.views)):
        yield view, None, np.flatnonzero(usable[:, view])
    for task, rows in responses.tasks.items():
        yield 0, task, rows[usable[rows, 0]]


def _of(unsealed: OpenedDecision, view: int, task: str | None, rows: Ints) -> Unanimity:
    responses, settings = unsealed.responses, unsealed.outcome.decision.settings
    lists = responses.probabilities[rows, :, view]
    answers = lists.argmax(axis=2)
    agreed = (answers == answers[:, :1]).all(axis=1)
    wrong = agreed & (answers[:, 0] != responses.gold(rows, unsealed.labels))
    values = [np.ones(len(rows)), agreed, wrong, wrong * lists.max(axis=2).mean(axis=1)]
    videos = len(np.unique(responses.videos[rows]))
    asked, unanimous, errors, confidence = resampled_sums(
        np.array(values), responses.videos[rows], settings.resamples, settings.seed
    )

    def ratio(part: Floats, whole: Floats) -> Estimate:
        if not whole[0]:
            return Estimate(value=None, interval=None)
        shares = part[whole > 0] / whole[whole > 0]
        return Estimate(value=shares[0], interval=interval_of(shares[1:], videos))

    return Unanimity(
        view=responses.views[view],
        task=task,
        questions=len(rows),
        unanimous=ratio(unanimous, asked),
        unanimous_and_wrong=ratio(errors, asked),
        error_when_unanimous=ratio(errors, unanimous),
        confidence_when_wrong=ratio(confidence, errors),
    )
