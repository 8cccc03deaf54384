"""The `benchmark` part of report.json. Scores are fractions."""

from reelcheck.base import Schema


class Quirk(Schema):
    """A rule for an oddity of the dataset, and the questions that it was applied to."""

    rule: str
    questions: int
    examples: list[str]


class Part(Schema):
    """A benchmark's headline metric on one subset of its questions."""

    questions: int
    score: float | None


class OfficialResult(Schema):
    """One model's scores by the benchmark's own metrics."""

    metrics: dict[str, float | None]
    """The first is the benchmark's headline. All are null without labels."""
    unanswered: int
    breakdowns: dict[str, dict[str, Part]]
    """The headline metric, by a field of the questions and by its value."""
    submission: list[str]


class Benchmark(Schema):
    """A benchmark's own scores, on all labelled questions. An unanswered one counts as wrong."""

    format: str
    title: str
    caveat: str | None
    questions: int
    labelled_questions: int
    models: dict[str, OfficialResult]
