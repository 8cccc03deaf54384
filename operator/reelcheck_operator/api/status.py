"""An Evaluation's status. The CRD's schema for it is generated from these models."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from reelcheck.base import Schema, added_field
from reelcheck.job.latency import Latency
from reelcheck.job.progress import DatasetProgress, Disagreement, Spending, UsedCheckpoint
from reelcheck.results.report import Calls
from reelcheck.results.summary import Summary
from reelcheck_operator.api.conditions import BATCH_NOT_COLLECTED, BATCH_PENDING, ResourceStatus

Phase = Literal["Pending", "Running", "Suspended", "Paused", "Complete", "Failed"]
KEPT_ATTEMPTS = 20
BATCH_RESULTS_KEPT = timedelta(days=29)  # by Anthropic


class CallProgress(Calls):
    total: int
    """All the calls of the run: questions x models x views, samples, and resolutions so far."""
    percent: int
    """The percentage of all calls that are done: made, reused or failed."""
    calls_per_second: float | None = None
    """The recent rate of calls made."""
    seconds_left: int | None = None
    """The estimated time until all calls are done, at that rate."""
    models: dict[str, Calls]
    """The same counts, by model name."""
    latency: dict[str, Latency] = Field(default_factory=dict)
    """The time that each model's last 256 calls took, by model name."""
    disagreement: Disagreement | None = None
    """How often the samples of routing's primary model have disagreed so far."""


class Headline(Schema):
    progress: str | None = None
    """The share of calls that is done."""
    labelled_accuracy: str | None = None
    """The range of the models' accuracies on all labelled questions."""
    unanswered: str | None = None
    """The most labelled questions that a model left unanswered, over all of them."""
    accuracy: str | None = None
    """The range of the panel's test accuracies; with no panel, the routed accuracy."""
    gain: str | None = None
    """The test gain, averaged over the models."""
    verdict: str | None = None
    """Passed, NotPassed, NotEvaluated or Skipped, with `Stale` if a checkpoint is not new.
    Against a baseline it adds `Regressed`, or under a gate `NotWorse` or `MaybeWorse`."""
    cost: str | None = None
    """What has been charged for API calls."""


class EndedAttempt(Schema):
    job: str
    """The attempt's job."""
    time: datetime
    """When the operator saw it end."""
    reason: str
    """Why it ended, as one CamelCase word."""
    message: str
    """The same in words."""


class SpecDigests(Schema):
    job: str
    """Of `workers`, `cluster`, `trackers` and the budgets, whose change needs a new job."""
    limits: str
    """Of `backoffLimit` and the deadlines."""


class Status(ResourceStatus):
    phase: Phase = "Pending"
    """Pending, Running, Suspended (by the spec), Paused (by budget or quota), Complete, Failed."""
    message: str | None = None
    """What the run is doing or waiting for, or how it ended."""
    headline: Headline | None = None
    """What `kubectl get` shows."""
    attempts: int = 0
    """How many jobs have been submitted."""
    failures: int = 0
    """How many jobs have failed since one stored new answers. This counts against
    `backoffLimit`."""
    stored_calls: int = added_field(0)
    """The most calls that a job has made or reused. A job that makes more resets `failures`."""
    ended_attempts: list[EndedAttempt] = added_field([])
    """How the last 20 jobs ended, oldest first."""
    spec_digests: SpecDigests | None = None
    """Digests of the spec's editable fields, by which the operator tells what an edit changed."""
    job: str | None = None
    """The present attempt's RayJob, or its submission id on an existing cluster."""
    job_generation: int | None = None
    """The generation of the spec that the latest job works to."""
    start_time: datetime | None = None
    """When the clock of `activeDeadlineSeconds` started."""
    last_progress_time: datetime | None = None
    """When the present job last finished a call or sent or collected a batch, or else started."""
    stop_time: datetime | None = None
    """When the present job was asked to stop."""
    retry_time: datetime | None = None
    """When the next attempt, or the next look at a vendor's batches, is due."""
    completion_time: datetime | None = None
    """When the Evaluation completed or failed."""
    run: str | None = None
    """The run in the store, or a suite's index, as NAME@DIGEST."""
    checkpoints: dict[str, UsedCheckpoint] = Field(default_factory=dict)
    """The weights of each open model, by model name."""
    progress: CallProgress | None = None
    """The progress of the latest job's calls."""
    spending: Spending | None = None
    """Money, requests and tokens, for a run that calls APIs."""
    results: Summary | None = None
    """The headline results. A suite has them under `datasets`."""
    datasets: dict[str, DatasetProgress] = added_field({})
    """For a suite, each dataset's progress and results, by its name."""
    report: str | None = None
    """Where report.html is in the store, with the other results beside it, or a suite's index."""
    report_config_map: str | None = None
    """The ConfigMap that holds a copy of the report, as `report.html.gz`."""

    @property
    def active(self) -> bool:
        """Whether it has a job, or will get one without an edit."""
        return self.phase in ("Pending", "Running")

    @property
    def finished(self) -> bool:
        return self.phase in ("Complete", "Failed")

    @property
    def waits_for_batch(self) -> bool:
        """Whether the present job, or else the next one, only looks at the vendor's batches."""
        return self.since(BATCH_PENDING, "True") is not None

    @property
    def has_sent_batches(self) -> bool:
        """Whether it has sent batches, which are paid for whether it finishes or not."""
        return self.condition(BATCH_PENDING) is not None

    @property
    def seconds_kept_for_batch(self) -> float:
        """How long after its failure a schedule's run is spared, for a batch that it has left.

        Only a run of the same name can collect the batch, and a schedule uses no name twice.
        """
        batches = self.condition(BATCH_PENDING)
        has_left_one = batches and batches.reason == BATCH_NOT_COLLECTED
        return BATCH_RESULTS_KEPT.total_seconds() if has_left_one else 0

    @property
    def results_by_dataset(self) -> dict[str, Summary]:
        """The results that there are. Those of a run that is no suite have an empty name."""
        found = {name: dataset.results for name, dataset in self.datasets.items()}
        return {name: results for name, results in (found or {"": self.results}).items() if results}
