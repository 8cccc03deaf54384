"""Reading a table of option probabilities that any tool may have saved."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reelcheck.datasets.cells import whole_number
from reelcheck.datasets.resaved import GAPS, Spellings, lookalike_warnings, lookalikes, read_id
from reelcheck.datasets.split import read_side
from reelcheck.datasets.types import LETTERS, Place, Side, Split
from reelcheck.errors import InputError, raise_problems
from reelcheck.files.tables import Row, RowError, Table, column_name
from reelcheck.problems import RowProblem
from reelcheck.reliability import published
from reelcheck.reliability.responses import BASE_VIEW, ModelSetup, QuestionInfo, Response

MAX_MODELS = 32
MAX_VIEWS = 32
# Wide enough for five probabilities that were each rounded to two digits.
_SUM_TOLERANCE = 0.03
# Rows this close to 1 are a float32 softmax. Scaling them would reorder the surest answers.
_FLOAT_ERROR = 1e-6
_COLUMNS = tuple(f"p_{letter.lower()}" for letter in LETTERS)
_REQUIRED = ("question_id", "group_id", "model", "view", "p_a", "p_b")
_OPTIONAL = ("split", "category", "media_checksum", *ModelSetup.model_fields, *_COLUMNS)


@dataclass(frozen=True, slots=True)
class QuestionFacts:
    """The metadata on which all the rows of one question must agree."""

    group_id: str
    split: Side | None
    option_count: int
    category: str | None
    media_checksum: str | None

    def subject(self, key: str, split: Split, category: str | None = None) -> QuestionInfo:
        """Return the question's metadata in a split. A given category replaces the table's."""
        facts = (self.option_count, category or self.category, self.media_checksum)
        return QuestionInfo(key, self.group_id, split, *facts)


@dataclass
class SavedResponses:
    """The validated content of one or more responses tables."""

    source: str
    questions: dict[str, QuestionFacts] = field(default_factory=dict)
    responses: list[Response] = field(default_factory=list)
    videos: dict[str, str] = field(default_factory=dict)  # of the paper's records, by question
    setups: dict[str, dict[str, ModelSetup]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def read_responses(locations: Sequence[str], grouped: bool = True) -> SavedResponses:
    """Read the files as one table, or raise `InputError` with all their problems.

    Without `grouped`, the column `group_id` is optional and `split` is ignored.
    """
    others = f" and {len(locations) - 1} more" if len(locations) > 1 else ""
    reader = _ResponsesReader(SavedResponses(locations[0] + others), grouped)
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
            reader.add(row, Place(reader.saved.source, row.place))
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
        self._calls: dict[tuple[str, str, str], Place] = {}
        self._questions: dict[str, Place] = {}
        self._settings: dict[tuple[str, str, str | None], tuple[str | int, Place]] = {}

    def read(self, location: str) -> list[str]:
        """Add the file's rows, and return its problems."""
        is_published = published.holds_records(location)
        required = [name for name in _REQUIRED if self._grouped or name != "group_id"]
        table = Table(location, published.FIELDS if is_published else required)
        for row in table:
            with table.reporting(row.place):
                ours = published.as_response(row, _COLUMNS) if is_published else row
                key = self.add(ours, Place(location, row.place))
                if is_published:
                    self.saved.videos[key] = self.saved.questions[key].group_id
        if not is_published:
            self.saved.warnings += table.unused_columns(["group_id", *_OPTIONAL], "responses")
        return table.problems

    def finish(self) -> SavedResponses:
        """Check the table as a whole, and return it."""
        saved = self.saved
        if not saved.responses:
            raise InputError(f"{saved.source}: there are no responses")
        raise_problems([f"{saved.source}: {text}" for text in _panel_problems(saved.responses)])
        for model, view in {(response.model, response.view) for response in saved.responses}:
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

    def add(self, row: Row, here: Place) -> str:
        """Add one row and return its question id, or raise `RowError`."""
        row = self._spellings.unify(row, ("question_id", "group_id", "model", "view", "category"))
        key, model = read_id(row, "question_id"), row.required_text("model")
        response = Response(key, model, row.required_text("view").lower(), _probabilities(row))
        facts = QuestionFacts(
            read_id(row, "group_id") if self._grouped or row.text("group_id") else key,
            None if row.text("split") in GAPS or not self._grouped else read_side(row),
            len(response.probabilities),
            row.text("category"),
            None if row.text("media_checksum") in GAPS else row.text("media_checksum"),
        )
        # A model's name must stand for one checkpoint, and a view's for one number of frames.
        self._require_one(row, "model_revision", model, None, here)
        self._require_one(row, "frame_size", model, None, here)
        self._require_one(row, "frame_budget", model, response.view, here)
        if (earlier := self._calls.setdefault((key, model, response.view), here)) != here:
            raise RowError(f"the same question, model and view as on {earlier.seen_from(here)}")
        first = self._questions.setdefault(key, here)
        _require_same(facts, self.saved.questions.setdefault(key, facts), first.seen_from(here))
        self.saved.responses.append(response)
        return key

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


def _probabilities(row: Row) -> tuple[float, ...]:
    """Return the row's probabilities, scaled to sum to 1 if they were rounded."""
    # If a real probability is mistaken for an empty cell, the check of the sum catches it.
    filled = (c for c in _COLUMNS if c in row.cells and row.cells[c] not in GAPS)
    given = {column: p for column in filled if (p := row.number(column)) is not None}
    if len(given) < 2 or tuple(given) != _COLUMNS[: len(given)]:
        raise RowError("needs a probability for each option, from p_A on and with no gap")
    values = tuple(given.values())
    total = float(np.sum(values))
    if min(values) < 0 or max(values) > 1 or abs(total - 1) > _SUM_TOLERANCE:
        raise RowError(f"probabilities must lie in 0 to 1 and sum to 1; these sum to {total:g}")
    return values if abs(total - 1) < _FLOAT_ERROR else tuple(p / total for p in values)


def _require_same(facts: QuestionFacts, first: QuestionFacts, first_place: str) -> None:
    if facts != first:
        name = next(f for f in facts.__slots__ if getattr(facts, f) != getattr(first, f))
        raise RowError(
            f"{name} is {getattr(facts, name)!r}, but {getattr(first, name)!r} "
            f"for the same question on {first_place}"
        )


def _panel_problems(responses: list[Response]) -> list[str]:
    models = sorted({response.model for response in responses})
    views = sorted({response.view for response in responses})
    if len(models) > MAX_MODELS or len(views) > MAX_VIEWS:
        return [f"more than the limit of {MAX_MODELS} models or {MAX_VIEWS} views"]
    based = {response.model for response in responses if response.view == BASE_VIEW}
    problems = [f"model {m!r} has no view named {BASE_VIEW}" for m in models if m not in based]
    return [*problems, *_near_duplicates("model", models), *_near_duplicates("view", views)]


def _near_duplicates(kind: str, names: list[str]) -> Iterator[str]:
    """Yield a problem for names that look alike, which would each get a part of the responses."""
    invisible = [name for name in names if not name.isprintable()]
    yield from (f"{kind} {name!r} holds an invisible character" for name in invisible)
    yield from lookalikes(f"{kind}s", set(names).difference(invisible))
