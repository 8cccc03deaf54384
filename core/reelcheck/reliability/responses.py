"""All models' option probabilities under all views, as one array. It holds no labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, product
from typing import overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reelcheck.base import Schema
from reelcheck.datasets.types import LETTERS, Split
from reelcheck.reliability.columns import first_rows, numbered
from reelcheck.stats.aurc import Bools, Floats, Ints

BASE_VIEW = "base"
# Arrays and tables are filled this many rows at a time, so that no second copy is ever whole.
_BATCH_ROWS = 1 << 16
_OPTION_OF = {letter: option for option, letter in enumerate(LETTERS)}


@dataclass(frozen=True, slots=True)
class QuestionInfo:
    """The metadata of a question that the statistics need: no text, video or label."""

    question_id: str
    group_id: str
    split: Split
    option_count: int
    category: str | None = None
    media_checksum: str | None = None


class Subjects(Sequence[QuestionInfo]):
    """Questions' metadata as the columns of `table`. An item is built only when it is asked for."""

    SCHEMA = pa.schema(
        (name, pa.int64() if name == "option_count" else pa.string())
        for name in QuestionInfo.__slots__
    )

    def __init__(self, table: pa.Table) -> None:
        self.table = table.select(self.SCHEMA.names).cast(self.SCHEMA).combine_chunks()

    @classmethod
    def of(cls, infos: Iterable[QuestionInfo]) -> "Subjects":
        if isinstance(infos, Subjects):
            return infos
        listed = list(infos)
        columns = [[getattr(info, name) for info in listed] for name in cls.SCHEMA.names]
        return cls(pa.table(columns, schema=cls.SCHEMA))

    def take(self, rows: Ints | pa.Array) -> "Subjects":
        return Subjects(self.table.take(rows))

    def with_column(self, name: str, values: pa.Array | pa.ChunkedArray) -> "Subjects":
        return Subjects(self.table.drop_columns(name).append_column(name, values))

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[QuestionInfo]:
        for batch in self.table.to_batches(_BATCH_ROWS):
            yield from map(QuestionInfo, *batch.to_pydict().values())

    @overload
    def __getitem__(self, row: int) -> QuestionInfo: ...
    @overload
    def __getitem__(self, row: slice) -> "Subjects": ...
    def __getitem__(self, row: int | slice) -> "QuestionInfo | Subjects":
        if isinstance(row, slice):
            return Subjects(self.table[row])
        return QuestionInfo(*(column[row].as_py() for column in self.table.columns))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subjects) and self.table.equals(other.table)


@dataclass(frozen=True, slots=True)
class Response:
    """The option probabilities that one model gave to one question under one view."""

    question_id: str
    model: str
    view: str
    probabilities: Sequence[float]


class ModelSetup(Schema):
    """The checkpoint and frame settings behind one model and view. None means unknown."""

    model_revision: str | None = None
    frame_budget: int | None = None
    frame_size: int | None = None


ModelSetups = Mapping[str, Mapping[str, ModelSetup]]  # by model and view


@dataclass(frozen=True, eq=False)
class Responses:
    """The probabilities of a whole panel, with the questions, models and views that index them.

    All three are sorted, so the order of the input changes no result. Methods take a model as its
    index in `models`, and rows as indices in `subjects`.
    """

    subjects: Subjects
    models: tuple[str, ...]
    views: tuple[str, ...]  # the base view first
    # Question x model x view x option. NaN for a missing response, 0 past a question's options.
    probabilities: Floats
    setups: ModelSetups = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "subjects", Subjects.of(self.subjects))  # release 0.1 took a tuple

    @classmethod
    def gather(
        cls,
        subjects: Iterable[QuestionInfo],
        responses: Sequence[Response],
        setups: ModelSetups | None = None,
    ) -> "Responses":
        """Build the array from single responses. Questions with no response are left out."""
        calls = {name: [getattr(one, name) for one in responses] for name in Response.__slots__}
        return cls.from_calls(Subjects.of(subjects).table, pa.table(calls), setups)

    @classmethod
    def from_calls(
        cls, subjects: pa.Table, calls: pa.Table, setups: ModelSetups | None = None
    ) -> "Responses":
        """Build the array from a table with `question_id`, `model`, `view` and `probabilities`.

        `subjects` has the columns of `Subjects`. Calls whose probabilities are null are left out,
        and so are the questions that then have no response.
        """
        lists, names = calls["probabilities"], calls.select(["question_id", "model", "view"])
        if lists.null_count:
            names = names.filter(lists.is_valid())
        ids, question = numbered(names["question_id"])
        kept = Subjects(subjects.take(pc.index_in(ids, subjects["question_id"].cast(pa.string()))))
        blank, cells = cls._blank(kept, question, names)
        flat, done = blank.probabilities.reshape(-1, blank.probabilities.shape[3]), 0
        for batch in calls.select(["probabilities"]).to_batches(_BATCH_ROWS):
            given = batch[0].drop_null()
            padded = np.zeros((len(given), flat.shape[1]))
            offered = np.arange(flat.shape[1]) < given.value_lengths().to_numpy()[:, None]
            padded[offered] = given.flatten().to_numpy()
            flat[cells[done : done + len(given)]] = padded
            done += len(given)
        return replace(blank, setups=setups or {})

    @classmethod
    def from_table(cls, table: pa.Table) -> "Responses":
        """Read a table that `to_table` wrote. Its texts may be dictionary-encoded."""
        options = [name for name in table.column_names if name.startswith("p_")]
        ids, question = numbered(table["question_id"])
        first = first_rows(question, len(ids))
        counts = sum(table[name].is_valid().to_numpy()[first].astype(int) for name in options)
        about = {
            name: counts if name == "option_count" else table[name].take(first)
            for name in Subjects.SCHEMA.names
        }
        blank, cells = cls._blank(Subjects(pa.table(about)), question, table)
        _, models, views, width = blank.probabilities.shape
        for option, name in enumerate(options[:width]):
            blank.probabilities.reshape(-1, width)[cells, option] = table[name].fill_null(0)
        first = first_rows(cells % (models * views), models * views)
        given = table.select(["model", "view", *ModelSetup.model_fields])
        setups: dict[str, dict[str, ModelSetup]] = {}
        for row in given.take(first[first < len(table)]).to_pylist():
            model, view = row.pop("model"), row.pop("view")
            setups.setdefault(model, {})[view] = ModelSetup(**row)
        return replace(blank, setups=setups)

    @classmethod
    def _blank(
        cls, subjects: Subjects, question: NDArray[np.int32], calls: pa.Table
    ) -> tuple["Responses", Ints]:
        """Return responses that are all missing, and the place of each call's among them."""
        (models, model), (named, view) = numbered(calls["model"]), numbered(calls["view"])
        views = (BASE_VIEW, *(name for name in named.to_pylist() if name != BASE_VIEW))
        view = np.array([views.index(name) for name in named.to_pylist()], np.int32)[view]
        shape = (len(subjects), len(models), len(views))
        cube = np.full((*shape, pc.max(subjects.table["option_count"]).as_py()), np.nan)
        cells = np.ravel_multi_index((question, model, view), shape)
        return cls(subjects, tuple(models.to_pylist()), views, cube), cells

    def to_table(self) -> pa.Table:
        """Return a table with a row for each response that is present."""
        return pa.concat_tables(self.table_parts())

    def table_parts(self) -> Iterator[pa.Table]:
        """Yield the rows of `to_table` in parts of a bounded size."""
        step = max(1, _BATCH_ROWS // (len(self.models) * len(self.views)))
        for start in range(0, max(1, len(self.subjects)), step):
            question, model, view = np.nonzero(self.present[start : start + step])
            yield self._table(question + start, model, view)

    def _table(self, question: Ints, model: Ints, view: Ints) -> pa.Table:
        about = self.subjects.table.take(question)
        columns = {name: about[name] for name in ("question_id", "group_id", "split")}
        columns["model"] = pa.array(self.models).take(model)
        columns["view"] = pa.array(self.views).take(view)
        for option, values in enumerate(self.probabilities[question, model, view].T):
            absent = self.option_counts[question] <= option
            columns[f"p_{LETTERS[option]}"] = pa.array(values, mask=absent)
        columns |= {name: about[name] for name in ("category", "media_checksum")}
        setups = [self.setup(name, seen) for name in self.models for seen in self.views]
        for name in ModelSetup.model_fields:
            kind = pa.string() if name == "model_revision" else pa.int64()
            listed = pa.array([getattr(setup, name) for setup in setups], kind)
            columns[name] = listed.take(model * len(self.views) + view)
        return pa.table(columns)

    def aligned(self, models: Sequence[str], views: Sequence[str]) -> "Responses":
        """Return these responses for the given models and views. Unknown ones are missing."""
        questions, _, _, width = self.probabilities.shape
        chosen = np.full((questions, len(models), len(views), width), np.nan)
        for (model, name), (view, seen) in product(enumerate(models), enumerate(views)):
            if name in self.models and seen in self.views:
                own = self.probabilities[:, self.models.index(name), self.views.index(seen)]
                chosen[:, model, view] = own
        return Responses(self.subjects, tuple(models), tuple(views), chosen, self.setups)

    def take(self, rows: Ints) -> "Responses":
        """Return the responses to some of the questions."""
        subjects, width = self.subjects.take(rows), self.option_counts[rows].max(initial=2)
        return replace(self, subjects=subjects, probabilities=self.probabilities[rows, ..., :width])

    def setup(self, model: str, view: str) -> ModelSetup:
        return self.setups.get(model, {}).get(view) or ModelSetup()

    @cached_property
    def present(self) -> Bools:
        """Whether there is a response, by question, model and view."""
        return ~np.isnan(self.probabilities[..., 0])

    @cached_property
    def option_counts(self) -> Ints:
        return np.asarray(self.subjects.table["option_count"])

    @cached_property
    def videos(self) -> Ints:
        """Each question's video (its group) as a number, in the order of the group ids."""
        return numbered(self.subjects.table["group_id"])[1].astype(np.int64)

    @cached_property
    def splits(self) -> NDArray[np.str_]:
        names, places = numbered(self.subjects.table["split"])
        return np.array(names.to_pylist(), dtype=str)[places]

    @cached_property
    def tasks(self) -> dict[str, Ints]:
        """The rows of each category."""
        names, places = numbered(self.subjects.table["category"])
        order = np.argsort(places, kind="stable")
        starts = np.searchsorted(places[order], np.arange(len(names)))
        rows = zip(names.to_pylist(), np.split(order, starts)[1:], strict=True)
        return {task: own for task, own in rows if task}

    def videos_of(self, split: Split) -> Ints:
        """Return the numbers of the videos in one split."""
        return np.unique(self.videos[self.splits == split])

    def given_setups(self) -> dict[str, dict[str, ModelSetup]]:
        """Return each model's setups, for the views under which it has a response."""
        given = np.asarray(self.present.any(axis=0))
        return {
            name: {view: self.setup(name, view) for view in compress(self.views, given[model])}
            for model, name in enumerate(self.models)
        }

    def gaps(self) -> list[str]:
        """Return a warning for each model that left questions unanswered."""
        total = len(self.subjects)
        return [
            f"{model} has no answer to {total - count} of {total} questions; its confidence "
            "figures omit them."
            for model, count in zip(self.models, self.present[:, :, 0].sum(axis=0), strict=True)
            if count < total
        ]

    def rows(self, model: int, split: Split | None = None) -> Ints:
        """Return the rows that the model answered, in one split or in all."""
        return np.flatnonzero(self.present[:, model, 0] & (split is None or self.splits == split))

    def answers(self, model: int, rows: Ints | slice = slice(None)) -> Ints:
        """Return the model's most probable option under the base view; the first on a tie."""
        return np.asarray(self.probabilities[rows, model, 0].argmax(axis=1))

    def original_scores(self, model: int, rows: Ints | slice = slice(None)) -> Floats:
        """Return the model's own confidence: the probability that it gave its answer."""
        return np.asarray(self.probabilities[rows, model, 0].max(axis=1))

    def gold(self, rows: Ints, labels: Mapping[str, str]) -> Ints:
        """Return the index of each row's right option."""
        ids = self.subjects.table["question_id"].take(rows).to_numpy()
        return np.fromiter(map(_OPTION_OF.__getitem__, map(labels.__getitem__, ids)), np.int64)
