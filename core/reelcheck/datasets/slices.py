"""Giving each question its values of the columns that `dataset.slices` names."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

from reelcheck.datasets.cells import joined_text
from reelcheck.datasets.resaved import Spellings, lookalike_warnings
from reelcheck.datasets.types import Questions, QuestionSet
from reelcheck.files.tables import Row, RowError, Table, column_name
from reelcheck.spec.dataset import Dataset

# The object in which `reelcheck questions` prints a question's slices.
PRINTED = "slices"
_ABSENT = object()
# What a table and the benchmarks call the gold answer. Only a run's label files may hold that.
_GOLD = ("answer", "answer_choice", "answer_id", "correct_answer", "correct_choice", "ground_truth")


class Slices:
    """Gathers the cells of each slice while a dataset is read, and fills `Question.slices`.

    A name stands for the first of these that the dataset has: a key of its questions' `details`, a
    printed slice, a column of the file, or a column as `dataset.columns` renames it. `a.b` is the
    field `b` of an object in the column `a`.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._names, self._filler = dataset.slices, dataset.filler
        self._location = dataset.questions
        self._headings: set[str] = set()
        self._of_gold: set[str] = set()
        # The cells by question id, for each name and each rank of the places that it may stand for.
        self._cells: dict[str, dict[int, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))

    def columns_in(self, table: Table) -> set[str]:
        """The table's columns that a slice may read."""
        parts = {part for name in self._names for part in (name, name.partition(".")[0])}
        return {*map(table.name_of, parts), PRINTED} if parts else set()

    def note(self, table: Table, row: Row, question_id: str) -> None:
        if self._names:
            self._headings.update(
                map(table.headings.__getitem__, row.cells.keys() & table.headings)
            )
        for name in self._names:
            column, _, inner = name.partition(".")
            if table.name_of(name) in _GOLD or column_name(inner or name) in _GOLD:
                self._of_gold.add(name)
            places = (
                _field(row.cells.get(PRINTED), name),
                row.cells.get(table.name_of(name), _ABSENT),
                row.cells.get(column_name(name), _ABSENT),
                _field(row.cells.get(table.name_of(column)), inner),
            )
            for rank, cell in enumerate(places):
                if cell is not _ABSENT:
                    self._cells[name][rank][question_id] = cell

    def fill(self, found: QuestionSet) -> None:
        """Give each question its slices. A fault is the whole dataset's, so no row is left out."""
        if not (self._names and found.questions):
            return
        values = {}
        for name in self._names:
            try:
                values[name] = self._values(name, found.questions)
            except RowError as error:
                found.problems.append(f"{self._location}: dataset.slices: {error}")
                continue
            found.warnings += lookalike_warnings(f"values of {name}", values[name].values())
        shared = cache(lambda *own: dict(zip(values, own, strict=True)))
        found.questions = Questions(
            q.but(slices=shared(*(by_id.get(q.question_id) for by_id in values.values())))
            for q in found.questions
        )

    def _values(self, name: str, questions: Questions) -> dict[str, str | None]:
        if name in self._of_gold:
            raise RowError(
                f"{name} names the gold answers, which a run keeps apart from what its workers "
                "read; remove it"
            )
        pairs = zip(questions.column("question_id"), questions.column("details"), strict=True)
        cells = {key: _field(details, name) for key, details in pairs}
        if all(cell is _ABSENT for cell in cells.values()):
            if not (ranked := self._cells[name]):
                known = self._headings.union(*questions.column("details")) - {""}
                listed = ", ".join(sorted(known))[:500] or "nothing"
                raise RowError(f"no column named {name}; found: {listed}")
            cells = ranked[min(ranked)]
        spellings, values = Spellings(), {}
        for key, cell in cells.items():
            if isinstance(cell, dict) and cell:
                raise RowError(f"{name} holds objects; name a field, as in {name}.{min(cell)}")
            text = None if cell in (_ABSENT, {}) else joined_text(cell, name)
            values[key] = None if text is None or text in self._filler else spellings.of(text)
        return values


def _field(cell: Any, name: str) -> Any:
    """The field of an object, whose name may be in any case."""
    if not (name and isinstance(cell, Mapping)):
        return _ABSENT
    if name in cell:
        return cell[name]
    wanted = column_name(name)
    return next((value for key, value in cell.items() if column_name(key) == wanted), _ABSENT)
