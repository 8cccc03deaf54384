"""Writing CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Hashable, Iterable, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """The rows as CSV. Text that a spreadsheet would run as a formula gets an apostrophe first."""
    return _written(map(_as_text, row) for row in rows)


def csv_of_columns(columns: Iterable[Sequence[Hashable]]) -> str:
    """Like `csv_text`, but given by column, so that a text which repeats is looked at once."""
    return _written(zip(*map(_as_texts, columns), strict=True))


def _written(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _as_texts(cells: Sequence[Hashable]) -> Iterable[object]:
    is_safe = all(_as_text(cell) is cell for cell in set(cells) if isinstance(cell, str))
    return cells if is_safe else map(_as_text, cells)


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
