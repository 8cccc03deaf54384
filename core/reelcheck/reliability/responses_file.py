"""Reading a table of option probabilities that any tool may have saved."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from reelcheck.datasets.cells import whole_number
from reelcheck.datasets.resaved import GAPS, Spellings, lookalike_warnings, lookalikes, read_id
from reelcheck.datasets.split import read_side
from reelcheck.datasets.types import LETTERS, Place, Side, Split
from reelcheck.errors import InputError, raise_problems
from reelcheck.files.tables import Row, RowError, Table, column_name
from reelcheck.problems import RowProblem, first_few
from reelcheck.reliability import published
from reelcheck.reliability.responses import BASE_VIEW, ModelSetup, Responses

MAX_MODELS = 32
MAX_VIEWS = 32
# Wide enough for five probabilities that were each rounded to two digits.
_SUM_TOLERANCE = 0.03
# Rows this close to 1 are a float32 softmax. Scaling them would reorder the surest answers.
_FLOAT_ERROR = 1e-6
_COLUMNS = tuple(f"p_{letter.lower()}" for letter in LETTERS)
_REQUIRED = ("question_id", "group_id", "model", "view", "p_a", "p_b")
_OPTIONAL = ("split", "category", "media_checksum", *ModelSetup.model_fields, *_COLUMNS)
_NAMES = ("question_id", "group_id", "model", "view", "category")
_OF_A_VIDEO = ("group_id", "split", "category", "media_checksum")
_OF_A_SETUP = ("model", "view", *ModelSetup.model_fields)
_PLAIN_CELLS = {str, int, float, type(None)}

_Video = tuple[str | None, Side | None, str | None, str | None]


class QuestionFacts(NamedTuple):
    """The metadata on which all the rows of one question must agree."""

    group_id: str
    split: Side | None
    option_count: int
    category: str | None
    media_checksum: str | None


@dataclass
class SavedResponses:
    """The validated content of one or more responses tables."""

    source: str
    questions: dict[str, QuestionFacts] = field(default_factory=dict)
    # The columns question_id, model, view and probabilities, in the order of the rows.
    calls: pa.Table = field(default_factory=lambda: pa.table({}))
    videos: dict[str, str] = field(default_factory=dict)  # of the paper's records, by question
    setups: dict[str, dict[str, ModelSetup]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def to_responses(
        self, splits: Mapping[str, Split] | None = None, categories: Mapping[str, str] | None = None
    ) -> Responses:
        """Return the array. A question with no split is unlabelled, and `categories` win."""
        splits, categories = splits or {}, categories or {}
        columns: dict[str, Sequence[Any]] = {"question_id": list(self.questions)}
        columns |= zip(
            QuestionFacts._fields, zip(*self.questions.values(), strict=True), strict=True
        )
        columns["split"] = [splits.get(key, "unlabelled") for key in self.questions]
        columns["category"] = [categories.get(k) or f.category for k, f in self.questions.items()]
        return Responses.from_calls(pa.table(columns), self.calls, self.setups)


def read_responses(locations: Sequence[str], grouped: bool = True) -> SavedResponses:
    """Read the files as one table, or raise `InputError` with all their problems.

    Without `grouped`, the column `group_id` is optional and `split` is ignored.
    """
    reader = _ResponsesReader(SavedResponses(first_few(locations, 1)), grouped)
    raise_problems([problem for location in locations for problem in reader.read(location)])
    return reader.finish()


def read_rows(rows: Iterable[Mapping[str, Any]]) -> SavedResponses:
    """Read responses from dicts with the table's column names, as `reelcheck.score` takes them."""
    reader, problems = _ResponsesReader(SavedResponses("the responses"), grouped=False), []
    for number, cells in enumerate(rows, start=1):
        if not isinstance(cells, Mapping):
            raise InputError('each response must be a dict; of a DataFrame, use to_dict("records")')
        row = Row(f"row {number}", {column_name(str(name)): cell for name, cell in cells.items()})
        try:
            reader.add(row, reader.saved.source)
        except RowError as error:
            problems.append(RowProblem.at(reader.saved.source, row.place, str(error)))
    raise_problems(problems)
    return reader.finish()


class _ResponsesReader:
    """Collects rows, and remembers where each value was first seen so that errors can name it."""

    def __init__(self, saved: SavedResponses, grouped: bool) -> None:
        self.saved = saved
        self._grouped = grouped
        self._spellings = Spellings()
        # These have an entry for each row, and the dicts below refer to a row by its index in them.
        self._locations: list[str] = []
        self._places: list[str] = []
        self._first_of_question: dict[str, int] = {}
        self._calls: dict[tuple[str, str], dict[str, int]] = {}  # by model and view, and question
        self._probabilities, self._ends = array("d"), array("q", [0])
        # Most cells repeat from row to row, and are read only once.
        self._videos: dict[object, _Video] = {}
        self._checked_setups: set[object] = set()
        self._settings: dict[tuple[str, str, str | None], tuple[str | int, Place]] = {}

    def read(self, location: str) -> list[str]:
        """Add the file's rows, and return its problems."""
        is_published = published.holds_records(location)
        required = [name for name in _REQUIRED if self._grouped or name != "group_id"]
        table = Table(location, published.FIELDS if is_published else required)
        for row in table:
            try:
                ours = published.as_response(row, _COLUMNS) if is_published else row
                key = self.add(ours, location)
            except RowError as error:
                table.report_error(row.place, error)
            else:
                if is_published:
                    self.saved.videos[key] = self.saved.questions[key].group_id
        if not is_published:
            self.saved.warnings += table.unused_columns(["group_id", *_OPTIONAL], "responses")
        return table.problems

    def finish(self) -> SavedResponses:
        """Check the table as a whole, and return it."""
        saved = self.saved
        if not self._calls:
            raise InputError(f"{saved.source}: there are no responses")
        raise_problems([f"{saved.source}: {text}" for text in _panel_problems(self._calls)])
        saved.calls = self._table()
        for model, view in self._calls:
            fields = {
                column: value
                for (column, of_model, of_view), (value, _) in self._settings.items()
                if of_model == model and of_view in (None, view)
            }
            saved.setups.setdefault(model, {})[view] = ModelSetup.model_validate(fields)
        facts = saved.questions.values()
        saved.warnings += lookalike_warnings("categories", (one.category for one in facts))
        saved.warnings += lookalike_warnings("groups", (one.group_id for one in facts))
        saved.warnings = list(dict.fromkeys(saved.warnings))
        return saved

    def _table(self) -> pa.Table:
        number = {key: place for place, key in enumerate(self.saved.questions)}
        question, setup = np.empty((2, len(self._places)), dtype=np.int32)
        for place, own in enumerate(self._calls.values()):
            rows = list(own.values())
            question[rows], setup[rows] = list(map(number.__getitem__, own)), place
        models, views = (
            pa.array(names).dictionary_encode() for names in zip(*self._calls, strict=True)
        )
        ends, values = np.asarray(self._ends), np.asarray(self._probabilities)
        return pa.table(
            {
                "question_id": pa.DictionaryArray.from_arrays(question, list(number)),
                "model": models.take(setup),
                "view": views.take(setup),
                "probabilities": pa.LargeListArray.from_arrays(ends, values),
            }
        )

    def add(self, row: Row, location: str) -> str:
        """Add one row and return its question id, or raise `RowError`."""
        row = self._spellings.unify(row, _NAMES)
        key, model = read_id(row, "question_id"), row.required_text("model")
        view, probabilities = row.required_text("view").lower(), _probabilities(row)
        group, side, category, checksum = self._video_of(row)
        facts = QuestionFacts(group or key, side, len(probabilities), category, checksum)
        if (cells := _signature(row, _OF_A_SETUP)) not in self._checked_setups:
            # A model's name must stand for one checkpoint, and a view's for one number of frames.
            here = Place(location, row.place)
            self._require_one(row, "model_revision", model, None, here)
            self._require_one(row, "frame_size", model, None, here)
            self._require_one(row, "frame_budget", model, view, here)
            self._checked_setups.add(cells)
        index = len(self._places)
        self._locations.append(location)
        self._places.append(row.place)
        if (earlier := self._calls.setdefault((model, view), {}).setdefault(key, index)) != index:
            raise RowError(f"the same question, model and view as on {self._named(earlier)}")
        first = self._first_of_question.setdefault(key, index)
        if (known := self.saved.questions.setdefault(key, facts)) != facts:
            raise RowError(_disagreement(facts, known, self._named(first)))
        self._probabilities.extend(probabilities)
        self._ends.append(len(self._probabilities))
        return key

    def _named(self, earlier: int) -> str:
        """Return how a message about the last row names an earlier one."""
        there, here = (Place(self._locations[i], self._places[i]) for i in (earlier, -1))
        return there.seen_from(here)

    def _video_of(self, row: Row) -> _Video:
        """Return the row's group, side, category and checksum."""
        if (cells := _signature(row, _OF_A_VIDEO)) not in self._videos:
            self._videos[cells] = (
                read_id(row, "group_id") if self._grouped or row.text("group_id") else None,
                None if row.text("split") in GAPS or not self._grouped else read_side(row),
                row.text("category"),
                None if row.text("media_checksum") in GAPS else row.text("media_checksum"),
            )
        return self._videos[cells]

    def _require_one(
        self, row: Row, column: str, model: str, view: str | None, here: Place
    ) -> None:
        """Raise `RowError` if an earlier row gave this model or view another value."""
        if row.text(column) in (None, *GAPS):
            return
        value = row.text(column) if column == "model_revision" else whole_number(row, column, 1)
        if value:
            first, place = self._settings.setdefault((column, model, view), (value, here))
            if value != first:
                subject = f"view {view} of {model}" if view else f"model {model}"
                raise RowError(
                    f"{column} is {value!r}, but {first!r} for {subject} on {place.seen_from(here)}"
                )


def _signature(row: Row, columns: Sequence[str]) -> object:
    """Return a key that two rows share only if these cells of theirs are read alike."""
    cells = tuple(map(row.cells.get, columns))
    kinds = tuple(map(type, cells))
    return cells + kinds if _PLAIN_CELLS.issuperset(kinds) else object()


def _probabilities(row: Row) -> list[float]:
    """Return the row's probabilities, scaled to sum to 1 if they were rounded."""
    # If a real probability is mistaken for an empty cell, the check of the sum catches it.
    values, last = [], ""
    for column in filter(row.cells.__contains__, _COLUMNS):
        if row.cells[column] not in GAPS and (p := row.number(column)) is not None:
            values.append(p)
            last = column
    if len(values) < 2 or last != _COLUMNS[len(values) - 1]:
        raise RowError("needs a probability for each option, from p_A on and with no gap")
    if abs((total := sum(values)) - 1) > _FLOAT_ERROR / 2:
        total = float(np.sum(values))  # slower, but rounded alike in every version of Python
    if min(values) < 0 or max(values) > 1 or abs(total - 1) > _SUM_TOLERANCE:
        raise RowError(f"probabilities must lie in 0 to 1 and sum to 1; these sum to {total:g}")
    return values if abs(total - 1) < _FLOAT_ERROR else [p / total for p in values]


def _disagreement(facts: QuestionFacts, first: QuestionFacts, first_place: str) -> str:
    name = next(f for f in facts._fields if getattr(facts, f) != getattr(first, f))
    return (
        f"{name} is {getattr(facts, name)!r}, but {getattr(first, name)!r} "
        f"for the same question on {first_place}"
    )


def _panel_problems(setups: Collection[tuple[str, str]]) -> list[str]:
    models, views = sorted({model for model, _ in setups}), sorted({view for _, view in setups})
    if len(models) > MAX_MODELS or len(views) > MAX_VIEWS:
        return [f"more than the limit of {MAX_MODELS} models or {MAX_VIEWS} views"]
    based = {model for model, view in setups if view == BASE_VIEW}
    problems = [f"model {m!r} has no view named {BASE_VIEW}" for m in models if m not in based]
    return [*problems, *_near_duplicates("model", models), *_near_duplicates("view", views)]


def _near_duplicates(kind: str, names: list[str]) -> Iterator[str]:
    """Yield a problem for names that look alike, which would each get a part of the responses."""
    invisible = [name for name in names if not name.isprintable()]
    yield from (f"{kind} {name!r} holds an invisible character" for name in invisible)
    yield from lookalikes(f"{kind}s", set(names).difference(invisible))
