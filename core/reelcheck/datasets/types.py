"""A question, and the set of questions and answers that a dataset holds."""

import json
import math
from collections import UserList
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from operator import attrgetter
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from reelcheck.results.corrections import Corrections
from reelcheck.video.types import Window

LETTERS = ascii_uppercase

Side = Literal["pilot", "test"]
Split = Literal["pilot", "test", "unlabelled"]


class Place(NamedTuple):
    """A file, and a row in it."""

    location: str
    row: str

    def seen_from(self, other: "Place") -> str:
        """This place as a message about `other` names it: with its file only if that differs."""
        return self.row if self.location == other.location else f"{self.row} of {self.location}"


@dataclass(frozen=True, slots=True)
class Copy:
    """Another file name under which a question's video may be found."""

    video: str
    trimmed: bool = False  # the file holds just the question's window, so all of it is shown


@dataclass(frozen=True)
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
    video_id: str | None = None  # the benchmark's own id for the video
    copies: tuple[Copy, ...] = ()  # tried in order where `video` is absent
    details: Mapping[str, str | None] = field(default_factory=dict)  # for its metric or submission
    prompt: str | None = None  # the whole text to show, in place of question and options
    subtitles: tuple[str, ...] = ()  # its subtitle file's possible names; default: the video's name
    subtitle_offset: float = 0.0  # the time in that file at which the video starts, in seconds
    slices: Mapping[str, str | None] = field(default_factory=dict)  # by `dataset.slices` column

    def but(self, **changes: Any) -> "Question":
        """`dataclasses.replace`, but several times quicker than setting each frozen field."""
        changed = object.__new__(Question)
        object.__setattr__(changed, "__dict__", self.__dict__ | changes)
        return changed


def written_window(question: Question) -> str | None:
    """The window's fields as JSON, if columns of floats would not give them back as they are.

    A format plug-in may write `Window(0, 5)`, whose calls have other keys than `Window(0.0, 5.0)`.
    """
    window = question.window
    start, end, frame = window.start, window.end, window.end_frame
    has_floats = isinstance(start, float) and (end is None or isinstance(end, float))
    if has_floats and math.copysign(1, start) > 0 and not isinstance(frame, float):
        return None
    return json.dumps([start, end, frame])


_WINDOW = {"start": pa.float64(), "end": pa.float64(), "end_frame": pa.int64()}
_IN_ARROW = {
    **dict.fromkeys(("question_id", "video", "question", "category", "collection"), pa.string()),
    **dict.fromkeys(("group_id", "side", "video_id", "prompt"), pa.string()),
    "options": pa.list_(pa.string()),
    **_WINDOW,
    "written_window": pa.string(),
}
# Few large datasets use these fields, so a part keeps their objects, and only if it has any.
_DEFAULTS: dict[str, Any] = {
    **{"fps": None, "copies": (), "details": {}},
    **{"subtitles": (), "subtitle_offset": 0.0, "slices": {}},
}
_GETTERS: dict[str, Callable[[Question], Any]] = {
    **{name: attrgetter(name) for name in (*_IN_ARROW, *_DEFAULTS)},
    **{name: attrgetter(f"window.{name}") for name in _WINDOW},
    "written_window": written_window,
}
_QUESTIONS_IN_A_PART = 1024


class _Part:
    """Some questions as columns, which are named after their fields and those of their windows."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self.size = len(questions)
        cells = {name: list(map(get, questions)) for name, get in _GETTERS.items()}
        self.arrays = {name: pa.array(cells[name], kind) for name, kind in _IN_ARROW.items()}
        self._objects = {
            name: cells[name]
            for name, default in _DEFAULTS.items()
            if cells[name].count(default) < self.size
        }

    def column(self, name: str) -> Iterable[Any]:
        if name in self.arrays:
            values: list[Any] = self.arrays[name].to_pylist()
            return values
        return self._objects.get(name) or repeat(_DEFAULTS[name], self.size)

    def __iter__(self) -> Iterator[Question]:
        cells = {name: self.column(name) for name in _GETTERS}
        cells["options"] = map(tuple, cells["options"])
        windows = map(Window, *(cells[name] for name in _WINDOW))
        cells["window"] = (
            Window(*json.loads(written)) if written else window
            for window, written in zip(windows, cells["written_window"], strict=True)
        )
        for name in {"details", "slices"} - self._objects.keys():
            cells[name] = map(dict, cells[name])  # a caller may write to one
        return map(Question, *(cells[name] for name in Question.__match_args__))


class Questions(UserList[Question]):
    """A list of questions that is packed into Arrow columns as it grows, to save memory.

    Appending and iterating keep it packed. Any other use turns it into an ordinary list for good.
    """

    def __init__(self, questions: Iterable[Question] = ()) -> None:
        self._parts: list[_Part] = []
        self._loose: list[Question] = []
        self._is_packing = True
        for question in questions:
            self.append(question)

    @property
    def data(self) -> list[Question]:
        if self._is_packing:
            self.data = list(self)
        return self._loose

    @data.setter
    def data(self, questions: list[Question]) -> None:
        self._parts, self._loose, self._is_packing = [], questions, False

    def append(self, item: Question) -> None:
        self._loose.append(item)
        if len(self._loose) == _QUESTIONS_IN_A_PART and self._is_packing:
            self._parts.append(_Part(self._loose))
            self._loose = []

    def __len__(self) -> int:
        return len(self._parts) * _QUESTIONS_IN_A_PART + len(self._loose)

    def __iter__(self) -> Iterator[Question]:
        return chain(*self._parts, self._loose)

    def __copy__(self) -> "Questions":
        return Questions(self)

    def column(self, name: str) -> Iterator[Any]:
        """Each question's value of one field. It is far quicker than building the questions."""
        packed = chain.from_iterable(part.column(name) for part in self._parts)
        return chain(packed, map(_GETTERS[name], self._loose))

    def array(self, name: str) -> pa.ChunkedArray:
        """The same as an Arrow column, for the options, a text, or a field of the window."""
        loose = pa.array(list(map(_GETTERS[name], self._loose)), _IN_ARROW[name])
        return pa.chunked_array([*(part.arrays[name] for part in self._parts), loose])

    def arrays(self) -> dict[str, pa.ChunkedArray]:
        return {name: self.array(name) for name in _IN_ARROW}


@dataclass
class QuestionSet:
    """All that could be read of a dataset. It is usable only when `problems` is empty."""

    questions: Questions = field(default_factory=Questions)
    answers: dict[str, str] = field(default_factory=dict)  # gold letters by question id
    # Every video that a row names, even a bad row, with the file and row that first names it.
    videos: dict[str, Place] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    quirks: dict[str, list[str]] = field(default_factory=dict)  # question ids by data issue
    video_folders: tuple[str, ...] = ()  # where to look when the spec names none
    rows_left_out: int = 0  # by `skipBadRows`
    subtitle_folders: tuple[str, ...] = ()  # where to look when the spec names none
    dropped_videos: set[str] = field(default_factory=set)  # named only by rows that are not kept
    corrections: Corrections | None = None  # which `answers` already follow
    withdrawn: set[str] = field(default_factory=set)  # the questions whose label they took away

    def keep_only(self, questions: Questions) -> None:
        """Drop every other question, with its answer, video and quirks."""
        ids = set(questions.column("question_id"))
        quirks = {rule: [key for key in keys if key in ids] for rule, keys in self.quirks.items()}
        self.questions = questions
        self.answers = {key: letter for key, letter in self.answers.items() if key in ids}
        videos = {video: self.videos[video] for video in questions.column("video")}
        self.dropped_videos |= self.videos.keys() - videos.keys()
        self.videos = videos
        self.quirks = {rule: keys for rule, keys in quirks.items() if keys}
