"""What a dataset format is: a reader and, for a benchmark, its metrics and its submission."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from reelcheck.datasets.reading import Reading
from reelcheck.datasets.types import LETTERS


@dataclass(frozen=True, slots=True)
class Graded:
    """A question with one model's letter and the gold one. Either may be missing."""

    question_id: str
    video_id: str | None
    group_id: str | None
    category: str | None
    question: str
    options: Sequence[str]
    details: Mapping[str, str | None]
    answer: str | None
    gold: str | None

    @property
    def right(self) -> bool:
        return self.answer == self.gold

    @property
    def index(self) -> int:
        assert self.answer
        return LETTERS.index(self.answer)


# It gets labelled questions, at least one, in the order of their ids.
Metric = Callable[[Sequence[Graded]], float | None]


def accuracy(questions: Sequence[Graded]) -> float:
    return fmean(question.right for question in questions)


def mean_over_categories(questions: Sequence[Graded]) -> float | None:
    parts = parted(questions, lambda question: question.category).values()
    return fmean(map(accuracy, parts)) if parts else None


def parted(
    questions: Iterable[Graded], key: Callable[[Graded], str | None]
) -> dict[str, list[Graded]]:
    parts = defaultdict(list)
    for question in questions:
        if name := key(question):
            parts[name].append(question)
    return dict(sorted(parts.items()))


@dataclass(frozen=True)
class Format:
    title: str
    read: Callable[[Reading], None]
    metrics: Mapping[str, Metric] = field(default_factory=lambda: {"Accuracy": accuracy})
    # The first metric is also given for each value of these: `category`, or a key of `details`.
    breakdowns: Sequence[str] = ("category",)
    # File names and their text, from the model's name and all the questions.
    submission: Callable[[str, Sequence[Graded]], Mapping[str, str]] | None = None
    caveat: str | None = None


def json_text(content: object) -> str:
    return json.dumps(content, indent=1) + "\n"
