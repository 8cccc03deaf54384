"""Naming the columns of a user's table, and finding its header under any title or notes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from reelcheck.errors import InputError
from reelcheck.files.workbooks import Sheet

MAX_COLUMNS = 10_000
HEADER_WITHIN_LINES = 50
_SEPARATORS = ",;\t|"
_LIKE_A_NAME = re.compile(r"[^\W\d][\w()]{0,29}")


@lru_cache(maxsize=1024)
def column_name(name: str) -> str:
    """A heading as we name columns: in lower case, with underscores for spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


@dataclass
class Header:
    """What the header of the table at `location` should hold."""

    location: str
    needed: Sequence[Sequence[str]]  # each required column, as the names that would do
    aliases: Mapping[str, str]  # our names, by the `column_name` that a file may use
    expected: Sequence[str] = ()  # optional columns, by which a header outranks a title above it

    def name_of(self, heading: str) -> str:
        """The name by which rows hold the column that has this heading in the file."""
        name = column_name(heading)
        return self.aliases.get(name, name)

    def missing(self, names: Iterable[str]) -> list[Sequence[str]]:
        """The required columns that are absent, each as the list of names that would do."""
        present = set(names)
        return [choices for choices in self.needed if present.isdisjoint(choices)]

    def require_narrow(self, columns: int, place: str) -> None:
        if columns > MAX_COLUMNS:
            limit = f"more than the limit of {MAX_COLUMNS:,}"
            raise InputError(f"{self.location}, {place}: {columns:,} columns, which is {limit}")

    def find_in_lines(self, lines: Iterable[str]) -> tuple[int, str, list[str]]:
        """The index of the first line that is most like a header, its separator and headings."""
        best: tuple[int, str, list[str]] = (0, ",", [])
        for number, line in enumerate(lines):
            widest = 1 + max(map(line.count, _SEPARATORS))
            if best[2] and widest > MAX_COLUMNS and not self.missing(map(self.name_of, best[2])):
                break
            self.require_narrow(widest, f"line {number + 1}")
            split = [
                (number, mark, [cell.strip().strip('"') for cell in line.split(mark)])
                for mark in _SEPARATORS
            ]
            here = max(split, key=lambda way: (self._likeness(way[2]), len(way[2]) > 1))
            best = max(best if number else here, here, key=lambda w: self._likeness(w[2]))
            if self._likeness(best[2])[:2] == (0, len(self.expected)):
                break
        return best

    def find_in_sheets(self, sheets: list[Sheet]) -> tuple[Sheet, int, list[str]]:
        """The visible sheet that is most like the table, its header's row, and the headings."""
        found = []
        for sheet in sheets:
            if not sheet.hidden:
                tops = sorted(sheet.rows)[:HEADER_WITHIN_LINES]
                rows = [(sheet, top, _spread(sheet.rows[top])) for top in tops]
                found.append(max(rows, key=lambda row: self._likeness(row[2])))
        if not found:
            raise InputError(f"{self.location}: the table has no rows")
        whole = [sheet.name for sheet, _, row in found if not self.missing(map(self.name_of, row))]
        if len(whole) > 1:
            raise InputError(
                f"{self.location}: the sheets {', '.join(map(repr, whole))} could each be the "
                "table; hide all but one, or join them"
            )
        return max(found, key=lambda row: self._likeness(row[2]))

    def _likeness(self, headings: list[str]) -> tuple[int, int, int]:
        """A rank by the columns that are named. With some missing, also by how many could be."""
        names = set(map(self.name_of, headings))
        missing = len(self.missing(names))
        like_names = sum(bool(_LIKE_A_NAME.fullmatch(column_name(text))) for text in headings)
        return -missing, len(names.intersection(self.expected)), like_names if missing else 0


def _spread(cells: Mapping[int, object]) -> list[str]:
    """A sheet's row as texts, with an empty one for each column that has no cell."""
    return [str(cells.get(column, "")).strip() for column in range(1, max(cells) + 1)]
