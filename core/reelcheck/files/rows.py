"""One row of a user's table, and how its cells are read as text, numbers or JSON."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from reelcheck.files.cell_values import LostValue, ShownNumber, UnknownFormat

MAX_CELL_CHARACTERS = 131_072  # the csv module's own limit
_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_SHORT = 40
_WITH_EXACT_VALUE = (ShownNumber, UnknownFormat)


class RowError(Exception):
    """A problem with one row. The table adds the file and the row's place to the message."""


class JoinedRowsError(RowError):
    """A row that has swallowed others, so that leaving it out would lose them uncounted."""


@dataclass(frozen=True, slots=True)
class Row:
    """One row's cells by column name, and its place in the file, such as `line 7`."""

    place: str
    cells: dict[str, Any]

    def text(self, column: str) -> str | None:
        """A cell's text, or None if it is empty or the column is absent."""
        value = self.cells.get(column)
        return None if value is None else as_text(value, column)

    def required_text(self, column: str) -> str:
        """A cell's text. Raises `RowError` if it is empty."""
        text = as_text(self.cells.get(column), column)
        if text is None:
            raise RowError(f"{column} is empty")
        return text

    def number(self, column: str) -> float | None:
        """A cell's number, which may have a decimal comma, or None if the cell is empty."""
        value = self.cells.get(column)
        if value is None:
            return None
        # Of such a text, `float` takes no more than the pattern below does, and is far quicker.
        if type(value) is str and len(value) < _SHORT and value.isascii() and "_" not in value:
            try:
                if math.isfinite(number := float(value)):
                    return number
            except ValueError:
                pass
        if isinstance(value, _WITH_EXACT_VALUE):
            return float(value.exact)
        if isinstance(value, float) and math.isfinite(value):
            return value
        text = as_text(value, column)
        if text is None:
            return None
        if _NUMBER.fullmatch(text) and math.isfinite(number := float(text.replace(",", "."))):
            return number
        raise RowError(f"{column} is {text!r}, which is not a number")


def as_text(value: Any, column: str) -> str | None:
    """A cell's text, or None if it is empty. `None`, `NA` and `001` are text like any other."""
    if type(value) is not str:
        if isinstance(value, float):
            # pandas turns a column of integers with a gap into floats and NaN.
            value = None if math.isnan(value) else int(value) if value.is_integer() else value
        if value is None:
            return None
        if isinstance(value, LostValue):
            raise RowError(f"{column} {value.cause}")
        if isinstance(value, list | tuple | dict | bytes):
            raise RowError(f"{column} must be text or a number")
        value = str(value)
    text = value.replace("\r\n", "\n").strip()
    if len(text) > MAX_CELL_CHARACTERS:
        raise RowError(f"{column} is longer than the limit of {MAX_CELL_CHARACTERS:,} characters")
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise RowError(f"{column} holds half of a Unicode surrogate pair")
    return text or None


def without_repeats(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """The pairs as a dict. A repeated key is an error, since one of its values would be lost."""
    item = dict(pairs)
    if len(item) < len(pairs):
        raise RowError(
            f"the field {first_repeated(key for key, _ in pairs)} appears twice in one object"
        )
    return item


def first_repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


# An option written as 1.50 must reach the model as 1.50.
_decode = json.JSONDecoder(parse_float=str, object_pairs_hook=without_repeats).decode


def parse_json(text: str) -> Any:
    try:
        # Only `loads` names a byte order mark as the cause, as in two files that were joined.
        return json.loads(text) if text.startswith("\ufeff") else _decode(text)
    except (ValueError, RecursionError) as error:
        is_joined = isinstance(error, json.JSONDecodeError) and (
            error.msg == "Extra data" and "{" in text[error.pos :]
        )
        kind = JoinedRowsError if is_joined else RowError
        raise kind(f"not valid JSON: {error}") from error
