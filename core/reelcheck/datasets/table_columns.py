"""Opening a `table` under the names that `dataset.columns` gives, and naming what it lacks."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from reelcheck.datasets.proposal import UNKNOWN, as_settings, propose
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.types import LETTERS
from reelcheck.errors import InputError
from reelcheck.files.tables import MissingColumnsError, Row, RowError, Table, column_name
from reelcheck.spec.dataset import TABLE_COLUMNS

LEFT_OUT = "left_out"  # why `import-task` could not use a row
LETTER_COLUMNS = tuple(LETTERS.lower())
# Marks a row that `reelcheck questions` prints, if its prompt would not be taken for one.
USE_PROMPT = "use_prompt"
_REQUIRED = ("video", "question")
_SAMPLED_ROWS = 1000
_ENTRY = "entry "  # starts the place of a row that is a value of a JSON object, before its key


def to_ignore(column: str) -> str:
    return f'ignore the column with --column {column}=, or dataset.columns: {{{column}: ""}}'


def key_of(row: Row) -> str | None:
    """The key under which a JSON object holds this row, if it does."""
    return row.place.removeprefix(_ENTRY) if row.place.startswith(_ENTRY) else None


class TableColumns:
    """A dataset's table, and what can be said of its columns once its rows have been read."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._given = reading, reading.dataset.columns
        mapped = {theirs: ours.lower() for ours, theirs in self._given.items() if theirs}
        displaced = {ours.lower() for ours in self._given} - set(map(column_name, mapped))
        own = {name: f"{name} (the file's own)" for name in displaced}
        ignored = {ours.lower() for ours, theirs in self._given.items() if not theirs}
        if needed := ignored.intersection(_REQUIRED):
            raise InputError(f"the column {min(needed)} is required, and so cannot be ignored")
        self._ignored = [own[name] for name in ignored & displaced]
        required = dict.fromkeys([*_REQUIRED, *mapped.values()])
        self.table = reading.table(*required, aliases=own | mapped, unnest=_rows_in)
        self.table.header.expected, self.table.verbatim = ("question_id",), "prompt"

    def rows(self) -> Iterator[Row]:
        try:
            yield from self.table
        except MissingColumnsError as error:
            raise self._with_proposal(str(error)) from error

    def lettered(self) -> list[str]:
        """The columns A, B, ..., up to the last that any row so far has had."""
        last = max(self.table.columns.intersection(LETTER_COLUMNS), default="")
        return [name for name in LETTER_COLUMNS if name <= last]

    @property
    def has_options(self) -> bool:
        return bool(self.table.columns & {"options", "a"})

    def require_options(self) -> None:
        """Raise if no column holds options. For a table whose questions hold none."""
        if self.table.columns and not self.has_options:
            lacking = "options, no columns A, B, ..., and no lettered lines in the questions"
            raise self._with_proposal(self.table.lacking(lacking), "options")

    def require_no_other_options(self) -> None:
        """Raise if a column seems to hold the options, so that lettered lines do not replace it."""
        if {"options", "A"} & propose(self.table.headings.values(), self._given).keys():
            way_out = (
                "To take the questions' lettered lines as the options instead, use "
                '--column options=, or options: "".'
            )
            raise InputError(f"{self._with_proposal(self.table.lacking('options'))}\n  {way_out}")

    def require_no_other_id(self) -> None:
        """Raise if another column seems to hold the ids, so that made ones do not replace them."""
        headings, key = self.table.headings.values(), "question_id"
        if key in propose(headings, self._given) and key in self._proposal():
            way_out = 'To have ids made instead, use --column question_id=, or question_id: "".'
            raise InputError(f"{self._with_proposal(self.table.lacking(key))}\n  {way_out}")

    def warnings(self) -> list[str]:
        """Warnings about the columns that were not read."""
        table = self.table
        sliced = self._reading.slices.columns_in(table)
        known = (*TABLE_COLUMNS, USE_PROMPT, LEFT_OUT, *LETTER_COLUMNS, *self._ignored, *sliced)
        warnings = table.unused_columns(known, "questions")
        if answer := propose(table.headings.values(), self._given).get("answer"):
            settings = as_settings(self._given | {"answer": answer})
            warnings.append(f"No question has an answer. If {answer} holds them, use:\n{settings}")
        return warnings

    def _with_proposal(self, problem: str, *also_needed: str) -> InputError:
        headings = self.table.headings
        if len(headings) < 2:
            return InputError(problem)
        present = {"", *map(column_name, headings.values())}
        columns = {k: name for k, name in self._given.items() if column_name(name) in present}
        columns |= self._proposal()
        settled = {*columns, *headings, *(["options"] if "A" in columns else [])}
        columns |= {name: UNKNOWN for name in (*_REQUIRED, *also_needed) if name not in settled}
        if columns.items() <= self._given.items():
            return InputError(problem)
        fill_in = f", with a name in place of {UNKNOWN}" if UNKNOWN in columns.values() else ""
        advice = f"If this mapping of the file's columns is right, use it{fill_in}:"
        return InputError(f"{problem}\n  {advice}\n{as_settings(columns)}")

    def _proposal(self) -> dict[str, str]:
        headings, sample = list(self.table.headings.values()), []
        names = list(filter(None, map(column_name, headings)))
        with suppress(InputError):  # the names alone then decide
            sample = list(islice(Table(self.table.location, names, unnest=_rows_in), _SAMPLED_ROWS))
        return propose(headings, self._given, sample)


def _rows_in(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The rows of a JSON object that has one for each key, or that only wraps its rows."""
    rows: Any = document
    if len(document) == 1:
        (only,) = document.values()
        rows = only if isinstance(only, list) or _holds_objects(only) else document
    if isinstance(rows, list):
        return ((f"item {number}", item) for number, item in enumerate(rows, start=1))
    if not _holds_objects(rows):
        raise RowError("must be a list with one object for each row")
    return ((f"{_ENTRY}{key}", item) for key, item in rows.items())


def _holds_objects(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(item, dict) for item in value.values())
