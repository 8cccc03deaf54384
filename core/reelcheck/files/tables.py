"""Rows from a user's CSV, TSV, JSON, JSON Lines, Parquet or Excel file, gzipped or not."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice, tee
from pathlib import PurePosixPath
from typing import Any, BinaryIO, TextIO, cast

import pyarrow as pa
import pyarrow.parquet as pq

from reelcheck.errors import InputError, raise_problems
from reelcheck.files import locations
from reelcheck.files.headers import HEADER_WITHIN_LINES, Header, column_name
from reelcheck.files.parquet_size import unpacked_size
from reelcheck.files.rows import (
    JoinedRowsError,
    Row,
    RowError,
    as_text,
    first_repeated,
    parse_json,
    without_repeats,
)
from reelcheck.files.transfers import tracked
from reelcheck.files.workbooks import Sheet, read_sheets
from reelcheck.problems import RowProblem

__all__ = ["Row", "RowError", "Table", "as_text", "column_name", "without_repeats"]

MAX_TABLE_BYTES = 1 << 30
MAX_ROWS = 50_000_000
MAX_BAD_ROWS = 200_000
_BATCH_BYTES = 1 << 20
_KINDS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")

# Takes a nested JSON object, and gives the place and the fields of each row in it.
Unnest = Callable[[dict[str, Any]], Iterable[tuple[str, Any]]]


class MissingColumnsError(InputError):
    """A table lacks a required column. Its `headings` then name those that it has."""


class NoRowsError(InputError):
    """A table has nothing under its header."""


class Table:
    """A user's table. Iterating gives its rows, and collects the bad ones in `problems`.

    Column names are in lower case, with underscores for spaces and hyphens. The table must have all
    the `required` columns and one of `any_of`. `aliases` maps a name that a file may use to ours.
    `unnest` finds the rows in a JSON file that is an object and not a list. `content` is the
    file's bytes, if they have been read already.
    """

    verbatim: str | None = None  # a column whose cells keep the white space around them

    def __init__(
        self,
        location: str,
        required: Sequence[str],
        aliases: Mapping[str, str] | None = None,
        unnest: Unnest | None = None,
        any_of: Sequence[str] = (),
        content: bytes | None = None,
    ) -> None:
        self.location = location
        self.columns: set[str] = set()
        self.headings: dict[str, str] = {}  # each column's name as the file writes it
        self.problems: list[str] = []
        self._other_sheets: list[str] = []
        self.header = Header(
            location,
            [[column] for column in required] + ([list(any_of)] if any_of else []),
            {column_name(theirs): ours for theirs, ours in (aliases or {}).items()},
        )
        self._unnest, self._content = unnest, content
        # The keys of the last JSON object, and their names.
        self._keys: list[str] = []
        self._key_names: list[str] = []

    def __iter__(self) -> Iterator[Row]:
        count = 0
        for row in self._read():
            values = row.cells.values()
            if not any(values) and all(value is None or value == "" for value in values):
                continue
            self.columns.update(row.cells)
            count += 1
            if count > MAX_ROWS:
                raise InputError(f"{self.location}: more than the limit of {MAX_ROWS:,} rows")
            yield row
        if count:
            self._require_columns(self.columns)
        elif not self.problems:
            raise NoRowsError(f"{self.location}: the table has no rows")

    @contextmanager
    def reporting(self, place: str) -> Iterator[None]:
        """Record a `RowError` from the block and go on, so that all bad rows are named at once."""
        try:
            yield
        except RowError as error:
            self.report_error(place, error)

    def report_error(self, place: str, error: RowError) -> None:
        """What `reporting` does with an error, for loops that are too hot for a context manager."""
        self.report(place, str(error), isinstance(error, JoinedRowsError))

    def report(self, place: str, problem: str, affects_others: bool = False) -> None:
        """Add a problem with the row at `place`. One that affects other rows is never skipped."""
        found = RowProblem.at(self.location, place, problem)
        self.problems.append(f"{self.location}, {place}: {problem}" if affects_others else found)
        if len(self.problems) > MAX_BAD_ROWS:
            limit = f"{self.location}: more than the limit of {MAX_BAD_ROWS:,} bad rows"
            raise_problems([limit, *self.problems])

    def unused_columns(self, optional: Iterable[str], kind: str) -> list[str]:
        """Warnings about ignored columns and sheets, so that a misspelt `answer` is noticed."""
        unused = sorted(self.columns - set(chain(*self.header.needed, optional)))
        return [
            f"Ignored {parts} of the {kind} table: {', '.join(names)}."
            for parts, names in (("columns", unused), ("sheets", self._other_sheets))
            if names
        ]

    def name_of(self, heading: str) -> str:
        """The name by which rows hold the column that has this heading in the file."""
        return self.header.name_of(heading)

    def lacking(self, missing: str) -> str:
        """The message for a missing column, with the columns that were found."""
        found = ", ".join(sorted(filter(None, self.headings)))[:300] or "nothing"
        return f"{self.location}: no column named {missing}; found: {found}"

    def _read(self) -> Iterator[Row]:
        name = self.location.lower()
        kind = PurePosixPath(name.removesuffix(".gz")).suffix
        if kind not in _KINDS:
            kinds = ".csv, .tsv, .json, .jsonl, .parquet or .xlsx"
            raise InputError(f"{self.location}: the name must end in {kinds}")
        if (content := self._content) is None:
            with tracked(f"Reading {PurePosixPath(self.location).name}") as transfer:
                content = locations.read_bytes(self.location, MAX_TABLE_BYTES, transfer.advance)
        try:
            if name.endswith(".gz"):
                stream = cast(BinaryIO, gzip.GzipFile(fileobj=io.BytesIO(content)))
                content = locations.read_limited(stream, MAX_TABLE_BYTES, self.location)
            if kind == ".parquet":
                yield from self._parquet_rows(content)
                return
        except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
            raise InputError(f"{self.location}: cannot be read: {error}") from error
        if kind == ".xlsx":
            yield from self._workbook_rows(read_sheets(content, self.location))
            return
        lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
        try:
            if kind == ".json":
                yield from self._json_rows(lines.read())
            elif kind in {".jsonl", ".ndjson"}:
                yield from self._json_lines_rows(lines)
            else:
                yield from self._delimited_rows(lines)
        except UnicodeDecodeError:
            locations.decode_text(content, self.location)  # raises an error that names the line
            raise

    def _parquet_rows(self, content: bytes) -> Iterator[Row]:
        file = pq.ParquetFile(pa.BufferReader(content))
        if file.metadata.num_rows > MAX_ROWS:
            raise InputError(f"{self.location}: more than the limit of {MAX_ROWS:,} rows")
        names = self._names(file.schema_arrow.names, "its columns")
        self._require_columns(names)
        if (size := unpacked_size(content, MAX_TABLE_BYTES)) > MAX_TABLE_BYTES:
            raise InputError(
                f"{self.location}: its values, unpacked, are larger than the limit of "
                f"{MAX_TABLE_BYTES >> 20} MiB; drop the columns that are not needed"
            )
        batches = file.iter_batches(1 + file.metadata.num_rows * _BATCH_BYTES // max(size, 1))
        items = (item for batch in batches for item in batch.to_pylist())
        for number, item in enumerate(items, start=1):
            yield Row(f"row {number}", dict(zip(names, item.values(), strict=True)))

    def _workbook_rows(self, sheets: list[Sheet]) -> Iterator[Row]:
        sheet, top, headings = self.header.find_in_sheets(sheets)
        header = dict(enumerate(self._names(headings, f"row {top}"), start=1))
        self._require_columns(header.values())
        self._other_sheets = [other.name for other in sheets if other is not sheet]
        first = min(sheet.rows[top])
        for number in sorted(number for number in sheet.rows if number > top):
            with self.reporting(place := f"row {number}"):
                cells = sheet.rows[number]
                for column, cell in cells.items():
                    if column > first and not header.get(column) and str(cell).strip():
                        raise _unnamed(column)
                named = {name: cells.get(column, "") for column, name in header.items() if name}
                if any(str(cell).strip() for cell in named.values()):
                    yield Row(place, named)

    def _json_rows(self, text: str) -> Iterator[Row]:
        try:
            items = parse_json(text)
            if isinstance(items, dict) and self._unnest:
                placed: Iterable[tuple[str, Any]] = list(self._unnest(items))
            elif isinstance(items, list):
                placed = ((f"item {number}", item) for number, item in enumerate(items, start=1))
            else:
                raise RowError("must be a list with one object for each row")
        except RowError as error:
            raise InputError(f"{self.location}: {error}") from error
        for place, item in placed:
            with self.reporting(place):
                yield self._object_row(place, item)

    def _json_lines_rows(self, lines: TextIO) -> Iterator[Row]:
        for number, line in enumerate(lines, start=1):
            if line.strip():
                place = f"line {number}"
                try:
                    yield self._object_row(place, parse_json(line))
                except RowError as error:
                    self.report_error(place, error)

    def _object_row(self, place: str, item: Any) -> Row:
        if not isinstance(item, dict):
            if isinstance(item, list) and sum(isinstance(part, dict) for part in item) > 1:
                raise JoinedRowsError("a list of several rows, and not a JSON object")
            raise RowError("not a JSON object")
        if (keys := list(item)) != self._keys:
            self._keys, self._key_names = keys, self._names(keys, place)
        if keys != self._key_names:
            item = dict(zip(self._key_names, item.values(), strict=True))
        return Row(place, item)

    def _delimited_rows(self, lines: TextIO) -> Iterator[Row]:
        top = list(islice(lines, HEADER_WITHIN_LINES))
        above, separator, headings = self.header.find_in_lines(top)
        if self.header.missing(map(self.name_of, headings)):
            self.headings = {self.name_of(heading): heading for heading in headings}
            self._require_columns(self.headings)
        lines.seek(0)
        body, written = tee(islice(lines, above, None))
        reader = csv.reader(body, delimiter=separator, strict=True, skipinitialspace=True)
        place = f"line {above + 1}"
        try:
            header = self._names(next(reader), place)
            done = reader.line_num
            is_padded = f"{separator} " in "".join(islice(written, done))
            verbatim = header.index(self.verbatim) if self.verbatim in header else None
            has_gaps = "" in header[1:]
            place = f"line {above + done + 1}"
            for spaced in reader:
                spans, done = reader.line_num - done, reader.line_num
                own_lines = [next(written)] if spans == 1 else list(islice(written, spans))
                cells = list(map(str.strip, spaced))
                if len(cells) == len(header):
                    if verbatim is not None and cells[verbatim]:
                        exact = spaced if is_padded else _unskipped(spaced, own_lines, separator)
                        cells[verbatim] = exact[verbatim]
                    named = dict(zip(header, cells, strict=True))
                    named.pop("", None)
                    try:
                        if has_gaps or spans > 1:
                            _require_in_place(header, cells, separator)
                        yield Row(place, named)
                    except RowError as error:
                        self.report_error(place, error)
                elif any(cells):
                    # Padding or cutting the row could move a value under another column.
                    self.report(
                        place,
                        f"{len(cells)} cells under a header of {len(header)}; keep empty cells, "
                        f"and quote any value that holds {separator!r}",
                        affects_others=any("\n" in cell for cell in cells),
                    )
                place = f"line {above + done + 1}"
        except csv.Error as error:
            problem = f"cannot be read from here on; check its quotes ({error})"
            self.report(place, problem, affects_others=True)

    def _names(self, header: Collection[str], place: str) -> list[str]:
        self.header.require_narrow(len(header), place)
        names = [self.name_of(name) for name in header]
        self.headings.update(zip(names, header, strict=True))
        if len(set(names)) < len(names) and (name := first_repeated(filter(None, names))):
            raise InputError(f"{self.location}, {place}: column {name} appears twice")
        return names

    def _require_columns(self, names: Iterable[str]) -> None:
        aliases = self.header.aliases
        missing = [
            " or ".join([*choices, *(k for k, ours in aliases.items() if ours in choices)])
            for choices in self.header.missing(names)
        ]
        if missing:
            raise MissingColumnsError(self.lacking(", ".join(missing)))


def _unskipped(cells: list[str], lines: list[str], separator: str) -> list[str]:
    """A row's cells with the spaces before them, unless those stand before an opening quote."""
    exact = next(csv.reader(lines, delimiter=separator))
    if len(exact) != len(cells):
        return cells
    return [a if a.lstrip(" ") == b.lstrip(" ") else b for a, b in zip(exact, cells, strict=True)]


def _unnamed(column: int) -> RowError:
    return RowError(f"column {column} has a value but no name; name it, or empty it")


def _require_in_place(header: list[str], cells: list[str], separator: str) -> None:
    """Raise if a row has a value under no heading, or a stray quote."""
    for column, (name, cell) in enumerate(zip(header, cells, strict=True)):
        if cell and not name and column:  # pandas and R leave their first column unnamed
            raise _unnamed(column + 1)
        if "\n" in cell:
            lines = cell.split("\n")
            ends = (lines[0].count(separator), lines[-1].count(separator))
            if ends == (len(header) - column - 1, column):
                raise JoinedRowsError(f"a stray quote in {name} seems to join this row to the next")
