"""Recognising what spreadsheets, pandas and R do to ids and empty cells when they save."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from reelcheck.files.tables import Row, RowError
from reelcheck.problems import summarise

# As R and numpy write a missing value.
GAPS = ("NA", "NaN", "nan")
# What Excel leaves of `-x9`, of a failed look-up, and of a number with over 11 digits.
_LOST_ID = re.compile(r"#(NAME\?|N/A|REF!|VALUE!)|\d([.,]\d+)?E\+\d\d")
_WHOLE_NUMBER = re.compile(r"(\d++)([.,]0+)?")
# A whole number as a spreadsheet or pandas formats it: 7.0, 4.01E+09 or 4,010,069,381.
_FORMATTED = re.compile(r"\d++[.,]0+|\d([.,]\d++)?[eE]\+\d+|\d{1,3}([.,\s]\d{3})+")

composed: Callable[[str], str] = partial(unicodedata.normalize, "NFC")


class Spellings:
    """Gives texts that look the same one spelling: the first that was seen.

    Unicode can write `é` as one character or as two, and macOS and Windows choose differently.
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._first = {composed(text): text for text in known if not text.isascii()}

    def of(self, text: str) -> str:
        """The text as it was spelt before."""
        return text if text.isascii() else self._first.setdefault(composed(text), text)

    def unify(self, row: Row, columns: Iterable[str]) -> Row:
        """The row, with the texts in these columns spelt as they were before."""
        for column in columns:
            if isinstance(cell := row.cells.get(column), str) and not cell.isascii():
                row = Row(row.place, row.cells | {column: self.of(cell.strip())})
        return row


def lookalikes(kind: str, names: Iterable[str | None]) -> Iterator[str]:
    """Yield a phrase for each pair of names that may be one name, typed in two ways."""
    spelling: dict[str, str] = {}
    for name in sorted(set(filter(None, names))):
        shown = filter(str.isprintable, unicodedata.normalize("NFKC", name))
        plain = " ".join("".join(shown).casefold().strip(".,;:").split())
        if (first := spelling.setdefault(plain, name)) != name:
            yield f"{kind} {first!r} and {name!r} differ only in case, width or punctuation"


def lookalike_warnings(kind: str, names: Iterable[str | None]) -> list[str]:
    """A warning for names that seem to be one, since their questions are counted apart."""
    return summarise(f"The {pair}, and are counted apart." for pair in lookalikes(kind, names))


def read_id(row: Row, column: str) -> str:
    """The id in a cell. One that a spreadsheet has destroyed, such as `#NAME?`, is an error."""
    text = row.required_text(column)
    if _LOST_ID.fullmatch(text):
        raise RowError(f"{column} is {text!r}: a spreadsheet lost it; import that column as text")
    return text


def read_numeric_id(row: Row, column: str) -> str:
    """The id in a column of whole numbers, which a submission must repeat digit for digit."""
    text = read_id(row, column)
    if _FORMATTED.fullmatch(text) or (text.isdigit() and not text.isascii()):
        raise RowError(f"{column} is {text!r}, not plain digits; save that column as text")
    return text


def as_resaved(key: str) -> str:
    """An id in a form that saving cannot change: the same for `007`, `7` and `7.0`, in any case."""
    if match := _WHOLE_NUMBER.fullmatch(key):
        return match[1].lstrip("0") or "0"
    return composed(key).casefold()
