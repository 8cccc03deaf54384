"""A comparison as it is reported. Levels are fractions, and changes are in points."""

from typing import Literal

from reelcheck.base import Document, Schema
from reelcheck.spec.analysis import Metric

Verdict = Literal["better", "worse", "inconclusive"]


class Change(Schema):
    """From `before` to `after`, paired by question."""

    questions: int
    videos: int
    before: float
    after: float
    points: float
    interval: tuple[float, float] | None
    """95%, for this change alone."""
    p_value: float
    """Two-sided, with Holm's correction for the others that were tested with it."""
    detectable: float | None
    """The smallest change that these data would show four times in five."""
    verdict: Verdict


class ModelPair(Schema):
    first: str
    second: str
    change: Change


class Flip(Schema):
    model: str
    question_id: str
    before: str | None
    after: str | None
    now_right: bool


class ModelChange(Change):
    baseline: str
    regressed: bool
    now_right: int
    now_wrong: int


class Difference(Schema):
    baseline: str
    setting: str
    before: str | None
    after: str | None


class Comparison(Document):
    metric: Metric
    min_drop: float
    regressed: bool | None
    """Null when nothing could be compared."""
    verdict: str
    models: dict[str, ModelChange]
    notes: list[str]
    differences: list[Difference]
    flips: list[Flip]
