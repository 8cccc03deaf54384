"""A question, and the labelled dataset from which the plan takes it."""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal

from reelcheck.video.types import Window

LETTERS = ascii_uppercase

Side = Literal["pilot", "test"]
Split = Literal["pilot", "test", "unlabelled"]


@dataclass(frozen=True, slots=True)
class Question:
    """A question as the table gives it, without its answer."""

    question_id: str
    video: str
    question: str
    options: tuple[str, ...]
    window: Window
    category: str | None = None
    collection: str | None = None
    group_id: str | None = None
    side: Side | None = None


@dataclass(frozen=True)
class QuestionSet:
    """What could be read of a file. It is usable only when `problems` is empty."""

    questions: list[Question]
    answers: dict[str, str]
    videos: dict[str, str]  # every video that a row names, sound or not, with its first row
    problems: list[str]
    warnings: list[str]
