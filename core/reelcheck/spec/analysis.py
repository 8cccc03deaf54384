"""The parts of an Evaluation that only analyse its results. Editing them does not make a new
run."""

from typing import Annotated, Literal

from pydantic import Field

from reelcheck.base import SpecSchema
from reelcheck.spec.cluster import NAME

RUN_REFERENCE = rf"^{NAME}(@[0-9a-f]{{16}})?$"
RunReference = Annotated[str, Field(pattern=RUN_REFERENCE, max_length=270)]

Study = Literal["pilot-size", "panel-budget", "leave-one-out", "per-group"]
Metric = Literal["accuracy", "aurc", "aurcOriginal"]


class ReportSettings(SpecSchema):
    studies: list[Study] = Field(default=[], max_length=4)
    """Slower analyses to add to the report."""
    thumbnails: int = Field(default=24, ge=0, le=500)
    """How many of the most confidently wrong answers are shown with frames in the report."""


class Regression(SpecSchema):
    baseline: RunReference = "previous"
    """The run to compare with: `previous` or `best` among the runs of this name or schedule, or one
    run as NAME or NAME@DIGEST."""
    models: list[Annotated[str, Field(max_length=63)]] = Field(default=[], max_length=40)
    """The names of the models to compare. Default: all of the panel's models, and the routed
    answer."""
    metric: Metric = "accuracy"
    """The metric to compare. `accuracy` covers all labelled questions. `aurc` (of the chosen score)
    and `aurcOriginal` (of the model's own confidence) cover the test split."""
    min_drop: float = Field(default=0, ge=0, le=100)
    """The smallest drop that counts as a regression, in percentage points."""
