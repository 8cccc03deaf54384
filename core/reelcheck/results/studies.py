"""The `studies` part of report.json. Gains are percent, on the test half, averaged over models."""

from reelcheck.base import Schema

Interval = tuple[float, float]


class Estimate(Schema):
    value: float | None
    interval: Interval | None


class Baseline(Schema):
    name: str
    learned: bool
    gain: Estimate
    selected_lead: Estimate
    """The selected score's gain less this one's, on the same resamples."""
    models: dict[str, float]


class Unanimity(Schema):
    """Of the labelled questions that every model answered."""

    view: str
    task: str | None
    questions: int
    unanimous: Estimate
    unanimous_and_wrong: Estimate
    error_when_unanimous: Estimate
    confidence_when_wrong: Estimate
    """The models' mean probability of a unanimous wrong answer."""


class PilotSize(Schema):
    share: float
    videos: int
    decisions: int
    """One for each model and subset."""
    accepted: int
    harmful: int
    gain: float


class PanelBudget(Schema):
    models: list[str]
    views: list[str]
    calls: int
    frames: int | None
    accepted: int
    gain: float
    unchecked_gain: float | None
    """Of the pilot logistic score, used whatever the pilot says."""


class HeldOut(Schema):
    dataset: str
    questions: int
    gain: float
    gain_without_peers: float
    gain_with_shuffled_views: float


class GroupCheck(Schema):
    task: str
    model: str
    pilot_videos: int
    selected: str
    questions: int
    gain: float
    gain_of_sealed_score: float


class Studies(Schema):
    """A study that was not asked for is null, and one that the data do not allow is empty."""

    baselines: list[Baseline] | None = None
    unanimity: list[Unanimity] | None = None
    pilot_size: list[PilotSize] | None = None
    panel_budget: list[PanelBudget] | None = None
    leave_one_out: list[HeldOut] | None = None
    per_group: list[GroupCheck] | None = None
