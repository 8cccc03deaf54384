"""Recognising what spreadsheets, pandas and R do to ids and empty cells when they save."""

import re
from typing import NamedTuple

from reelcheck.files.tables import Row, RowError

# As R and numpy write a missing value.
GAPS = ("NA", "NaN", "nan")
# What Excel leaves of `-x9`, of a failed look-up, and of a number with over 11 digits.
_LOST_ID = re.compile(r"#(NAME\?|N/A|REF!|VALUE!)|\d([.,]\d+)?E\+\d\d")
_WHOLE_NUMBER = re.compile(r"0*(\d+)([.,]0+)?")


class Place(NamedTuple):
    """A file, and a row in it."""

    location: str
    row: str

    def seen_from(self, other: "Place") -> str:
        """This place as a message about `other` names it: with its file only if that differs."""
        return self.row if self.location == other.location else f"{self.row} of {self.location}"


def read_id(row: Row, column: str) -> str:
    """The id in a cell. One that a spreadsheet has destroyed, such as `#NAME?`, is an error."""
    text = row.required_text(column)
    if _LOST_ID.fullmatch(text):
        raise RowError(f"{column} is {text!r}: a spreadsheet lost it; import that column as text")
    return text


def as_resaved(key: str) -> str:
    """An id in a form that saving cannot change: the same for `007`, `7` and `7.0`, in any case."""
    return match[1] if (match := _WHOLE_NUMBER.fullmatch(key)) else key.casefold()
