"""The spec and status of a ScheduledEvaluation. Its CRD is generated from these models."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from reelcheck.base import Schema, SpecSchema, added_field
from reelcheck.job.progress import UsedCheckpoint
from reelcheck.results.summary import Summary
from reelcheck.spec.evaluation import GROUP, EvaluationSpec
from reelcheck_operator.api.conditions import ResourceStatus
from reelcheck_operator.api.status import Headline, Phase

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class TemplateMetadata(SpecSchema):
    labels: dict[str, str] = Field(default={})
    """Labels for each Evaluation."""
    annotations: dict[str, str] = Field(default={})
    """Annotations for each Evaluation."""


class Template(SpecSchema):
    metadata: TemplateMetadata = TemplateMetadata()
    """The labels and annotations of each Evaluation."""
    spec: EvaluationSpec
    """The spec of each Evaluation. An edit applies from the next run."""


class Timing(Schema):
    """The spec without its template, whose errors each created Evaluation reports for itself."""

    schedule: str = Field(max_length=128)
    """Minute, hour, day of month, month and day of week, as for a CronJob; or such as @daily."""
    time_zone: str = Field(default="UTC", pattern="^[A-Za-z][-+_/A-Za-z0-9]*$", max_length=64)
    """The schedule's time zone, such as Europe/Berlin."""
    concurrency_policy: Literal["Allow", "Forbid", "Replace"] = "Forbid"
    """If a run is still active, a new one starts beside it, waits for it, or replaces it. A run
    with `tier: batch` is never replaced."""
    starting_deadline_seconds: int | None = Field(default=None, ge=10, le=2**31 - 1)
    """Skip a run that cannot start within this many seconds of its scheduled time."""
    suspend: bool = False
    """Start no more scheduled runs. Active runs continue."""
    successful_runs_history_limit: int = Field(default=3, ge=0, le=1000)
    """How many complete Evaluations to keep. Deleting one leaves its data in the store."""
    failed_runs_history_limit: int = Field(default=1, ge=0, le=1000)
    """How many failed Evaluations to keep. As many paused ones are kept, but at least one. A
    failed one that has left a batch uncollected stays for 29 days."""


class ScheduleSpec(Timing):
    template: Template
    """The Evaluation to create."""


class LastRun(Schema):
    evaluation: str
    """The Evaluation's name."""
    created: datetime
    """When it was created."""
    phase: Phase
    """Its phase when it was last seen."""
    reason: str | None = added_field(None)
    """Why it failed, as one CamelCase word."""


class LastSuccess(Schema):
    evaluation: str
    """The Evaluation's name."""
    created: datetime
    """When it was created."""
    headline: Headline | None = None
    """What `kubectl get` shows."""
    results: Summary | None = None
    """Its headline results."""
    datasets: dict[str, Summary] = added_field({})
    """For a suite, the headline results of each dataset, by its name."""
    checkpoints: dict[str, UsedCheckpoint] = added_field({})
    """The weights of each open model, by model name."""


class ScheduleStatus(ResourceStatus):
    active: list[str] = Field(default_factory=list)
    """The Evaluations that are pending, running or suspended."""
    last_schedule_time: datetime | None = None
    """The latest scheduled time for which a run was started."""
    next_schedule_time: datetime | None = None
    """The next scheduled time. In the past while a run is overdue; absent while suspended."""
    last_successful_time: datetime | None = None
    """When the latest complete run finished."""
    last_trigger: str | None = None
    """The latest value of the annotation reelcheck.dev/run-now that started a run."""
    last_run: LastRun | None = None
    """The newest run."""
    last_success: LastSuccess | None = None
    """The newest run that completed. It stays when its Evaluation is deleted."""
    checkpoints: dict[str, UsedCheckpoint] = Field(default_factory=dict)
    """The checkpoint that each pointer named in the newest complete run, by model name."""


# The annotation by which a schedule tells a new run its last checkpoints, as MODEL=DIGEST pairs.
PREVIOUS_CHECKPOINTS = f"{GROUP}/previous-checkpoints"
