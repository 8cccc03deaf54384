"""The target check again on a part of the data: fewer videos, fewer calls, or one task."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from reelcheck.reliability.development import DevelopmentRows
from reelcheck.reliability.estimators import fit_logistic
from reelcheck.reliability.evidence import Half
from reelcheck.reliability.responses import BASE_VIEW, Responses
from reelcheck.reliability.target_check import OpenedDecision, decide, obstacle
from reelcheck.results.decision import ModelDecision
from reelcheck.results.studies import GroupCheck, PanelBudget, PilotSize

PILOT_SHARES = (0.1, 0.2, 0.3, 0.4)
SUBSETS = 20

Panel = tuple[Sequence[str], Sequence[str]]  # models and views


@dataclass(frozen=True)
class _Judged:
    decision: ModelDecision
    test: Half
    gain: float

    @property
    def accepted(self) -> bool:
        return self.decision.selected != "original"


def _recheck(
    unsealed: OpenedDecision, responses: Responses, development: DevelopmentRows
) -> dict[str, _Judged]:
    """For each model that has a test question."""
    settings = unsealed.outcome.decision.settings
    outcome = decide(responses, unsealed.pilot_labels, development, settings, other_folds=0)
    judged = {}
    for model, name in enumerate(responses.models):
        test = Half.of(responses, model, "test", unsealed.test_labels)
        if test.videos:
            score = test.evidence.score(outcome.fitted.estimator(outcome.decision, name))
            judged[name] = _Judged(outcome.decision.models[name], test, test.gain_of(score))
    return judged


def pilot_shares(unsealed: OpenedDecision) -> list[float]:
    """Those that the pilot is large enough for."""
    pilot = len(unsealed.responses.videos_of("pilot"))
    return [share for share in PILOT_SHARES if 0 < _videos_at(unsealed, share) <= pilot]


def _videos_at(unsealed: OpenedDecision, share: float) -> int:
    return round(share * sum(len(unsealed.responses.videos_of(side)) for side in ("pilot", "test")))


def pilot_size(unsealed: OpenedDecision, share: float) -> list[PilotSize]:
    responses, size = unsealed.responses, _videos_at(unsealed, share)
    random = np.random.default_rng([unsealed.outcome.decision.settings.seed, size])
    judged: list[_Judged] = []
    for _ in range(SUBSETS):
        chosen = random.choice(responses.videos_of("pilot"), size, replace=False)
        rows = np.flatnonzero((responses.splits == "test") | np.isin(responses.videos, chosen))
        judged += _recheck(unsealed, responses.take(rows), unsealed.development).values()
    row = PilotSize(
        share=share,
        videos=size,
        decisions=len(judged),
        accepted=sum(item.accepted for item in judged),
        harmful=sum(item.gain < 0 for item in judged),
        gain=fmean(item.gain for item in judged),
    )
    return [row]


def panels(unsealed: OpenedDecision) -> list[Panel]:
    models, views = unsealed.responses.models, unsealed.responses.views
    if not len(unsealed.responses.videos_of("pilot")):
        return []
    listed = [
        (models, (BASE_VIEW,)),
        *(((model,), views) for model in models),
        *((models, (BASE_VIEW, view)) for view in views[1:]),
        (models, views),
    ]
    return list(dict.fromkeys(listed))


def panel_budget(unsealed: OpenedDecision, panel: Panel) -> list[PanelBudget]:
    """Without the development runs, so that the rows differ in their calls alone."""
    responses, settings = unsealed.responses.aligned(*panel), unsealed.outcome.decision.settings
    judged, unchecked = _recheck(unsealed, responses, DevelopmentRows()), []
    for model, item in enumerate(judged.values()):
        pilot = Half.of(responses, model, "pilot", unsealed.pilot_labels)
        if not obstacle(pilot, settings):
            fit = fit_logistic(pilot.evidence.features, pilot.correct, settings.pilot_logistic.c)
            unchecked.append(item.test.gain_of(item.test.evidence.score(fit)))
    frames = [
        responses.setup(responses.models[model], responses.views[view]).frame_budget
        for model, view in np.argwhere(responses.present.any(axis=0))
    ]
    row = PanelBudget(
        models=responses.models,
        views=responses.views,
        calls=len(frames),
        frames=None if None in frames else sum(filter(None, frames)),
        accepted=sum(item.accepted for item in judged.values()),
        gain=fmean(item.gain for item in judged.values()),
        unchecked_gain=fmean(unchecked) if len(unchecked) == len(judged) else None,
    )
    return [row]


def tasks(unsealed: OpenedDecision) -> list[str]:
    return list(unsealed.responses.tasks)


def per_group(unsealed: OpenedDecision, task: str) -> list[GroupCheck]:
    responses, outcome = unsealed.responses, unsealed.outcome
    judged = _recheck(unsealed, responses.take(responses.tasks[task]), unsealed.development)
    return [
        GroupCheck(
            task=task,
            model=name,
            pilot_videos=item.decision.pilot_videos,
            selected=item.decision.selected,
            questions=len(item.test.rows),
            gain=item.gain,
            gain_of_sealed_score=item.test.gain_of(
                item.test.evidence.score(outcome.fitted.estimator(outcome.decision, name))
            ),
        )
        for name, item in judged.items()
    ]
