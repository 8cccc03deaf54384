"""The Evaluation. This one model yields the validation, the CRD and the field reference."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from reelcheck.base import SpecSchema
from reelcheck.spec.analysis import Regression, ReportSettings, RunReference
from reelcheck.spec.cluster import LABEL, NAME, Cluster
from reelcheck.spec.models import (
    MAX_FRAMES,
    Location,
    ModelSource,
    PanelModel,
    Primary,
    RoutedModel,
)
from reelcheck.video.types import Sampling, Spacing

GROUP = "reelcheck.dev"
VERSION = "v1alpha1"
# Their names in progress, metrics and the manifest. No panel model's name has a slash.
PRIMARY = "routing/primary"
RESOLVER = "routing/resolver"
ESCALATION = "routing/escalation"  # the resolver, under a trigger
# Routing's answers, where results list them beside the models'.
SAMPLE1 = "routing/sample1"
ROUTED = "routing/routed"
SCHEDULE_LABEL = f"{GROUP}/schedule"

FORMATS = (
    *("table", "implicitqa", "herbench", "perception-test", "nextgqa", "nextqa", "star"),
    *("mvbench", "tempcompass", "video-mme", "video-mme-v2", "egoschema", "vhd"),
)
# With a dot, another package's format can be told from a typing error, and never meets one of ours.
_FORMAT = rf"^({'|'.join(FORMATS)}|[a-z0-9_-]+(\.[a-z0-9_-]+)+)$"
TABLE_COLUMNS = (
    *("question_id", "video", "question", "options", "answer", "category", "collection"),
    *("group_id", "start", "end", "end_frame", "fps", "split"),
)

_MAX_SECONDS = 2**31 - 1

Policy = Literal["paper", "extended"]
AnswerFormat = Literal["auto", "letter", "text", "index0", "index1"]


def _require_distinct(names: list[str], field: str) -> None:
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"{field} has the name {', '.join(repeated)} more than once")


class Dataset(SpecSchema):
    format: str = Field(default="table", pattern=_FORMAT, max_length=63)
    """`table`, a benchmark such as `herbench` or `mvbench`, or another package's format."""
    questions: Location
    """The questions: an s3:// or hf:// URI, or a path relative to the Evaluation's file."""
    videos: Location | None = None
    """The folder or prefix that video names are relative to. By default, the questions'."""
    companions: Location | None = None
    """The folder with a benchmark's other files, such as cut-offs. By default, the questions'."""
    columns: dict[str, Annotated[str, Field(min_length=1, max_length=255)]] = Field(
        default={}, max_length=64
    )
    """For a table: what the file calls each column, as in `{question_id: qid, A: option_1}`."""
    answer_format: AnswerFormat = "auto"
    """How gold answers are written. `auto` refuses a column that can be read in two ways."""
    split_file: Location | None = None
    """A table of `video_id` and `split` or `role`. Only its videos are run, on its sides."""
    limit: int | None = Field(default=None, ge=1)
    """Run only so many source videos, with all their questions."""
    seed: int = Field(default=0, ge=0, le=2**31 - 1)
    """Picks the videos for `limit`."""

    @property
    def locations(self) -> dict[str, str]:
        """By the field's name in a spec."""
        fields = self.model_dump(include={"questions", "videos", "companions", "split_file"})
        return {name: location for name, location in fields.items() if location}

    @model_validator(mode="after")
    def _fields_fit_the_format(self) -> Self:
        if self.format in FORMATS[1:] and (self.columns or self.answer_format != "auto"):
            raise ValueError(f"columns and answerFormat do not apply to the format {self.format}")
        for name in self.columns:
            if name not in TABLE_COLUMNS and not (len(name) == 1 and "A" <= name <= "Z"):
                raise ValueError(
                    f"columns has {name!r}; the name on the left must be one of "
                    f"{', '.join(TABLE_COLUMNS)}, or A to Z"
                )
        _require_distinct([name.strip().lower() for name in self.columns.values()], "columns")
        return self


class Views(SpecSchema):
    base: int = Field(default=16, ge=1, le=MAX_FRAMES)
    """Frames spread evenly from first to last. A model's answer comes from this view."""
    shifted: int = Field(default=0, ge=0, le=MAX_FRAMES)
    """Frames at the centres of equal segments."""
    dense: int = Field(default=0, ge=0, le=MAX_FRAMES)
    """Frames spread as in the base view, usually more of them."""
    reversed: int = Field(default=0, ge=0, le=MAX_FRAMES)
    """Frames spread as in the base view, fed last to first."""

    def samplings(self) -> dict[str, Sampling]:
        spacings: dict[str, Spacing] = {
            "base": "even",
            "shifted": "centred",
            "dense": "even",
            "reversed": "reversed",
        }
        return {view: Sampling(spacings[view], frames) for view, frames in self if frames}


class Panel(SpecSchema):
    models: list[PanelModel] = Field(min_length=1, max_length=32)
    """The models. Each scores every question under every view."""
    views: Views = Views(base=16, shifted=8, dense=24, reversed=8)
    """Frames for each view. When this is given, only `base` and the views it lists are run."""
    max_failed_fraction: float = Field(default=0.05, ge=0, lt=1)
    """When a larger share of a model's calls fails, the run fails and gives no verdict."""
    min_letter_mass: float = Field(default=0.05, ge=0, le=1)
    """The run fails when a model's median probability on the option letters is below this."""

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        _require_distinct([model.name for model in self.models], "models")
        return self


class PilotLogistic(SpecSchema):
    c: float = Field(default=0.1, gt=0)
    """The inverse of the regularisation strength."""
    folds: int = Field(default=5, ge=2, le=100)
    """Cross-fitting folds over the pilot's videos."""
    min_lower_bound: float = 0.0
    """The lower bound of the pilot gain, in percent, must be above this."""


class PilotPool(SpecSchema):
    penalty: float = Field(default=10, ge=0)
    """How strongly the weights are pulled towards their mean."""
    floor: float = Field(default=1e-4, gt=0, lt=1)
    """The least probability that enters a logarithm."""
    min_lower_bound: float = 0.0
    """The lower bound of the pilot gain, in percent, must be above this."""


class DevelopmentHgb(SpecSchema):
    learning_rate: float = Field(default=0.05, gt=0, le=1)
    """The weight of each tree."""
    iterations: int = Field(default=200, ge=1, le=10_000)
    """The number of trees."""
    max_leaves: int = Field(default=15, ge=2, le=1024)
    """The most leaves in a tree."""
    min_leaf_rows: int = Field(default=30, ge=1)
    """The fewest rows in a leaf."""
    l2: float = Field(default=2.0, ge=0)
    """The penalty on leaf values."""
    min_lower_bound: float = 0.5
    """The lower bound of the pilot gain, in percent, must be above this."""


class FinalCheck(SpecSchema):
    resamples: int = Field(default=10_000, ge=100, le=1_000_000)
    """Paired resamples of the test videos."""
    min_mean_gain: float = 1.0
    """The least gain, in percent, averaged over the models."""
    min_model_gain: float = -1.0
    """The least gain, in percent, of any one model."""


class TargetCheck(SpecSchema):
    policy: Policy = "paper"
    """Which candidate scores are tried. `extended` adds `pilot-pool`."""
    max_risk: float | None = Field(default=None, gt=0, lt=1)
    """Choose a threshold above which at most this share of the answers is wrong."""
    from_run: RunReference | None = Field(default=None, alias="from")
    """Decide nothing, and score with the decision of this earlier run, as NAME or NAME@DIGEST."""
    allow_failed: bool = False
    """With `from`: take a decision that did not pass its final check."""
    pilot_fraction: float = Field(default=0.5, gt=0, lt=1)
    """The share of labelled videos in the pilot, unless the table has a `split` column."""
    development: list[RunReference] = Field(default=[], max_length=32)
    """Earlier labelled runs of the same models, as NAME or NAME@DIGEST, for `development-hgb`."""
    salt: str = Field(default="reelcheck", max_length=255)
    """Hashed with each video's id to order the split."""
    seed: int = Field(default=0, ge=0, le=2**31 - 1)
    """Seeds the resamples."""
    alpha: float = Field(default=0.05, gt=0, lt=1)
    """The error rate of the pilot's lower bounds, shared among the candidates."""
    resamples: int = Field(default=2000, ge=100, le=1_000_000)
    """Resamples of the pilot's videos."""
    min_pilot_videos: int = Field(default=10, ge=2)
    """A smaller pilot keeps the original score."""
    pilot_logistic: PilotLogistic = PilotLogistic()
    """The candidate that is fitted on the pilot."""
    pilot_pool: PilotPool = PilotPool()
    """The opinion pool over all models and views, in the same folds."""
    development_hgb: DevelopmentHgb = DevelopmentHgb()
    """The candidate that is fitted on the development runs."""
    final_check: FinalCheck = FinalCheck()
    """What the sealed scores must show on the test half."""

    @model_validator(mode="after")
    def _runs_differ(self) -> Self:
        _require_distinct(self.development, "development")
        if self.from_run and (self.development or self.max_risk or self.policy != "paper"):
            raise ValueError("policy, development and maxRisk belong to the run that `from` names")
        return self


class Trigger(SpecSchema):
    model: str = Field(max_length=63)
    """The panel model, by name, whose least reliable answers go to the resolver."""
    share: float | None = Field(default=None, gt=0, le=1)
    """The share of its answers to send. By default, those below the `maxRisk` threshold."""
    baselines: bool = False
    """Also pay for as many chosen by raw confidence and at random, to compare with."""


DEFAULT_PRIMARY = Primary(provider="gemini", model="gemini-3.1-pro-preview")


class Routing(SpecSchema):
    trigger: Trigger | None = None
    """Route a panel model's answers by their checked score. There is then no primary."""
    primary: Primary = DEFAULT_PRIMARY
    """The model that answers every question several times. By default, Gemini 3.1 Pro."""
    resolver: RoutedModel = RoutedModel(provider="anthropic", model="claude-opus-4-8")
    """The model that is asked where those answers differ. By default, Claude Opus 4.8."""
    budget_usd: float | None = Field(default=None, ge=0, alias="budgetUSD")
    """The most that all runs of this name may spend on APIs. The run pauses there."""
    max_failed_fraction: float = Field(default=0.05, ge=0, lt=1)
    """When a larger share of a role's calls gets no reply, the run fails and gives no figures."""

    @model_validator(mode="after")
    def _has_one_trigger(self) -> Self:
        if self.trigger and self.primary != DEFAULT_PRIMARY:
            raise ValueError("a trigger takes the place of the primary; give one of them")
        return self


def named_models(panel: Panel | None, routing: Routing | None) -> dict[str, ModelSource]:
    models: dict[str, ModelSource] = {model.name: model for model in panel.models} if panel else {}
    if routing and routing.trigger:
        return models | {ESCALATION: routing.resolver}
    return models | ({PRIMARY: routing.primary, RESOLVER: routing.resolver} if routing else {})


class Workers(SpecSchema):
    max: int | None = Field(default=None, ge=1, le=10_000)
    """The most scorers, and API workers. By default all that fit; 1 in a cluster of its own."""
    gpus: float | None = Field(default=None, ge=0, le=1)
    """GPUs for each scorer. By default 1, but 0 on a laptop or existing cluster with none."""
    cpus: int | None = Field(default=None, ge=1, le=1024)
    """Threads for each scorer. By default its share of the smallest node, up to 8."""
    decode_deadline_seconds: float = Field(default=600, gt=0, le=86_400)
    """A clip that takes longer to decode is killed, and its questions fail."""


class EvaluationSpec(SpecSchema):
    dataset: Dataset
    """The questions and their videos."""
    panel: Panel | None = None
    """The models of the target check, and their frames. Give this, `routing` or both."""
    routing: Routing | None = None
    """A primary model, and a resolver for the questions on which it disagrees with itself."""
    target_check: TargetCheck = TargetCheck()
    """How it is decided whether a learned score may replace each model's confidence."""
    report: ReportSettings = ReportSettings()
    """What the report holds beyond its standard parts."""
    regression: Regression | None = None
    """An earlier run to compare with, and the drop that counts as a regression."""
    workers: Workers = Workers()
    """How the work is spread over the Ray cluster."""
    cluster: Cluster | None = None
    """Operator: the pods, volumes and keys of this Evaluation's own Ray cluster."""
    suspend: bool = False
    """Operator: stop the job, or start none. Unset it to resume from the stored records."""
    backoff_limit: int = Field(default=3, ge=0, le=100)
    """Operator: how often a job that was lost, crashed or stalled is retried."""
    start_deadline_seconds: int = Field(default=3600, ge=1, le=_MAX_SECONDS)
    """Operator: the longest wait for a job to start or for a scorer. Time in a queue is free."""
    progress_deadline_seconds: int = Field(default=7200, ge=1, le=_MAX_SECONDS)
    """Operator: a started job that finishes no call for so long is ended, and retried."""
    active_deadline_seconds: int | None = Field(default=None, ge=1, le=_MAX_SECONDS)
    """Operator: the longest run, retries included. Suspending, pausing or queueing resets it."""
    ttl_seconds_after_finished: int | None = Field(default=None, ge=0, le=_MAX_SECONDS)
    """Operator: delete the Evaluation so long after it has finished. Its data is kept."""

    @property
    def sources(self) -> dict[str, ModelSource]:
        return named_models(self.panel, self.routing)

    @property
    def budget_usd(self) -> float | None:
        return self.routing.budget_usd if self.routing else None

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not self.sources:
            raise ValueError("needs a panel, a routing or both")
        if self.target_check.development and not self.panel:
            raise ValueError("targetCheck.development needs a panel")
        check = self.target_check
        if (check.from_run or check.max_risk or self.report.studies) and not self.panel:
            raise ValueError("targetCheck.from, maxRisk and report.studies need a panel")
        return self

    @model_validator(mode="after")
    def _names_are_of_its_models(self) -> Self:
        names, check = list(named_models(self.panel, None)), self.target_check
        if trigger := self.routing and self.routing.trigger:
            if trigger.model not in names:
                raise ValueError(f"routing.trigger.model: the panel has no model {trigger.model}")
            if not (trigger.share or check.max_risk or check.from_run):
                raise ValueError("routing.trigger needs a share, or targetCheck.maxRisk")
        if self.regression:
            if self.routing and self.regression.metric == "accuracy":
                names += [ROUTED] if self.routing.trigger else [SAMPLE1, ROUTED]
            if not names:
                raise ValueError(f"regression.metric: {self.regression.metric} needs a panel")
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
        """The runs of one schedule, or else of one name, share their sides and baselines."""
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
