"""A question, and the labelled dataset from which the plan takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Literal

from reelcheck.video.types import Window

LETTERS = ascii_uppercase

Side = Literal["pilot", "test"]
Split = Literal["pilot", "test", "unlabelled"]


@dataclass(frozen=True, slots=True)
class Copy:
    """Another name that a question's video may have."""

    video: str
    trimmed: bool = False  # it holds just the question's window, and is shown whole


@dataclass(frozen=True, slots=True)
class Question:
    """A question as its file gives it, without its answer."""

    question_id: str
    video: str
    question: str
    options: tuple[str, ...]
    window: Window = field(default_factory=Window)
    category: str | None = None
    collection: str | None = None
    group_id: str | None = None
    side: Side | None = None
    fps: float | None = None  # the rate at which a folder of frames is played
    video_id: str | None = None  # the benchmark's own
    copies: tuple[Copy, ...] = ()  # tried in order where `video` is absent
    details: Mapping[str, str | None] = field(default_factory=dict)  # for its metric or submission


@dataclass
class QuestionSet:
    """What could be read of a file. It is usable only when `problems` is empty."""

    questions: list[Question] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)
    # Every video that a row names, sound or not, with the file and row that first does.
    videos: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    quirks: dict[str, list[str]] = field(default_factory=dict)  # a rule, and the ids that it met
    video_folders: tuple[str, ...] = ()  # where to look when the spec names none
