"""`report.json`. Accuracies, risks and AURC are fractions; gains are percent."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, Self

from pydantic import Field

from reelcheck.base import Document, Schema, added_field
from reelcheck.results.accuracy import ModelAccuracy
from reelcheck.results.audit import Audit
from reelcheck.results.benchmark import Benchmark, Quirk
from reelcheck.results.comparison import Comparison, ModelPair
from reelcheck.results.decision import DevelopmentUse, ModelDecision, PanelTest
from reelcheck.results.formatting import rows_left_out
from reelcheck.results.generation import ReplyOutcomes, left_out_note
from reelcheck.results.imported import Imported
from reelcheck.results.protocol import Protocol, RunDataset
from reelcheck.results.reuse import ReusedReplies, reuse_notes
from reelcheck.results.routing import EscalationReport, RoutingReport, Stage
from reelcheck.results.standings import Standings
from reelcheck.results.studies import Studies


class Calls(Schema):
    """Counts of calls. A call puts one question to one model, under one view or as one sample."""

    made: int = 0
    """Calls that this attempt computed."""
    reused: int = 0
    """Calls answered by a stored record."""
    failed: int = 0
    """Calls with no result. The next attempt tries them again."""

    @property
    def done(self) -> int:
        return self.made + self.reused + self.failed

    def __add__(self, other: "Calls") -> "Calls":
        return Calls(**{name: count + getattr(other, name) for name, count in self})


class Figures(Schema):
    """How well confidence scores rank one model's answers.

    A name that ends in `original` measures the model's own confidence, one that ends in
    `calibrated` the calibrated probability, and a name without either the selected score.
    """

    questions: int = 0
    accuracy: float | None = None
    aurc_original: float | None = None
    aurc: float | None = None
    gain: float | None = None
    auroc_original: float | None = None
    auroc: float | None = None
    risk_at_half_original: float | None = None
    risk_at_half: float | None = None
    ece_original: float | None = None
    ece: float | None = None
    ece_calibrated: float | None = None
    brier_original: float | None = None
    brier: float | None = None
    brier_calibrated: float | None = None


class Accepted(Schema):
    """The answers that reach a threshold: their share, and their error rate."""

    coverage: float
    risk: float | None


class ModelResult(Figures, ModelDecision):
    """One model's decision, and its figures on the test split. `labelled...` covers both splits."""

    interval: tuple[float, float] | None
    accepted: Accepted | None
    labelled_questions: int
    labelled_accuracy: float | None
    tasks: dict[str, Figures]


class Criterion(Schema):
    """One condition that the final check requires."""

    name: str
    requirement: str
    met: bool


class Reliability(Schema):
    """The target check: may a learned score replace each model's own confidence?"""

    evaluated: bool
    passed: bool | None
    verdict: str
    gain: float | None
    interval: tuple[float, float] | None
    policy: str
    max_risk: float | None
    taken_from: str | None
    test_videos: int
    criteria: list[Criterion]
    development: list[DevelopmentUse]
    models: dict[str, ModelResult]
    calls_per_question: int | None = added_field(None)
    """The calls that a learned score needs for each question: one for each model and view."""
    constant_confidence: list[str] = added_field([])
    """The models that gave every answer the same confidence, as when only letters were saved."""
    panel_test: PanelTest | None = added_field(None)
    """Under `few-labels`, the pilot's one test of the whole panel."""

    @property
    def skipped(self) -> str | None:
        """If the labels allowed no score to be tried for any model, the sentence that says so."""
        models = list(self.models.values())
        if self.taken_from or not self.evaluated or any(model.candidates for model in models):
            return None
        return f"The target check was skipped. {models[0].reason}"

    @property
    def common_score(self) -> str | None:
        """The score that every model selected, if they all selected the same."""
        selected = {model.selected for model in self.models.values()}
        return selected.pop() if len(selected) == 1 else None

    def with_plain_verdict(self) -> Self:
        """Return a copy whose verdict does not call too little data a failure."""
        return self.model_copy(update={"verdict": self.skipped or self.verdict})


class QuestionCounts(Schema):
    """The number of questions in each split. With a target check, those that it had answers to."""

    pilot: int
    test: int
    unlabelled: int


class Failure(Schema):
    """The calls that one video lost, for one cause."""

    video: str
    cause: str
    calls: int
    question_ids: list[str]


class ModelProvenance(Schema):
    """Which checkpoint or server gave a panel model's answers, and at what cost."""

    model: str
    revision: str
    precision: str
    frame_size: int | None
    routes: list[str]
    devices: list[str]
    median_letter_mass: float | None
    """Null for a model that generates."""
    calls_with_absent_letters: int
    calls: int
    seconds: float
    """The time of those calls, added up, whichever attempt made them."""
    cost_usd: float | None = Field(alias="costUSD")
    cues: list[str] = added_field([])
    """The words with which its replies were started, whether they were set or found."""
    processor_options: dict[str, Any] = added_field({})
    template_options: dict[str, Any] = added_field({})
    scorer: str | None = added_field(None)
    """The name and version of another package's scorer, if one ran the model."""
    request_settings: dict[str, Any] = added_field({})
    """What a server was told beside the question, such as `thinking` or `extraBody`."""
    generation: dict[str, Any] = added_field({})
    """For a model that generates, the settings in force, such as `maxOutputTokens`."""


class RunMetadata(Schema):
    """The part of a `Report` that does not come from the target check."""

    reelcheck_version: str = Field(default_factory=lambda: version("reelcheck"))
    run: str | None = None
    seconds: float | None = None
    """The time from this attempt's start to its last step."""
    calls: Calls = Calls()
    reused_replies: dict[str, ReusedReplies] = Field(default_factory=dict)
    """The served models that this attempt did not ask for some or all of their calls."""
    charged_usd: float | None = Field(default=None, alias="chargedUSD")
    accuracy: dict[str, ModelAccuracy] | None = None
    """By model. Empty without labels, and null in a report of release 0.1."""
    generating: dict[str, ReplyOutcomes] = added_field({})
    """The panel's models that write their answers, which the target check leaves out."""
    views: dict[str, int] = Field(default_factory=dict)
    """The panel's views that have a fixed number of frames. `protocol` has every view."""
    panel: dict[str, ModelProvenance] = Field(default_factory=dict)
    failures: list[Failure] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    routing: RoutingReport | None = None
    escalation: EscalationReport | None = None
    regression: Comparison | None = None
    benchmark: Benchmark | None = None
    quirks: list[Quirk] = Field(default_factory=list)
    rows_left_out: int = added_field(0)
    dataset_commits: dict[str, str] = Field(default_factory=dict)
    dataset: RunDataset | None = added_field(None)
    protocol: Protocol | None = added_field(None)
    """Like `dataset`, it is unknown to `reelcheck check`, and absent from release 0.1."""
    imported: Imported | None = added_field(None)
    """Where the answers came from, in a result of `reelcheck import`."""

    @property
    def coverage_notes(self) -> list[str]:
        """The sentences that belong beside every accuracy: what of the dataset it leaves out."""
        notes = rows_left_out(self.rows_left_out)
        notes += self.imported.coverage_notes if self.imported else []
        if corrections := self.dataset and self.dataset.corrections:
            notes.append(corrections.note)
        if limit := self.dataset and self.dataset.limit:
            videos = "1 video" if limit == 1 else f"{limit:,} videos"
            notes.append(f"This run has a limit of {videos}, and its figures cover no others.")
        return notes

    @property
    def stages(self) -> dict[str, Stage]:
        """Routing's models, by stage: the primary and the resolver, or only the resolver."""
        if self.escalation:
            return {"resolver": self.escalation.resolver}
        return self.routing.stages if self.routing else {}

    @property
    def panel_costs(self) -> dict[str, float]:
        """What the replies cost, for each panel model that has a price."""
        return {name: m.cost_usd for name, m in self.panel.items() if m.cost_usd is not None}

    @property
    def reuse_notes(self) -> list[str]:
        return reuse_notes(self.reused_replies)

    def extended(self, warnings: Sequence[str], **fields: Any) -> Self:
        """Return a validated copy with these warnings added and these sections replaced."""
        return type(self)(**dict(self) | fields | {"warnings": [*self.warnings, *warnings]})


class Report(RunMetadata, Document):
    """The whole result of a run or a check. A section that does not apply is null or empty."""

    questions: QuestionCounts
    reliability: Reliability | None = None
    model_pairs: list[ModelPair] = Field(default_factory=list)
    studies: Studies = Studies()
    standings: Standings | None = added_field(None)
    """Who leads. It takes two models with labelled answers."""
    audit: Audit | None = added_field(None)
    """Whether the benchmark is sound. It takes labels, and an older result has none."""

    @property
    def left_out_note(self) -> str:
        return left_out_note(list(self.generating), has_check=bool(self.reliability))

    @property
    def verdict(self) -> str:
        """What the figures leave out, and the verdicts of all sections, as one paragraph."""
        parts = (self.reliability, self.routing, self.escalation, self.regression)
        verdicts = [part.verdict if part else "" for part in parts]
        sentences = [*self.coverage_notes, verdicts[0], self.left_out_note, *verdicts[1:]]
        return " ".join(filter(None, sentences))
