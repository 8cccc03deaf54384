"""The one small object through which anyone follows a run."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from reelcheck.report.schema import Calls, Report
from reelcheck.schema import Document, Shape
from reelcheck.store.documents import find_document
from reelcheck.store.layout import History

Phase = Literal["Waiting", "Planning", "Scoring", "Checking", "Complete", "Paused", "Failed"]


class ModelSummary(Shape):
    selected: str
    """The score that the pilot chose: `original`, `pilot-logistic` or `development-hgb`."""
    accuracy: float | None = None
    """The share of right answers on the test half."""
    aurc_original: float | None = None
    """The test AURC of the model's own confidence."""
    aurc: float | None = None
    """The test AURC of the selected score."""
    gain: float | None = None
    """The percent by which the selected score lowers the test AURC."""


class RoutingSummary(Shape):
    disagreements: int
    """The questions that went to the resolver."""
    sample1: float | None = None
    """The share of labelled questions that the primary's first sample got right."""
    routed: float | None = None
    """The share that routing got right."""
    cost_usd: float | None = Field(default=None, alias="costUSD")
    """What the replies behind these figures cost."""


class Spending(Shape):
    charged_usd: float = Field(alias="chargedUSD")
    """What counts against the budget, from all runs of this name."""
    budget_usd: float | None = Field(default=None, alias="budgetUSD")
    """The budget that the job keeps to."""
    attempts: dict[str, dict[str, int]]
    """This job's requests, by model name and by how they ended."""


class Summary(Shape):
    verdict: str
    """The result in plain words."""
    passed: bool | None = None
    """Whether the final check passed. Absent when there are no test labels."""
    gain: float | None = None
    """The test gain in percent, averaged over the models."""
    interval: list[float] | None = None
    """The 95% interval of that gain."""
    models: dict[str, ModelSummary]
    """The headline figures, by model name."""
    routing: RoutingSummary | None = None
    """Routing's headline figures."""

    @classmethod
    def of(cls, report: Report) -> "Summary":
        fields = report.reliability.model_dump() if report.reliability else {"models": {}}
        if routing := report.routing:
            accuracy = routing.accuracy or {}
            fields["routing"] = RoutingSummary(
                disagreements=routing.disagreements,
                cost_usd=routing.cost_usd,
                **{name: accuracy[name].avg for name in ("sample1", "routed") if accuracy},
            )
        return cls.model_validate(fields | {"verdict": report.verdict})


class Progress(Document):
    phase: Phase
    updated_at: datetime
    run: str | None = None
    total: int = 0
    models: dict[str, Calls] = Field(default_factory=dict)
    seconds_left: float | None = None
    spending: Spending | None = None
    reason: str | None = None
    message: str = ""
    report: str | None = None
    results: Summary | None = None

    @property
    def calls(self) -> Calls:
        return sum(self.models.values(), Calls())


def write_progress(history: History, job: str, progress: Progress) -> None:
    history.progress.put(f"{job}.json", progress.to_bytes())


def read_progress(history: History, job: str) -> Progress | None:
    """Each job has its own object, so that a namesake's is never taken for it."""
    return find_document(history.progress, f"{job}.json", Progress)
