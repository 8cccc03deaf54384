"""The `routing` part of report.json. Accuracies are fractions; differences are in points."""

from pydantic import Field

from reelcheck.base import Schema
from reelcheck.providers.types import Usage
from reelcheck.results.comparison import Change


class Difference(Schema):
    points: float
    interval: tuple[float, float] | None


class Differences(Schema):
    avg: Difference
    macro: Difference


class Accuracy(Schema):
    right: int
    avg: float
    macro: float
    over_sample1: Differences
    """This variant less sample 1."""
    routed_lead: Differences
    """Routing less this variant."""


class CategoryResult(Schema):
    questions: int
    disagreements: int
    sample1: float
    routed: float
    change: Difference


class Detectors(Schema):
    """How well disagreement, and the primary's thinking, find the hard questions."""

    labelled_inside: int
    labelled_outside: int
    sample1_inside: float | None
    sample1_outside: float | None
    routed_inside: float | None
    thinking_questions: int
    """Those with a count of thinking tokens. The thinking figures cover no others."""
    thinking_disagreements: int
    thinking_inside: float | None
    thinking_outside: float | None
    thinking_ratio: float | None
    thinking_overlap: float | None


class Router(Schema):
    """The categories are the pilot's choice, and every figure is of the test half."""

    categories: list[str]
    questions: int
    resolver_calls: int
    resolver_calls_routed: int
    accuracy: dict[str, Accuracy]


class RoutingFigures(Schema):
    """All that follows from routing.parquet and the labels."""

    verdict: str
    questions: int
    labelled_questions: int
    labelled_videos: int
    disagreements: int
    best_sample: str | None
    accuracy: dict[str, Accuracy] | None
    categories: dict[str, CategoryResult]
    detectors: Detectors
    router: Router | None
    outcomes: dict[str, dict[str, int]]


class Stage(Schema):
    provider: str
    model: str
    model_versions: dict[str, int]
    servers: dict[str, int]
    replies: int
    seconds: float
    usage: Usage
    cost_usd: float | None = Field(alias="costUSD")


class RoutingReport(RoutingFigures):
    perturbed: bool
    stages: dict[str, Stage]
    cost_usd: float | None = Field(alias="costUSD")


class Point(Schema):
    share: float
    accuracy: float
    cost_usd: float | None = Field(alias="costUSD")


class EscalationFigures(Schema):
    """All that follows from escalation.parquet and the labels."""

    model: str
    verdict: str
    questions: int
    sent: int
    sent_of_test: int
    change: Change | None
    """From the model's own answers to the routed ones, on the test half."""
    curves: dict[str, list[Point]]
    """On the test half, by the order of routing: `score`, `confidence` or `random`."""


class EscalationReport(EscalationFigures):
    resolver: Stage
    """Its replies to the questions that were sent, and not those for the baselines."""
