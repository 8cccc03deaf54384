"""The Evaluation's fields and rules. Validation, the CRD and the field reference all come from
here.

A field's docstring is what `kubectl explain` shows. Declare a new field with `added_field`.
"""

import re
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from reelcheck.base import SpecSchema, added_field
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

FORMATS = (
    *("table", "implicitqa", "herbench", "perception-test", "nextgqa", "nextqa", "star"),
    *("mvbench", "tempcompass", "video-mme", "video-mme-v2", "egoschema", "vhd"),
)
# Another package's format needs a dot, so that it neither hides a typo nor clashes with ours.
_FORMAT = rf"^({'|'.join(FORMATS)}|[a-z0-9_-]+(\.[a-z0-9_-]+)+)$"
TABLE_COLUMNS = (
    *("question_id", "video", "question", "options", "answer", "category", "collection"),
    *("group_id", "start", "end", "end_frame", "fps", "split"),
)

MAX_GPUS = 16
_MAX_SECONDS = 2**31 - 1

Policy = Literal["paper", "extended"]
AnswerFormat = Literal["auto", "letter", "text", "index0", "index1"]
_Cell = Annotated[str, Field(max_length=255)]


def _require_distinct(names: list[str], field: str) -> None:
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"{field} has the name {', '.join(repeated)} more than once")


class Dataset(SpecSchema):
    """Where the questions and videos are, and how to read them."""

    format: str = Field(default="table", pattern=_FORMAT, max_length=63)
    """How the questions are laid out: `table` for your own file, a benchmark's name such as
    `herbench` or `mvbench`, or a format that another package provides."""
    questions: Location
    """The file or folder of questions: an s3:// or hf:// URI, or a path relative to this spec."""
    videos: Location | None = None
    """The folder or prefix that holds the videos. Default: the folder of the questions."""
    companions: Location | None = None
    """The folder with a benchmark's auxiliary files, such as its cut-off frames. Default: the
    folder of the questions."""
    columns: dict[str, _Cell] = Field(default={}, max_length=64)
    """For the `table` format: your file's name for each column, as in `{question_id: qid, A:
    option_1}`. An empty name, as in `{split: ""}`, ignores the file's column."""
    answer_format: AnswerFormat = "auto"
    """How the correct answers are written: as a letter, as the option's text, or as an index from 0
    or 1. `auto` detects this, and refuses a column that can be read in two ways."""
    split_file: Location | None = None
    """A table that assigns each `video_id` to the pilot or test split, in a column `split` or
    `role`. Videos that it does not list are left out."""
    limit: int | None = Field(default=None, ge=1)
    """Run only this many source videos, with all their questions. Default: all videos."""
    seed: int = Field(default=0, ge=0, le=2**31 - 1)
    """The random seed that picks the videos for `limit`."""
    unlabelled: list[_Cell] = added_field([], max_length=16)
    """For the `table` format: the texts that stand for a hidden answer, such as `NA` or `"-1"`.
    Such a question is asked, but enters no metric."""
    filler: list[_Cell] = added_field([], max_length=16)
    """For the `table` format: the texts that stand for an empty cell, such as `nan`. They are
    dropped from the end of a question's options, and from its optional columns but `answer`."""
    skip_bad_rows: bool = added_field(False)
    """Leave out the rows that cannot be used, and count them beside the accuracy. By default, one
    bad row stops the run."""

    @property
    def locations(self) -> dict[str, str]:
        """The paths and URIs that are set, by the name of their field in a spec."""
        fields = self.model_dump(include={"questions", "videos", "companions", "split_file"})
        return {name: location for name, location in fields.items() if location}

    @model_validator(mode="after")
    def _fields_fit_the_format(self) -> Self:
        if self.format in FORMATS[1:] and (self.columns or self.answer_format != "auto"):
            raise ValueError(f"columns and answerFormat do not apply to the format {self.format}")
        if self.format in FORMATS[1:] and (self.unlabelled or self.filler):
            raise ValueError(f"unlabelled and filler do not apply to the format {self.format}")
        for name in self.columns:
            if name not in TABLE_COLUMNS and not (len(name) == 1 and "A" <= name <= "Z"):
                raise ValueError(
                    f"columns has {name!r}; the name on the left must be one of "
                    f"{', '.join(TABLE_COLUMNS)}, or A to Z"
                )
        theirs = [name.strip().lower() for name in self.columns.values() if name]
        _require_distinct(theirs, "columns")
        return self


class Views(SpecSchema):
    """The number of frames in each view. A view is one way to sample frames from a clip."""

    base: int = Field(default=16, ge=1, le=MAX_FRAMES)
    """The number of frames in the main view, spread evenly from the first frame to the last. A
    model's answer comes from this view."""
    shifted: int = Field(default=0, ge=0, le=MAX_FRAMES)
    """The number of frames taken at the centres of equal segments. 0 turns this view off."""
    dense: int = Field(default=0, ge=0, le=MAX_FRAMES)
    """The number of frames in a second evenly spread view, usually more than in `base`. 0 turns
    this view off."""
    reversed: int = Field(default=0, ge=0, le=MAX_FRAMES)
    """The number of evenly spread frames that are shown in reverse order. 0 turns this view off."""

    def samplings(self) -> dict[str, Sampling]:
        """Return how each view that is turned on samples its frames."""
        spacings: dict[str, Spacing] = {
            "base": "even",
            "shifted": "centred",
            "dense": "even",
            "reversed": "reversed",
        }
        return {view: Sampling(spacings[view], frames) for view, frames in self if frames}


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

    @property
    def scoring(self) -> list[str]:
        """The names of the models that give probabilities, which the target check takes."""
        return [model.name for model in self.models if not model.generates]

    @property
    def generating(self) -> list[str]:
        """The names of the models that write their answers."""
        return [model.name for model in self.models if model.generates]

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        _require_distinct([model.name for model in self.models], "models")
        return self


class PilotLogistic(SpecSchema):
    c: float = Field(default=0.1, gt=0)
    """The inverse of the regularisation strength, like scikit-learn's `C`."""
    folds: int = Field(default=5, ge=2, le=100)
    """The number of cross-validation folds over the pilot's videos."""
    min_lower_bound: float = 0.0
    """This score can be chosen only if the lower confidence bound of its gain on the pilot, in
    percent, is above this value."""


class PilotPool(SpecSchema):
    penalty: float = Field(default=10, ge=0)
    """How strongly the pool's weights are pulled towards their mean."""
    floor: float = Field(default=1e-4, gt=0, lt=1)
    """Smaller probabilities are raised to this value before their logarithm is taken."""
    min_lower_bound: float = 0.0
    """This score can be chosen only if the lower confidence bound of its gain on the pilot, in
    percent, is above this value."""


class DevelopmentHgb(SpecSchema):
    learning_rate: float = Field(default=0.05, gt=0, le=1)
    """The learning rate, which scales each tree's contribution."""
    iterations: int = Field(default=200, ge=1, le=10_000)
    """The number of trees."""
    max_leaves: int = Field(default=15, ge=2, le=1024)
    """The maximum number of leaves in a tree."""
    min_leaf_rows: int = Field(default=30, ge=1)
    """The minimum number of training rows in a leaf."""
    l2: float = Field(default=2.0, ge=0)
    """The L2 penalty on leaf values."""
    min_lower_bound: float = 0.5
    """This score can be chosen only if the lower confidence bound of its gain on the pilot, in
    percent, is above this value."""


class FinalCheck(SpecSchema):
    resamples: int = Field(default=10_000, ge=100, le=1_000_000)
    """The number of paired bootstrap resamples of the test videos."""
    min_mean_gain: float = 1.0
    """The minimum gain (reduction in AURC, in percent) on average over the models."""
    min_model_gain: float = -1.0
    """The minimum gain of each model, in percent. A negative value allows a small loss."""


class TargetCheck(SpecSchema):
    """Settings for choosing a confidence score on the pilot split and validating it on the test
    split."""

    policy: Policy = "paper"
    """Which learned scores are tried. `paper` tries `pilot-logistic` and, with development runs,
    `development-hgb`. `extended` also tries `pilot-pool`."""
    max_risk: float | None = Field(default=None, gt=0, lt=1)
    """Also choose a score threshold, so that at most this share of the answers above it is
    wrong."""
    from_run: RunReference | None = Field(default=None, alias="from")
    """Reuse the scores that this earlier run chose, instead of fitting new ones. Give it as NAME or
    NAME@DIGEST."""
    allow_failed: bool = False
    """With `from`: reuse that run's scores even if they did not pass its final check."""
    pilot_fraction: float = Field(default=0.5, gt=0, lt=1)
    """The share of the labelled videos that goes to the pilot (calibration) split. The rest is the
    test split. It is ignored if the dataset assigns the splits itself."""
    development: list[RunReference] = Field(default=[], max_length=32)
    """Earlier labelled runs of the same models, as NAME or NAME@DIGEST. They are the training data
    of `development-hgb`."""
    salt: str = Field(default="reelcheck", max_length=255)
    """Text that is hashed with each video's id to split the videos. Change it to get another
    split."""
    seed: int = Field(default=0, ge=0, le=2**31 - 1)
    """The random seed of the bootstrap resamples."""
    alpha: float = Field(default=0.05, gt=0, lt=1)
    """The significance level of the pilot's lower bounds. It is divided among the scores that are
    tried."""
    resamples: int = Field(default=2000, ge=100, le=1_000_000)
    """The number of bootstrap resamples of the pilot's videos."""
    min_pilot_videos: int = Field(default=10, ge=2)
    """With fewer pilot videos than this, each model keeps its own confidence as its score."""
    pilot_logistic: PilotLogistic = PilotLogistic()
    """Settings of `pilot-logistic`, a logistic regression that is fitted on the pilot."""
    pilot_pool: PilotPool = PilotPool()
    """Settings of `pilot-pool`, a weighted pool of the probabilities of all models and views. It
    uses the folds of `pilotLogistic`."""
    development_hgb: DevelopmentHgb = DevelopmentHgb()
    """Settings of `development-hgb`, gradient-boosted trees that are fitted on the development
    runs."""
    final_check: FinalCheck = FinalCheck()
    """What the chosen scores must achieve on the test split for the check to pass."""

    @model_validator(mode="after")
    def _runs_differ(self) -> Self:
        _require_distinct(self.development, "development")
        if self.from_run and (self.development or self.max_risk or self.policy != "paper"):
            raise ValueError("policy, development and maxRisk belong to the run that `from` names")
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
    dataset: Dataset
    """The questions and their videos."""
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
    workers: Workers = Workers()
    """How many workers run, and the resources of each."""
    cluster: Cluster | None = None
    """Operator only: the pods, volumes and API keys of the Ray cluster that is created for this
    Evaluation."""
    suspend: bool = False
    """Operator only: stop the job, or do not start it. Set it back to false to resume from the
    stored records."""
    backoff_limit: int = Field(default=3, ge=0, le=100)
    """Operator only: how many times a job is retried after it is lost, crashes or stalls."""
    start_deadline_seconds: int = Field(default=3600, ge=1, le=_MAX_SECONDS)
    """Operator only: how long to wait for the job to start, or for resources for a model replica.
    Time in a queue does not count."""
    progress_deadline_seconds: int = Field(default=7200, ge=1, le=_MAX_SECONDS)
    """Operator only: a running job that finishes no call for this long is stopped and retried."""
    active_deadline_seconds: int | None = Field(default=None, ge=1, le=_MAX_SECONDS)
    """Operator only: the time limit of the whole run, retries included. Suspending, pausing or
    queueing restarts the clock."""
    ttl_seconds_after_finished: int | None = Field(default=None, ge=0, le=_MAX_SECONDS)
    """Operator only: delete the Evaluation this long after it finishes. Its data stays in the
    store."""

    @property
    def sources(self) -> dict[str, ModelSource]:
        return named_models(self.panel, self.routing)

    @property
    def spending_cap(self) -> SpendingCap | None:
        """The lower of the two budgets, if either is set."""
        given = {"budgetUSD": self.budget_usd}
        given["routing.budgetUSD"] = self.routing.budget_usd if self.routing else None
        caps = [SpendingCap(usd, field) for field, usd in given.items() if usd is not None]
        return min(caps, default=None)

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
