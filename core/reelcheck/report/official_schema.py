"""The `benchmark` part of report.json. Scores are fractions."""

from reelcheck.schema import Shape


class Quirk(Shape):
    """A rule for an oddity of the dataset, and the questions that it was applied to."""

    rule: str
    questions: int
    examples: list[str]


class Part(Shape):
    questions: int
    score: float | None


class OfficialResult(Shape):
    metrics: dict[str, float | None]
    """The first is the benchmark's headline. All are null without labels."""
    unanswered: int
    breakdowns: dict[str, dict[str, Part]]
    """The headline metric, by a field of the questions and by its value."""
    submission: list[str]


class Benchmark(Shape):
    """Over all the labelled questions of both halves. One with no answer counts as wrong."""

    format: str
    title: str
    caveat: str | None
    questions: int
    labelled_questions: int
    models: dict[str, OfficialResult]
