"""The cells of a `table` that many rows have in common, such as a clip's window and category."""

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property
from types import NoneType
from typing import Any

from reelcheck.datasets.cells import frame_rate, joined_text, whole_number, window_of
from reelcheck.datasets.file_cells import subtitles_of
from reelcheck.datasets.filler import OPTIONAL_COLUMNS, Filler
from reelcheck.datasets.split import read_side
from reelcheck.datasets.table_columns import to_ignore
from reelcheck.datasets.types import Question
from reelcheck.files.tables import Row, RowError
from reelcheck.spec.dataset import Dataset
from reelcheck.video.types import Window

_COLUMNS = (*OPTIONAL_COLUMNS, "subtitles", "subtitle_offset")
# Equal cells of these types mean the same. `True` and 1 do not, nor two numbers that look alike.
_PLAIN = frozenset((str, int, float, NoneType))
_MOST_REMEMBERED = 256
_BLANK = Question(question_id="", video="", question="", options=())
_TO_IGNORE_SPLIT = to_ignore("split")


class Setting:
    """What those cells say. Most are read only after a row's own, whose faults are named first."""

    def __init__(self, row: Row, filler: Filler, dataset: Dataset) -> None:
        self._row, self.suspects = filler.from_columns(row)
        filler.note(self.suspects, row.place)
        self._fps, self._dataset = frame_rate(self._row, "fps"), dataset

    @cached_property
    def blank_question(self) -> Question:
        """A question with all but its id, video and texts."""
        row = self._row
        subtitles, offset = self._subtitles()
        return _BLANK.but(
            window=_window(row, self._fps),
            category=joined_text(row.cells.get("category"), "category"),
            collection=row.text("collection"),
            group_id=row.text("group_id"),
            side=read_side(row, or_else=_TO_IGNORE_SPLIT),
            fps=self._fps,
            subtitles=subtitles,
            subtitle_offset=offset,
        )

    def _subtitles(self) -> tuple[tuple[str, ...], float]:
        row = self._row
        try:
            return subtitles_of(row, self._dataset.filler), row.number("subtitle_offset") or 0.0
        except RowError:
            if self._dataset.subtitles:
                raise
            return (), 0.0  # nothing shows them, so the column may mean something else


class Settings:
    """Gives rows with the same cells one `Setting`, so that those are read only once."""

    def __init__(self, filler: Filler, dataset: Dataset) -> None:
        self._filler, self._dataset = filler, dataset
        self._recent: dict[tuple[Any, ...], Setting] = {}
        self._columns: Sequence[str] = _COLUMNS

    def look_in(self, columns: Container[str]) -> None:
        """Take the rows from now on to have no other columns than these."""
        self._columns, self._recent = [name for name in _COLUMNS if name in columns], {}

    def of(self, row: Row) -> Setting:
        cells = tuple(map(row.cells.get, self._columns))
        if not _PLAIN.issuperset(map(type, cells)):
            return Setting(row, self._filler, self._dataset)
        if (setting := self._recent.get(cells)) is None:
            if len(self._recent) == _MOST_REMEMBERED:
                self._recent.clear()
            setting = self._recent[cells] = Setting(row, self._filler, self._dataset)
        elif setting.suspects:
            self._filler.note(setting.suspects, row.place)
        return setting


def nominal_end(end_frame: int | None, fps: float | None) -> float | None:
    """The time of the cut-off frame, if the frame rate were constant."""
    return end_frame / fps if end_frame and fps else None


def _window(row: Row, fps: float | None) -> Window:
    window, end_frame = window_of(row), whole_number(row, "end_frame", 1)
    if end_frame is None:
        return window
    # At a variable frame rate, that time could lie before the frame, and cut the clip too early.
    end = None if window.end == nominal_end(end_frame, fps) else window.end
    return replace(window, end=end, end_frame=end_frame)
