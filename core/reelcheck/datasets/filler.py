"""Texts such as `nan`, which pandas, R and scripts write where a cell should be empty."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from reelcheck.datasets.cells import joined_text
from reelcheck.files.tables import Row

OPTIONAL_COLUMNS = (
    *("category", "collection", "group_id"),
    *("start", "end", "end_frame", "fps", "split"),
)
# These are seldom meant, wherever they stand.
_LIKELY = ("nan", "NaN", "<NA>", "null", "NULL", "#N/A")
# These are real options too, so only a repeat gives them away.
_POSSIBLE = ("None", "none", "NA", "N/A", "n/a", "-")

Suspect = tuple[str, str]  # a text that seems to be filler, and where in its row it stands


class Filler:
    """Drops the texts that the user has named as filler, and warns of others that seem to be."""

    def __init__(self, named: Collection[str]) -> None:
        self._named = named
        self._dropped = 0
        self._suspects: dict[Suspect, list[str]] = defaultdict(list)

    def from_columns(self, row: Row) -> tuple[Row, list[Suspect]]:
        """The row without filler in its optional columns, and what else seems to be filler."""
        suspects: list[Suspect] = []
        emptied: dict[str, None] = {}
        for column in filter(row.cells.__contains__, OPTIONAL_COLUMNS):
            if (text := joined_text(row.cells[column], column)) in self._named:
                emptied[column] = None
            # A shared group_id joins videos, so even `NA` is worth a warning there.
            elif text in _LIKELY or (column == "group_id" and text in _POSSIBLE):
                suspects.append((text, f"the {column}"))
        return Row(row.place, row.cells | emptied) if emptied else row, suspects

    def note(self, suspects: Iterable[Suspect], place: str) -> None:
        for suspect in suspects:
            self._suspects[suspect].append(place)

    def from_options(self, cells: Sequence[Any], place: str) -> Sequence[Any]:
        """The options without the filler at their end. Dropping any other would move a letter."""
        kept = len(cells)
        while kept and (last := str(cells[kept - 1]).strip()) in self._named:
            kept -= 1
        self._dropped += kept < len(cells)
        if kept and (last in _LIKELY or (last in _POSSIBLE and _repeats(last, cells[:kept]))):
            self.note([(last, "the last option")], place)
        return cells[:kept]

    def warnings(self) -> list[str]:
        warnings = [
            f"{text!r} is {role} in {len(places):,} of the rows, such as {places[0]}, and is "
            "likely filler for an empty cell. It is kept as text. To drop it, use "
            f"--filler {text!r}, or dataset.filler: [{text!r}]."
            for (text, role), places in self._suspects.items()
        ]
        if self._dropped:
            warnings.append(f"Dropped filler from the options of {self._dropped:,} of the rows.")
        return warnings


def _repeats(text: str, cells: Sequence[Any]) -> bool:
    return sum(str(cell).strip() == text for cell in cells) > 1
