"""Studies that repeat the target check on less data: fewer videos, fewer calls or one task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import pyarrow as pa

from reelcheck.reliability.answers import ModelAnswers
from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.estimators import fit_logistic
from reelcheck.reliability.responses import BASE_VIEW, Responses
from reelcheck.reliability.target_check import OpenedDecision, decide, pilot_problem
from reelcheck.results.decision import ModelDecision
from reelcheck.results.studies import GroupCheck, PanelBudget, PilotSize
from reelcheck.stats.aurc import Ints

PILOT_SHARES = (0.1, 0.2, 0.3, 0.4)
SUBSETS = 20

Panel = tuple[Sequence[str], Sequence[str]]  # models and views


@dataclass(frozen=True)
class _Recheck:
    """One model's decision on a part of the data, and the gain that it has on the test split."""

    decision: ModelDecision
    test: ModelAnswers
    gain: float

    @property
    def accepted(self) -> bool:
        return self.decision.selected != "original"


def _recheck(
    opened: OpenedDecision, responses: Responses, development: DevelopmentRows
) -> dict[str, _Recheck]:
    """Decide again on these responses. Models with no test answer are left out."""
    settings = opened.outcome.decision.settings
    outcome = decide(responses, opened.pilot_labels, development, settings, other_folds=0)
    results = {}
    for model, name in enumerate(responses.models):
        test = ModelAnswers.of(responses, model, "test", opened.test_labels)
        if test.video_count:
            score = test.scored_by(outcome.estimator(name))
            results[name] = _Recheck(outcome.decision.models[name], test, test.gain_of(score))
    return results


def pilot_shares(opened: OpenedDecision) -> list[float]:
    """Return the shares of all labelled videos for which the pilot is large enough."""
    pilot = len(opened.responses.videos_of("pilot"))
    return [share for share in PILOT_SHARES if 0 < _videos_at(opened, share) <= pilot]


def _videos_at(opened: OpenedDecision, share: float) -> int:
    return round(share * sum(len(opened.responses.videos_of(side)) for side in ("pilot", "test")))


def pilot_size(opened: OpenedDecision, share: float) -> list[PilotSize]:
    """Return how the check does on random smaller pilots, each with this share of the videos."""
    responses, size = opened.responses, _videos_at(opened, share)
    random = np.random.default_rng([opened.outcome.decision.settings.seed, size])
    results: list[_Recheck] = []
    for _ in range(SUBSETS):
        chosen = random.choice(responses.videos_of("pilot"), size, replace=False)
        results += _recheck(opened, _with_pilot(opened, chosen), opened.development).values()
    row = PilotSize(
        share=share,
        videos=size,
        decisions=len(results),
        accepted=sum(item.accepted for item in results),
        harmful=sum(item.gain < 0 for item in results),
        gain=fmean(item.gain for item in results),
    )
    return [row]


def _with_pilot(opened: OpenedDecision, videos: Ints) -> Responses:
    """Return the responses as if only these of the pilot's videos were labelled."""
    responses = opened.responses
    kept = (responses.splits == "test") | np.isin(responses.videos, videos)
    if opened.outcome.decision.settings.policy != "few-labels":  # no other reads the rest
        return responses.take(np.flatnonzero(kept))
    splits = pa.array(np.where(kept, responses.splits, "unlabelled"))
    return replace(responses, subjects=responses.subjects.with_column("split", splits))


def panels(opened: OpenedDecision) -> list[Panel]:
    """Return the subsets of models and views to try, and the whole panel."""
    models, views = opened.responses.models, opened.responses.views
    if not len(opened.responses.videos_of("pilot")):
        return []
    listed = [
        (models, (BASE_VIEW,)),
        *(((model,), views) for model in models),
        *((models, (BASE_VIEW, view)) for view in views[1:]),
        (models, views),
    ]
    return list(dict.fromkeys(listed))


def panel_budget(opened: OpenedDecision, panel: Panel) -> list[PanelBudget]:
    """Return how the check does with only these models and views.

    The development runs are left out, so that the rows differ only in their calls.
    """
    responses, settings = opened.responses.aligned(*panel), opened.outcome.decision.settings
    results, unchecked = _recheck(opened, responses, DevelopmentRows()), []
    for model, item in enumerate(results.values()):
        pilot = ModelAnswers.of(responses, model, "pilot", opened.pilot_labels)
        if not pilot_problem(pilot, settings):
            fit = fit_logistic(pilot.features, pilot.correct, settings.pilot_logistic.c)
            unchecked.append(item.test.gain_of(item.test.scored_by(fit)))
    frames = [
        responses.setup(responses.models[model], responses.views[view]).frame_budget
        for model, view in np.argwhere(responses.present.any(axis=0))
    ]
    row = PanelBudget(
        models=responses.models,
        views=responses.views,
        calls=len(frames),
        frames=None if None in frames else sum(filter(None, frames)),
        accepted=sum(item.accepted for item in results.values()),
        gain=fmean(item.gain for item in results.values()),
        unchecked_gain=fmean(unchecked) if len(unchecked) == len(results) else None,
    )
    return [row]


def tasks(opened: OpenedDecision) -> list[str]:
    return list(opened.responses.tasks)


def per_group(opened: OpenedDecision, task: str) -> list[GroupCheck]:
    """Return each model's result when the check is run on one category alone."""
    responses, outcome = opened.responses, opened.outcome
    results = _recheck(opened, responses.take(responses.tasks[task]), opened.development)
    return [
        GroupCheck(
            task=task,
            model=name,
            pilot_videos=item.decision.pilot_videos,
            selected=item.decision.selected,
            questions=len(item.test),
            gain=item.gain,
            gain_of_sealed_score=item.test.gain_of(item.test.scored_by(outcome.estimator(name))),
        )
        for name, item in results.items()
    ]
