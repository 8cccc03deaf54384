"""The `routing` part of report.json. Accuracies are fractions; differences are in points."""

from typing import Any

from pydantic import Field

from reelcheck.base import Schema, added_field
from reelcheck.providers.types import Usage
from reelcheck.results.comparison import Change


class Difference(Schema):
    """A difference in accuracy, in points, with its 95% interval."""

    points: float
    interval: tuple[float, float] | None


class Differences(Schema):
    """A difference in accuracy over questions (`avg`) and over categories (`macro`)."""

    avg: Difference
    macro: Difference


class Accuracy(Schema):
    """The accuracy of one variant, which is one way to combine the samples."""

    right: int
    avg: float
    macro: float
    over_sample1: Differences
    """This variant's accuracy minus that of sample 1."""
    routed_lead: Differences
    """Routing's accuracy minus this variant's."""


class CategoryResult(Schema):
    """Routing's effect in one category."""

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
    """The questions with a count of thinking tokens. The thinking figures cover only these."""
    thinking_disagreements: int
    thinking_inside: float | None
    thinking_outside: float | None
    thinking_ratio: float | None
    thinking_overlap: float | None


class Router(Schema):
    """Routing only the categories that the pilot chose, measured on the test split."""

    categories: list[str]
    questions: int
    resolver_calls: int
    resolver_calls_routed: int
    accuracy: dict[str, Accuracy]


class RoutingFigures(Schema):
    """Routing's figures that can be computed from routing.parquet and the labels."""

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
    """Who gave the replies of routing's primary or resolver, and at what cost."""

    provider: str
    model: str
    revision: str | None = added_field(None)
    """The spec's name for the weights behind the server."""
    model_versions: dict[str, int]
    servers: dict[str, int]
    replies: int
    seconds: float
    usage: Usage
    cost_usd: float | None = Field(alias="costUSD")
    request_settings: dict[str, Any] = added_field({})
    cues: list[str] = added_field([])
    processor_options: dict[str, Any] = added_field({})
    template_options: dict[str, Any] = added_field({})


class RoutingReport(RoutingFigures):
    """Routing's figures, with the provenance and cost of its replies."""

    perturbed: bool
    stages: dict[str, Stage]
    cost_usd: float | None = Field(alias="costUSD")


class Point(Schema):
    """One point on a curve of accuracy against the share routed, or its cost."""

    share: float
    accuracy: float
    cost_usd: float | None = Field(alias="costUSD")


class EscalationFigures(Schema):
    """The figures that can be computed from escalation.parquet and the labels."""

    model: str
    verdict: str
    questions: int
    sent: int
    sent_of_test: int
    change: Change | None
    """The change from the model's own answers to the routed ones, on the test split."""
    curves: dict[str, list[Point]]
    """On the test split, by the order of routing: `score`, `confidence` or `random`."""


class EscalationReport(EscalationFigures):
    """The figures of routing by confidence, with the provenance of its replies."""

    resolver: Stage
    """The replies to the questions that were sent, without those asked only for a baseline."""
