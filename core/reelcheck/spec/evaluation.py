"""The Evaluation's fields and rules. Validation, the CRD and the field reference all come from
here.

A field's docstring is what `kubectl explain` shows. Declare a new field with `added_field`.
"""

import re
from typing import Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from reelcheck.base import SpecSchema, added_field, require_distinct
from reelcheck.spec.analysis import Regression, ReportSettings
from reelcheck.spec.cluster import LABEL, NAME, Cluster
from reelcheck.spec.dataset import Dataset
from reelcheck.spec.models import (
    ModelSource,
    PanelModel,
    Primary,
    RoutedModel,
)
from reelcheck.spec.probes import PROBES, Probe
from reelcheck.spec.protocol import Views
from reelcheck.spec.target_check import TargetCheck
from reelcheck.spec.trackers import Trackers

GROUP = "reelcheck.dev"
VERSION = "v1alpha1"
# The routing models' names in progress, metrics and manifests. No panel model's name has a slash.
PRIMARY = "routing/primary"
RESOLVER = "routing/resolver"
ESCALATION = "routing/escalation"  # the resolver, under a trigger
NEWEST_PARSER = 2
# The names of routing's answers, where results list them beside the panel's models.
SAMPLE1 = "routing/sample1"
ROUTED = "routing/routed"
SCHEDULE_LABEL = f"{GROUP}/schedule"
SCORING_PANEL = "a panel with a model that gives probabilities"

MAX_DATASETS = 32
MAX_GPUS = 16
_MAX_SECONDS = 2**31 - 1


class Panel(SpecSchema):
    """The models under evaluation."""

    models: list[PanelModel] = Field(min_length=1, max_length=32)
    """The models to evaluate. Each answers every question in every view, or in the base view if it
    generates."""
    views: Views = Views(base=16, shifted=8, dense=24, reversed=8)
    """The ways to sample frames from each clip, with the number of frames for each. If you set
    this, only `base` and the views that you list are run."""
    max_failed_fraction: float = Field(default=0.05, ge=0, lt=1)
    """The largest share of a model's calls that may fail. Above it, the run fails and gives no
    verdict."""
    min_letter_mass: float = Field(default=0.05, ge=0, le=1)
    """The lowest median probability that a model may put on the option letters. Below it, the model
    is not really choosing an option, and the run fails."""
    probes: list[Probe] = added_field([], max_length=len(PROBES))
    """Further calls that audit the benchmark: `blind` (no video), `singleFrame`, `shuffled`
    (frames) and `rotations` (of the options). They enter no other figure, and no verdict."""

    @property
    def scoring(self) -> list[str]:
        """The names of the models that give probabilities, which the target check takes."""
        return [model.name for model in self.models if not model.generates]

    @property
    def generating(self) -> list[str]:
        """The names of the models that write their answers."""
        return [model.name for model in self.models if model.generates]

    @field_validator("probes")
    @classmethod
    def _probes_are_in_one_order(cls, probes: list[Probe]) -> list[Probe]:
        """The order in which they are listed must not make another run."""
        return [probe for probe in PROBES if probe in probes]

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        require_distinct([model.name for model in self.models], "models")
        return self


class Trigger(SpecSchema):
    """Routing by confidence: a panel model's least reliable answers go to the resolver."""

    model: str = Field(max_length=63)
    """The name of the panel model whose least reliable answers go to the resolver."""
    share: float | None = Field(default=None, gt=0, le=1)
    """The share of that model's answers to send. Default: those whose score is below the threshold
    of `targetCheck.maxRisk`."""
    baselines: bool = False
    """For comparison, also send as many answers chosen by the model's own confidence, and as many
    chosen at random. These calls are paid for too."""


DEFAULT_PRIMARY = Primary(provider="gemini", model="gemini-3.1-pro-preview")


class Routing(SpecSchema):
    """Sending the questions that a first model is unsure of to a second model."""

    trigger: Trigger | None = None
    """Send a panel model's least reliable answers to the resolver. It takes the place of
    `primary`."""
    primary: Primary = DEFAULT_PRIMARY
    """The first model, which answers every question several times. Default: Gemini 3.1 Pro."""
    resolver: RoutedModel = RoutedModel(provider="anthropic", model="claude-opus-4-8")
    """The second model, which is asked when the first model's answers disagree, or when `trigger`
    picks a question. Default: Claude Opus 4.8."""
    budget_usd: float | None = Field(default=None, ge=0, alias="budgetUSD")
    """The same as the spec's own `budgetUSD`. If both are set, the lower one holds."""
    max_failed_fraction: float = Field(default=0.05, ge=0, lt=1)
    """The largest share of the primary's or the resolver's calls that may get no reply. Above it,
    the run fails and gives no results."""
    parser_version: int | None = added_field(None, ge=1, le=NEWEST_PARSER)
    """The version of the rules that find the letter in a reply. Changing it reads the stored
    replies again. Default: the newest, unless a stored run would then need new calls."""

    @model_validator(mode="after")
    def _has_one_trigger(self) -> Self:
        if self.trigger and self.primary != DEFAULT_PRIMARY:
            raise ValueError("a trigger takes the place of the primary; give one of them")
        return self


def named_models(panel: Panel | None, routing: Routing | None) -> dict[str, ModelSource]:
    """Return every model that a run calls, by the name that it has in progress and manifests."""
    models: dict[str, ModelSource] = {model.name: model for model in panel.models} if panel else {}
    if routing and routing.trigger:
        return models | {ESCALATION: routing.resolver}
    return models | ({PRIMARY: routing.primary, RESOLVER: routing.resolver} if routing else {})


class Workers(SpecSchema):
    max: int | None = Field(default=None, ge=1, le=10_000)
    """The maximum number of model replicas, and separately of API workers. Default: as many as fit,
    or 1 when the operator creates the Ray cluster."""
    gpus: float | None = Field(default=None, ge=0, le=MAX_GPUS)
    """The GPUs for each model replica. A fraction shares a card, and a whole number above 1 spreads
    each model over that many cards of one node. Default: 1, or 0 on a machine or existing cluster
    that has none."""
    cpus: int | None = Field(default=None, ge=1, le=1024)
    """The CPU threads for each model replica. Default: its share of the smallest node, up to 8."""
    decode_deadline_seconds: float = Field(default=600, gt=0, le=86_400)
    """The time limit for decoding one clip. After it, the decoder is killed and the clip's
    questions fail."""

    @model_validator(mode="after")
    def _gpus_are_whole(self) -> Self:
        if self.gpus and self.gpus > 1 and self.gpus % 1:
            raise ValueError("gpus above 1 must be a whole number")
        return self


class SpendingCap(NamedTuple):
    """A budget, and the field of the spec that sets it."""

    usd: float
    field: str


class EvaluationSpec(SpecSchema):
    dataset: Dataset | None = None
    """The questions and their videos. Give `dataset` or `datasets`."""
    datasets: list[Dataset] = added_field([], max_length=MAX_DATASETS)
    """A suite: several datasets, or one under several protocols, each with a `name`. They share the
    models and the budget, and each gets its own results, target check and baseline."""
    panel: Panel | None = None
    """The models to evaluate, and the frames that they see. Give `panel`, `routing` or both."""
    routing: Routing | None = None
    """Send the questions that a first model is unsure of to a second model, and measure what that
    gains."""
    budget_usd: float | None = added_field(None, ge=0, alias="budgetUSD")
    """The most that all runs with this name may spend on API calls together, in dollars, for the
    panel and for routing. The run pauses before it would spend more. Default: no limit."""
    target_check: TargetCheck = TargetCheck()
    """Settings of the target check, which tests on your data whether a learned score ranks answers
    better than each model's own confidence."""
    report: ReportSettings = ReportSettings()
    """Optional parts of the report."""
    regression: Regression | None = None
    """Compare this run with an earlier one, and flag a drop as a regression."""
    trackers: Trackers | None = added_field(None)
    """Send the metrics, the settings and the report to MLflow or W&B. This decides no result."""
    workers: Workers = Workers()
    """How many workers run, and the resources of each."""
    cluster: Cluster | None = None
    """Operator only: the pods, volumes and API keys of the Ray cluster that is created for this
    Evaluation."""
    suspend: bool = False
    """Operator only: stop the job, or do not start it. Set it back to false to resume from the
    stored records."""
    backoff_limit: int = Field(default=3, ge=0, le=100)
    """Operator only: how many times in a row a job is retried after it is lost, crashes or stalls.
    A job that stores new answers starts the count again."""
    start_deadline_seconds: int = Field(default=3600, ge=1, le=_MAX_SECONDS)
    """Operator only: how long to wait for the job to start, or for resources for a model replica.
    Waiting for a queue's quota does not count. A run that has stored answers is then retried."""
    progress_deadline_seconds: int = Field(default=7200, ge=1, le=_MAX_SECONDS)
    """Operator only: a running job that finishes no call for this long is stopped and retried."""
    active_deadline_seconds: int | None = Field(default=None, ge=1, le=_MAX_SECONDS)
    """Operator only: the time limit of the whole run, retries included. Suspending, pausing,
    queueing or waiting for a batch restarts the clock."""
    ttl_seconds_after_finished: int | None = Field(default=None, ge=0, le=_MAX_SECONDS)
    """Operator only: delete the Evaluation this long after it finishes. Its data stays in the
    store. A schedule's run that has failed and left a batch stays for at least 29 days."""

    @property
    def sources(self) -> dict[str, ModelSource]:
        return named_models(self.panel, self.routing)

    @property
    def sends_batches(self) -> bool:
        return any(model.tier == "batch" for model in self.sources.values())

    @property
    def all_datasets(self) -> list[Dataset]:
        return [self.dataset] if self.dataset else self.datasets

    @property
    def only_dataset(self) -> Dataset:
        """The dataset of a spec that is not a suite."""
        assert self.dataset
        return self.dataset

    @property
    def panel_as_run(self) -> Panel | None:
        """The panel, with the dataset's views if it has its own."""
        views = self.only_dataset.views
        return (
            self.panel.model_copy(update={"views": views}) if self.panel and views else self.panel
        )

    @property
    def spending_cap(self) -> SpendingCap | None:
        """The lower of the two budgets, if either is set."""
        given = {"budgetUSD": self.budget_usd}
        given["routing.budgetUSD"] = self.routing.budget_usd if self.routing else None
        caps = [SpendingCap(usd, field) for field, usd in given.items() if usd is not None]
        return min(caps, default=None)

    @model_validator(mode="after")
    def _has_datasets(self) -> Self:
        if bool(self.dataset) == bool(self.datasets):
            raise ValueError("needs either a dataset or a list of datasets")
        names = [dataset.name for dataset in self.datasets]
        if None in names:
            raise ValueError(f"datasets[{names.index(None)}] needs a name")
        require_distinct(list(map(str, names)), "datasets")
        if not self.panel and any(dataset.views for dataset in self.all_datasets):
            raise ValueError("a dataset's views need a panel; routing's models have `frames`")
        return self

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.sources:
            raise ValueError("needs a panel, a routing or both")
        check, is_checked = self.target_check, self.panel and self.panel.scoring
        if check.development and not is_checked:
            raise ValueError(f"targetCheck.development needs {SCORING_PANEL}")
        if (check.from_run or check.max_risk or self.report.studies) and not is_checked:
            raise ValueError(f"targetCheck.from, maxRisk and report.studies need {SCORING_PANEL}")
        return self

    @model_validator(mode="after")
    def _names_are_of_its_models(self) -> Self:
        names, check = list(named_models(self.panel, None)), self.target_check
        generating = self.panel.generating if self.panel else []
        if trigger := self.routing and self.routing.trigger:
            if trigger.model in generating:
                raise ValueError(
                    f"routing.trigger.model: {trigger.model} generates, and so gives no "
                    "probabilities by which to choose its least reliable answers"
                )
            if trigger.model not in names:
                raise ValueError(f"routing.trigger.model: the panel has no model {trigger.model}")
            if not (trigger.share or check.max_risk or check.from_run):
                raise ValueError("routing.trigger needs a share, or targetCheck.maxRisk")
        if self.regression:
            if self.routing and self.regression.metric == "accuracy":
                names += [ROUTED] if self.routing.trigger else [SAMPLE1, ROUTED]
            if (metric := self.regression.metric) != "accuracy":
                names = [name for name in names if name not in generating]
            if not names:
                raise ValueError(f"regression.metric: {metric} needs {SCORING_PANEL}")
            if unknown := sorted(set(self.regression.models) - set(names)):
                raise ValueError(f"regression.models: {unknown[0]} is none of {', '.join(names)}")
        return self


class Metadata(SpecSchema):
    name: str = Field(pattern=f"^{NAME}$", max_length=253)
    namespace: str = Field(default="default", pattern=f"^{LABEL}$", max_length=63)
    labels: dict[str, str] = Field(default={})
    annotations: dict[str, str] = Field(default={})

    @property
    def series(self) -> str:
        """The schedule's name, or else the Evaluation's. Runs of one series share their split and
        baselines."""
        return self.labels.get(SCHEDULE_LABEL, self.name)

    @model_validator(mode="after")
    def _series_is_a_name(self) -> Self:
        if not re.fullmatch(NAME, self.series):
            raise ValueError(f"the label {SCHEDULE_LABEL} must be a schedule's name")
        return self


class Evaluation(SpecSchema):
    api_version: Literal["reelcheck.dev/v1alpha1"]
    kind: Literal["Evaluation"]
    metadata: Metadata
    spec: EvaluationSpec

    def members(self) -> list["Evaluation"]:
        """One Evaluation for each dataset of a suite, named SUITE:DATASET, or else this one."""

        def member(dataset: Dataset) -> Evaluation:
            names = {
                "name": f"{self.metadata.name}:{dataset.name}",
                "labels": {SCHEDULE_LABEL: f"{self.metadata.series}:{dataset.name}"},
            }
            spec = self.spec.model_copy(update={"dataset": dataset, "datasets": []})
            metadata = self.metadata.model_copy(update=names)
            return self.model_copy(update={"metadata": metadata, "spec": spec})

        return list(map(member, self.spec.datasets)) or [self]
