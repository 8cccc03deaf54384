"""The `studies` part of report.json. Gains are percent, on the test split, averaged over models."""

from reelcheck.base import Schema

Interval = tuple[float, float]


class Estimate(Schema):
    """A value with its 95% interval."""

    value: float | None
    interval: Interval | None


class Baseline(Schema):
    """The gain of a simpler confidence score, beside that of the selected one."""

    name: str
    learned: bool
    gain: Estimate
    selected_lead: Estimate
    """The selected score's gain minus this one's, on the same resamples."""
    models: dict[str, float]


class Unanimity(Schema):
    """How often all models agree, on the labelled questions that every model answered."""

    view: str
    task: str | None
    questions: int
    unanimous: Estimate
    unanimous_and_wrong: Estimate
    error_when_unanimous: Estimate
    confidence_when_wrong: Estimate
    """The models' mean probability of a unanimous wrong answer."""


class PilotSize(Schema):
    """The target check repeated with a smaller pilot."""

    share: float
    videos: int
    decisions: int
    """One for each model and subset."""
    accepted: int
    harmful: int
    gain: float


class PanelBudget(Schema):
    """The target check repeated with fewer models or views."""

    models: list[str]
    views: list[str]
    calls: int
    frames: int | None
    accepted: int
    gain: float
    unchecked_gain: float | None
    """The gain of the pilot-logistic score, whether or not the pilot selects it."""


class HeldOut(Schema):
    """The gain on one dataset of a score that was fitted on the others."""

    dataset: str
    questions: int
    gain: float
    gain_without_peers: float
    gain_with_shuffled_views: float


class GroupCheck(Schema):
    """The target check repeated within one task."""

    task: str
    model: str
    pilot_videos: int
    selected: str
    questions: int
    gain: float
    gain_of_sealed_score: float


class Studies(Schema):
    """The studies' rows: null if one was not asked for, and empty if the data do not allow it."""

    baselines: list[Baseline] | None = None
    unanimity: list[Unanimity] | None = None
    pilot_size: list[PilotSize] | None = None
    panel_budget: list[PanelBudget] | None = None
    leave_one_out: list[HeldOut] | None = None
    per_group: list[GroupCheck] | None = None
