"""A comparison as it is reported. Levels are fractions, and changes are in points."""

from typing import Literal

from reelcheck.base import Document, Schema
from reelcheck.spec.analysis import Metric

Verdict = Literal["better", "worse", "inconclusive"]


class Change(Schema):
    """The change in a metric from `before` to `after`, paired by question."""

    questions: int
    videos: int
    before: float
    after: float
    points: float
    interval: tuple[float, float] | None
    """The 95% interval, not corrected for the other changes that were tested."""
    p_value: float
    """The two-sided p-value, with Holm's correction for the other changes that were tested."""
    detectable: float | None
    """The smallest change that this many questions and videos would detect 80% of the time."""
    verdict: Verdict


class ModelPair(Schema):
    """The change in accuracy from one panel model to another."""

    first: str
    second: str
    change: Change


class Flip(Schema):
    """A question that one run got right and the other wrong."""

    model: str
    question_id: str
    before: str | None
    after: str | None
    now_right: bool


class ModelChange(Change):
    """One model's change against its baseline run."""

    baseline: str
    regressed: bool
    now_right: int
    now_wrong: int


class Difference(Schema):
    """A setting in which a run differs from its baseline."""

    baseline: str
    setting: str
    before: str | None
    after: str | None


class Comparison(Document):
    """A run compared with its baseline, model by model."""

    metric: Metric
    min_drop: float
    regressed: bool | None
    """Null when nothing could be compared."""
    verdict: str
    models: dict[str, ModelChange]
    notes: list[str]
    differences: list[Difference]
    flips: list[Flip]
