"""What spreadsheets, pandas and R do to the cells of saved responses and labels."""

import re
from typing import NamedTuple

from reelcheck.files.tables import Row, RowError

# As R and numpy write a missing value.
GAPS = ("NA", "NaN", "nan")
# What Excel leaves of `-x9`, of a failed look-up, and of a number with over 11 digits.
_LOST_ID = re.compile(r"#(NAME\?|N/A|REF!|VALUE!)|\d([.,]\d+)?E\+\d\d")
_WHOLE_NUMBER = re.compile(r"0*(\d+)([.,]0+)?")


class Place(NamedTuple):
    location: str
    row: str

    def seen_from(self, other: "Place") -> str:
        return self.row if self.location == other.location else f"{self.row} of {self.location}"


def read_id(row: Row, column: str) -> str:
    text = row.required_text(column)
    if _LOST_ID.fullmatch(text):
        raise RowError(f"{column} is {text!r}: a spreadsheet lost it; import that column as text")
    return text


def as_resaved(key: str) -> str:
    """The same for `007`, `7` and `7.0`, and for `true` and `TRUE`."""
    return match[1] if (match := _WHOLE_NUMBER.fullmatch(key)) else key.casefold()
