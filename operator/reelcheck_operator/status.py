"""An Evaluation's status. The CRD's schema for it is generated from these models."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from reelcheck.progress import Spending, Summary
from reelcheck.report.schema import Calls
from reelcheck.schema import Shape

Phase = Literal["Pending", "Running", "Paused", "Complete", "Failed"]
ConditionType = Literal["Submitted", "Suspended", "Complete", "Failed", "TargetCheckPassed"]
Truth = Literal["True", "False", "Unknown"]


class Condition(Shape):
    type: str
    """Submitted, Suspended, Complete, Failed or TargetCheckPassed."""
    status: Truth
    """Whether it holds."""
    reason: str
    """The cause, as one CamelCase word."""
    message: str = ""
    """The cause in words."""
    observed_generation: int
    """The generation of the spec that this describes."""
    last_transition_time: datetime
    """When the status last changed."""


class CallProgress(Calls):
    total: int
    """All the calls of the run: questions x models x views, samples, and resolutions so far."""
    percent: int
    """The share of them that is made, reused or failed."""
    seconds_left: int | None = None
    """An estimate from the recent rate."""
    models: dict[str, Calls]
    """The same counts, by model name."""


class Status(Shape):
    phase: Phase = "Pending"
    """Pending, Running, Paused, Complete or Failed."""
    message: str | None = None
    """What the run is doing, or how it ended."""
    observed_generation: int | None = None
    """The generation of the spec that the operator last saw."""
    conditions: list[Condition] = Field(
        default_factory=list,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """Complete says that the run finished, and TargetCheckPassed what it found."""
    job: str | None = None
    """The submission id of the Ray job."""
    job_generation: int | None = None
    """The generation of the spec that the job was given."""
    run: str | None = None
    """The run in the store, as NAME@DIGEST."""
    progress: CallProgress | None = None
    """Calls so far."""
    spending: Spending | None = None
    """Money and requests, for a run that calls APIs."""
    results: Summary | None = None
    """The headline results."""
    report: str | None = None
    """Where report.html is. The other results lie beside it."""

    @property
    def finished(self) -> bool:
        return self.phase in ("Complete", "Failed")
