"""A run's questions, each with its clip and its split, and the columns that hold them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reelcheck import digests
from reelcheck.datasets.subtitles import Subtitles, Track
from reelcheck.datasets.types import Split
from reelcheck.models.types import Prompt
from reelcheck.reliability.responses import QuestionInfo
from reelcheck.runs.columns import values_in
from reelcheck.store import parquet
from reelcheck.video.types import Window


@dataclass(frozen=True, slots=True)
class Clip:
    """A time window of a video. The video is identified by its checksum."""

    media_checksum: str
    window: Window
    written_window: str | None = None  # see `datasets.types.written_window`

    @property
    def key(self) -> str:
        """The clip's part of a cache key."""
        window = Window(*json.loads(self.written_window)) if self.written_window else self.window
        cut_off = () if window.end_frame is None else (window.end_frame,)
        return digests.of_values(self.media_checksum, window.start, window.end, *cut_off)

    def spellings(self) -> Iterator["Clip"]:
        """This clip with each way in which a plug-in could have written its window's numbers."""
        fields = (self.window.start, self.window.end, self.window.end_frame)
        for numbers in product(*map(_equal_numbers, fields)):
            yield replace(self, written_window=json.dumps(numbers))


def _equal_numbers(number: float | None) -> list[float | None]:
    if number is None or not float(number).is_integer():
        return [number]
    return [0, 0.0, -0.0] if number == 0 else [int(number), float(number)]


# The clip of a call that shows no video. Such calls are then shared by all videos and datasets.
NO_CLIP = Clip("", Window())


@dataclass(frozen=True, slots=True)
class PlannedQuestion:
    """A question with its clip and its split. It never holds the correct answer."""

    question_id: str
    video: str
    clip: Clip
    prompt: Prompt
    group_id: str
    split: Split
    category: str | None
    collection: str | None
    own_prompt: str | None = None  # the table's whole text for it, unless a template outranks that
    subtitles: Subtitles | None = None

    @property
    def subject(self) -> QuestionInfo:
        return QuestionInfo(
            question_id=self.question_id,
            group_id=self.group_id,
            split=self.split,
            option_count=len(self.prompt.options),
            category=self.category,
            media_checksum=self.clip.media_checksum,
        )


_TEXT_FIELDS = ("question_id", "video", "group_id", "split", "category", "collection")
QUESTION_COLUMNS = pa.schema(
    [
        *((field, pa.string()) for field in (*_TEXT_FIELDS, "media_checksum", "question")),
        ("options", pa.list_(pa.string())),
        ("start", pa.float64()),
        ("end", pa.float64()),
        ("end_frame", pa.int64()),
    ]
)
# These columns exist only where they are used, so that other runs keep their digests.
_OPTIONAL_COLUMNS = ("prompt", "subtitle_checksum", "subtitle_offset", "written_window")
_WINDOW_COLUMNS = ("start", "end", "end_frame")
_CLIP_COLUMNS = ("media_checksum", "written_window", *_WINDOW_COLUMNS)
_ROWS_AT_A_TIME = 2048


class PlannedQuestions(Sequence[PlannedQuestion]):
    """A run's questions as the columns of questions.parquet. An item is built when it is asked for.

    `tracks` holds the lines of the subtitles by their digest, which a stored plan does not have.
    """

    def __init__(self, table: pa.Table, tracks: Mapping[str, Track] | None = None) -> None:
        present = [name for name in _OPTIONAL_COLUMNS if name in table.column_names]
        used = [name for name in present if table[name].null_count < len(table)]
        self.table = table.select([*QUESTION_COLUMNS.names, *used])
        self.tracks = tracks or {}

    @classmethod
    def of(cls, questions: Iterable[PlannedQuestion]) -> "PlannedQuestions":
        if isinstance(questions, PlannedQuestions):
            return questions
        items = list(questions)
        columns = {field: [getattr(q, field) for q in items] for field in _TEXT_FIELDS}
        columns["media_checksum"] = [q.clip.media_checksum for q in items]
        columns["question"] = [q.prompt.question for q in items]
        columns["options"] = [q.prompt.options for q in items]
        for name in _WINDOW_COLUMNS:
            columns[name] = [getattr(q.clip.window, name) for q in items]
        table = pa.table(columns, schema=QUESTION_COLUMNS)
        table = table.append_column("prompt", pa.array([q.own_prompt for q in items], pa.string()))
        written = pa.array([q.clip.written_window for q in items], pa.string())
        table = table.append_column("written_window", written)
        return cls(table).with_subtitles([q.subtitles for q in items])

    def with_subtitles(self, subtitles: Sequence[Subtitles | None]) -> "PlannedQuestions":
        """Return these questions, which have no subtitles yet, each with those at its position."""
        checksums = pa.array([each and each.track.digest for each in subtitles], pa.string())
        offsets = pa.array([each and each.offset for each in subtitles])
        table = self.table.append_column("subtitle_checksum", checksums)
        tracks = {each.track.digest: each.track for each in subtitles if each}
        return PlannedQuestions(table.append_column("subtitle_offset", offsets), tracks)

    def __len__(self) -> int:
        return len(self.table)

    @overload
    def __getitem__(self, index: int) -> PlannedQuestion: ...
    @overload
    def __getitem__(self, index: slice) -> "PlannedQuestions": ...
    def __getitem__(self, index: int | slice) -> "PlannedQuestion | PlannedQuestions":
        if isinstance(index, slice):
            return self.take(range(len(self))[index])
        return next(self._items(self.table.slice(range(len(self))[index], 1)))

    def __iter__(self) -> Iterator[PlannedQuestion]:
        for start in range(0, len(self), _ROWS_AT_A_TIME):
            yield from self._items(self.table.slice(start, _ROWS_AT_A_TIME))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    __hash__ = None  # type: ignore[assignment]

    def take(self, rows: Sequence[int] | NDArray[np.integer]) -> "PlannedQuestions":
        """Return the questions at these positions. It is far quicker than asking for each."""
        return PlannedQuestions(self.table.take(np.asarray(rows, np.int64)), self.tracks)

    def where(self, column: str, values: Iterable[Any]) -> "PlannedQuestions":
        """Return the questions that have one of these values in a column."""
        wanted = pa.array(values, self.table[column].type)
        chosen = self.table.filter(pc.is_in(self.table[column], wanted))
        return PlannedQuestions(chosen, self.tracks)

    def column(self, name: str) -> Iterator[Any]:
        return values_in(self.table[name])

    def distinct(self, *names: str) -> list[tuple[Any, ...]]:
        """The distinct values of some columns together, in the order in which they first occur."""
        return list(dict.fromkeys(zip(*map(self.column, names), strict=True)))

    def with_split(self, split: Split, column: str, values: Iterable[str]) -> "PlannedQuestions":
        """Return these questions, with the labelled ones that `where` would give in this split."""
        old = self.table["split"]
        chosen = pc.is_in(self.table[column], pa.array(values, pa.string()))
        new = pc.if_else(pc.and_(chosen, pc.not_equal(old, "unlabelled")), split, old)
        table = self.table.set_column(self.table.column_names.index("split"), "split", new)
        return PlannedQuestions(table, self.tracks)

    @property
    def own_prompts(self) -> int:
        """The number of questions that are asked in the words of the table's `prompt` column."""
        has_any = "prompt" in self.table.column_names
        return len(self) - self.table["prompt"].null_count if has_any else 0

    @property
    def subtitles(self) -> dict[str, Subtitles]:
        """The subtitles of each question that has any, by its id."""
        if "subtitle_checksum" not in self.table.column_names:
            return {}
        return {question.question_id: question.subtitles for question in self if question.subtitles}

    def to_bytes(self) -> bytes:
        # The bytes name the run. The release did not store how windows were written, and Parquet's
        # pages would end elsewhere in a table with chunks.
        stored = [name for name in self.table.column_names if name != "written_window"]
        return parquet.to_bytes(self.table.select(stored).combine_chunks())

    def _items(self, part: pa.Table) -> Iterator[PlannedQuestion]:
        absent = [None] * len(part)
        cells = dict.fromkeys(_OPTIONAL_COLUMNS, absent) | part.to_pydict()
        keys = list(zip(*(cells[name] for name in _CLIP_COLUMNS), strict=True))
        clips = {key: Clip(key[0], Window(*key[2:]), key[1]) for key in set(keys)}
        subtitles = (
            digest and Subtitles(self.tracks.get(digest) or Track(digest), offset)
            for digest, offset in zip(
                cells["subtitle_checksum"], cells["subtitle_offset"], strict=True
            )
        )
        return map(
            PlannedQuestion,
            cells["question_id"],
            cells["video"],
            map(clips.__getitem__, keys),
            map(Prompt, cells["question"], map(tuple, cells["options"])),
            *(cells[name] for name in ("group_id", "split", "category", "collection", "prompt")),
            subtitles,
        )
