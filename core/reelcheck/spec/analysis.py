"""The parts of an Evaluation that work on its results. None can alter a decision."""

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
    """The heavier studies to add to the report."""
    thumbnails: int = Field(default=24, ge=0, le=500)
    """How many of the most confidently wrong questions get frames in the report."""


class Regression(SpecSchema):
    baseline: RunReference = "previous"
    """`previous` or `best` among the runs of this name or schedule, or a run as NAME[@DIGEST]."""
    models: list[Annotated[str, Field(max_length=63)]] = Field(default=[], max_length=40)
    """The models to watch, by name. By default the panel's, and the routed answer."""
    metric: Metric = "accuracy"
    """`accuracy` is on all labelled questions, and either AURC on the test half."""
    min_drop: float = Field(default=0, ge=0, le=100)
    """The least drop that matters, in points."""
