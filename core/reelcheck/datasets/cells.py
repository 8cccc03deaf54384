"""Reading a row's options, gold answer and time window, as formats commonly write them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from reelcheck.datasets.option_lists import as_items
from reelcheck.datasets.own_letters import (
    as_written,
    describe_letters,
    letters_of,
    with_letters,
    without_own_letters,
)
from reelcheck.datasets.types import LETTERS
from reelcheck.files.tables import Row, RowError, as_text
from reelcheck.video.types import Window

_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]\d(?:[.,]\d+)?)", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_MAX_FPS = 1000
_MAX_WHOLE_NUMBER = 2**31 - 1


def options_of(cells: Iterable[Any], fewest: int = 1) -> tuple[str, ...]:
    """The options in these cells, without any `A.`, `B.` in front. An empty one is an error."""
    options = [as_text(cell, "each option") for cell in cells]
    if not fewest <= len(options) <= len(LETTERS):
        raise RowError(f"has {len(options)} options; a question needs {fewest} to {len(LETTERS)}")
    if None in options:
        raise RowError(f"option {LETTERS[options.index(None)]} is empty")
    return without_own_letters(options)  # type: ignore[arg-type]


def listed_options(row: Row, column: str) -> tuple[str, ...]:
    """The options in a cell that holds a list, or an object that is keyed by their letters."""
    return lettered_options(*as_items(row.cells.get(column)), fewest=1)


def lettered_options(cells: Sequence[Any], letters: str, fewest: int) -> tuple[str, ...]:
    """The options in these cells, for which the file gives these letters, if any."""
    options = options_of(cells, fewest)
    if not letters or letters_of(options) == letters:
        return options
    if list(options) != [as_text(cell, "each option") for cell in cells]:
        raise RowError(
            f"options has the keys {', '.join(letters)}, but its texts have other letters"
        )
    return with_letters(options, letters)


def lettered_lines(text: str) -> tuple[str, tuple[str, ...]]:
    """Split a text at its lines `A. ...`, `B. ...` into what comes before them and the options."""
    parts = re.split(r"^[ \t]*([A-Z])\.", text, flags=re.MULTILINE)
    letters = "".join(parts[1::2])
    if len(letters) < 2 or not LETTERS.startswith(letters):
        found = ", ".join(letters) or "none"
        raise RowError(f"needs its options on lines that start with A., B., ...; found: {found}")
    return parts[0].strip(), options_of(parts[2::2])


def joined_text(cell: Any, column: str) -> str | None:
    """A cell's text or, if it holds a list, its items with commas between them."""
    if not isinstance(cell, list):
        return as_text(cell, column)
    return ", ".join(filter(None, (as_text(item, column) for item in cell))) or None


def gold_letter(row: Row, column: str, options: Sequence[str]) -> str | None:
    """The gold letter, from a cell that holds a letter."""
    text, letters = row.text(column), tuple(letters_of(options))
    if text is not None and text.upper() not in letters:
        raise RowError(f"{column} is {text!r}, not a letter from {describe_letters(options)}")
    return text and LETTERS[letters.index(text.upper())]


def gold_index(row: Row, column: str, options: Sequence[str]) -> str | None:
    """The gold letter, from a cell that holds an index from 0."""
    index = whole_number(row, column, 0)
    if index is not None and index >= len(options):
        raise RowError(f"{column} is {index}, not an index from 0 to {len(options) - 1}")
    return None if index is None else LETTERS[index]


def gold_text(row: Row, column: str, options: Sequence[str]) -> str | None:
    """The gold letter, from a cell that holds an option's text. Of equal options, the first."""
    text = row.text(column)
    if text in as_written(options):
        options = as_written(options)
    if text is not None and text not in options:
        raise RowError(f"{column} is {text!r}, which is not the text of an option")
    return None if text is None else LETTERS[options.index(text)]


def whole_number(row: Row, column: str, least: int) -> int | None:
    """A cell's integer, or None if it is empty. `1.000` is refused, as it may mean a thousand."""
    number = row.number(column)
    if number is None:
        return None
    text = row.required_text(column)
    is_whole = number.is_integer() and not _THOUSANDS.fullmatch(text)
    if not (is_whole and least <= number <= _MAX_WHOLE_NUMBER):
        raise RowError(f"{column} is {text!r}, not a plain whole number of at least {least}")
    return int(number)


def frame_rate(row: Row, column: str) -> float | None:
    rate = row.number(column)
    if rate is not None and not 1 / _MAX_FPS <= rate <= _MAX_FPS:
        raise RowError(f"{column} is {rate:g}, not a rate from {1 / _MAX_FPS} to {_MAX_FPS}")
    return rate


def window_of(row: Row, first: str = "start", last: str = "end", required: bool = False) -> Window:
    """The part of the video between the times in the columns `first` and `last`."""
    start, end = _seconds(row, first), _seconds(row, last)
    if required and None in (start, end):
        raise RowError(f"{first if start is None else last} is empty")
    start = start or 0.0
    if start < 0:
        raise RowError(f"{first} is {start:g}, before the video begins")
    if end is not None and end <= start:
        raise RowError(f"{last} ({end:g}) must be after {first} ({start:g})")
    return Window(start, end)


def _seconds(row: Row, column: str) -> float | None:
    """A cell's time, written in seconds or as `[h:]m:s`."""
    if (text := row.text(column)) is None:
        return None
    if ":" in text and (clock := _CLOCK.fullmatch(text)):
        hours, minutes, seconds = clock.groups("0")
        return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
    if "," in text and _THOUSANDS.fullmatch(text):
        readings = f"{text.replace(',', '.')} or {text.replace(',', '')} seconds"
        raise RowError(f"{column} is {text!r}, which could be {readings}; write one of those")
    return row.number(column)
