"""The one small object through which anyone follows a job, and the way to ask a job to stop."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import AwareDatetime, Field

from reelcheck.base import Document, Schema, added_field
from reelcheck.job.latency import Latency
from reelcheck.results.report import Calls
from reelcheck.results.summary import Summary
from reelcheck.store.documents import find_document
from reelcheck.store.layout import RunHistory

Phase = Literal["Waiting", "Planning", "Scoring", "Checking", "Complete", "Paused", "Failed"]
# A retry would fail in the same way. An unusable model is retried, as its download may have failed.
FINAL_REASONS = (
    "InvalidInput",
    "TooManyFailures",
    "StoredDataChanged",
    "NewerFormat",
    "StoreUnsuitable",
    "GpuUnsupported",
    "BatchLost",
)
# The reason with which a job that only looked at the batches says that the run can go on.
BATCH_ENDED = "BatchEnded"
# A vendor ends a batch within a day. Until then, a look that fails is only repeated later.
LONGEST_BATCH = timedelta(hours=25)


class Spending(Schema):
    charged_usd: float = Field(alias="chargedUSD")
    """What counts against the budget, from all runs of this name."""
    budget_usd: float | None = Field(default=None, alias="budgetUSD")
    """The budget that the job keeps to."""
    attempts: dict[str, dict[str, int]]
    """This job's requests, by model name and by how they ended."""
    retries: dict[str, int] = Field(default_factory=dict)
    """Those of them that repeated an earlier request, by model name."""
    tokens: dict[str, dict[str, int]] = Field(default_factory=dict)
    """The `input`, `cached` and `output` tokens of this job's replies, by model name."""


class Disagreement(Schema):
    answered: int
    """The questions whose samples are all in."""
    disputed: int
    """Those of them whose samples disagree."""


class UsedCheckpoint(Schema):
    path: str
    """The Hub id, folder or S3 prefix that is loaded."""
    digest: str
    """The Hub commit, or `sha256:` and the digest of the files."""
    pointer: str | None = None
    """The pointer file that named it."""


class BatchWait(Schema):
    """The times of the `BatchPendingError` with which a job has ended."""

    since: AwareDatetime
    look_again: AwareDatetime


class DatasetProgress(Schema):
    phase: Phase
    """Planning, Scoring, Complete, Paused or Failed."""
    run: str | None = None
    """The dataset's run in the store, as SUITE:DATASET@DIGEST."""
    total: int = 0
    """All the calls of this dataset."""
    calls: Calls = Calls()
    """Those of them that are done."""
    reason: str | None = None
    """Why it is paused or has failed, as one CamelCase word."""
    message: str | None = None
    """The same in words."""
    report: str | None = None
    """Where its report.html is in the store."""
    results: Summary | None = None
    """Its headline results. A large suite lists fewer categories than one dataset would."""


class Progress(Document):
    phase: Phase
    updated_at: datetime
    run: str | None = None
    checkpoints: dict[str, UsedCheckpoint] = Field(default_factory=dict)
    total: int = 0
    models: dict[str, Calls] = Field(default_factory=dict)
    waiting_for_scorer: bool = False
    calls_per_second: float | None = None
    seconds_left: float | None = None
    latency: dict[str, Latency] = Field(default_factory=dict)
    spending: Spending | None = None
    disagreement: Disagreement | None = None
    reason: str | None = None
    message: str = ""
    report: str | None = None
    results: Summary | None = None
    datasets: dict[str, DatasetProgress] = added_field({})
    batch_wait: BatchWait | None = added_field(None)
    last_batch_at: AwareDatetime | None = added_field(None)
    """When the job last sent or collected a vendor's batch, which no count of calls shows."""

    @property
    def calls(self) -> Calls:
        return sum(self.models.values(), Calls())

    @property
    def ended(self) -> bool:
        return self.phase in ("Complete", "Paused", "Failed")


def write_progress(history: RunHistory, job: str, progress: Progress) -> None:
    history.progress.put(f"{job}.json", progress.to_bytes())


def read_progress(history: RunHistory, job: str) -> Progress | None:
    """A job's progress. Each job has its own, as another Evaluation may have had this name."""
    return find_document(history.progress, f"{job}.json", Progress)


def request_stop(history: RunHistory, job: str) -> None:
    """Ask a job to stop. Killing it would throw away calls in flight, which are paid for."""
    history.progress.put(f"{job}.stop", Document().to_bytes())


def stop_requested(history: RunHistory, job: str) -> bool:
    return history.progress.get(f"{job}.stop") is not None
