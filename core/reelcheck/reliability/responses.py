"""All models' option probabilities under all views, as one array. It holds no labels."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reelcheck.base import Schema
from reelcheck.datasets.types import LETTERS, Split
from reelcheck.stats.aurc import Bools, Floats, Ints

BASE_VIEW = "base"


@dataclass(frozen=True, slots=True)
class QuestionInfo:
    """The metadata of a question that the statistics need: no text, video or label."""

    question_id: str
    group_id: str
    split: Split
    option_count: int
    category: str | None = None
    media_checksum: str | None = None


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

    subjects: tuple[QuestionInfo, ...]
    models: tuple[str, ...]
    views: tuple[str, ...]  # the base view first
    # Question x model x view x option. NaN for a missing response, 0 past a question's options.
    probabilities: Floats
    setups: ModelSetups = field(default_factory=dict)

    @classmethod
    def gather(
        cls,
        subjects: Iterable[QuestionInfo],
        responses: Sequence[Response],
        setups: ModelSetups | None = None,
    ) -> "Responses":
        """Build the array from single responses. Questions with no response are left out."""
        answered = {response.question_id for response in responses}
        kept = (info for info in subjects if info.question_id in answered)
        ordered = sorted(kept, key=lambda info: info.question_id)
        models = sorted({response.model for response in responses})
        views = [BASE_VIEW, *sorted({response.view for response in responses} - {BASE_VIEW})]
        width = max(info.option_count for info in ordered)
        row_of = {info.question_id: row for row, info in enumerate(ordered)}
        cube = np.full((len(ordered), len(models), len(views), width), np.nan)
        for item in responses:
            padded = [*item.probabilities, *[0.0] * (width - len(item.probabilities))]
            row = row_of[item.question_id]
            cube[row, models.index(item.model), views.index(item.view)] = padded
        return cls(tuple(ordered), tuple(models), tuple(views), cube, setups or {})

    @classmethod
    def from_table(cls, table: pa.Table) -> "Responses":
        """Read a table that `to_table` wrote."""
        columns = table.to_pydict()
        lists = zip(*(columns[name] for name in columns if name.startswith("p_")), strict=True)
        subjects, responses = {}, []
        setups: dict[str, dict[str, ModelSetup]] = {}
        for row, padded in enumerate(lists):
            key = columns["question_id"][row]
            probabilities = [p for p in padded if p is not None]
            model, view = columns["model"][row], columns["view"][row]
            responses.append(Response(key, model, view, probabilities))
            if view not in setups.setdefault(model, {}):
                known = {name: columns[name][row] for name in ModelSetup.model_fields}
                setups[model][view] = ModelSetup(**known)
            if key not in subjects:
                subjects[key] = QuestionInfo(
                    question_id=key,
                    group_id=columns["group_id"][row],
                    split=columns["split"][row],
                    option_count=len(probabilities),
                    category=columns["category"][row],
                    media_checksum=columns["media_checksum"][row],
                )
        return cls.gather(subjects.values(), responses, setups)

    def to_table(self) -> pa.Table:
        """Return a table with a row for each response that is present."""
        question, model, view = np.nonzero(self.present)

        def of_question(name: str) -> pa.Array:
            values = [getattr(info, name) for info in self.subjects]
            return pa.array(values, pa.string()).take(question)

        columns = {field: of_question(field) for field in ("question_id", "group_id", "split")}
        columns["model"] = pa.array(self.models).take(model)
        columns["view"] = pa.array(self.views).take(view)
        for option, values in enumerate(self.probabilities[question, model, view].T):
            absent = self.option_counts[question] <= option
            columns[f"p_{LETTERS[option]}"] = pa.array(values, mask=absent)
        columns |= {field: of_question(field) for field in ("category", "media_checksum")}
        setups = [self.setup(name, seen) for name in self.models for seen in self.views]
        for name in ModelSetup.model_fields:
            kind = pa.string() if name == "model_revision" else pa.int64()
            listed = pa.array([getattr(setup, name) for setup in setups], kind)
            columns[name] = listed.take(model * len(self.views) + view)
        return pa.table(columns)

    def aligned(self, models: Sequence[str], views: Sequence[str]) -> "Responses":
        """Return these responses for the given models and views. Unknown ones are missing."""
        one_more = [(0, 0), (0, 1), (0, 1), (0, 0)]  # index -1 is then an empty model or view
        padded = np.pad(self.probabilities, one_more, constant_values=np.nan)
        of_models = [self.models.index(name) if name in self.models else -1 for name in models]
        of_views = [self.views.index(name) if name in self.views else -1 for name in views]
        chosen = np.ascontiguousarray(padded[:, of_models][:, :, of_views])
        return Responses(self.subjects, tuple(models), tuple(views), chosen, self.setups)

    def take(self, rows: Ints) -> "Responses":
        """Return the responses to some of the questions."""
        subjects = tuple(self.subjects[row] for row in rows)
        width = max((info.option_count for info in subjects), default=2)
        return replace(self, subjects=subjects, probabilities=self.probabilities[rows, ..., :width])

    def setup(self, model: str, view: str) -> ModelSetup:
        return self.setups.get(model, {}).get(view) or ModelSetup()

    @cached_property
    def present(self) -> Bools:
        """Whether there is a response, by question, model and view."""
        return ~np.isnan(self.probabilities[..., 0])

    @cached_property
    def option_counts(self) -> Ints:
        return np.array([info.option_count for info in self.subjects])

    @cached_property
    def videos(self) -> Ints:
        """Each question's video (its group) as a number, in the order of the group ids."""
        groups = [info.group_id for info in self.subjects]
        number = {group: rank for rank, group in enumerate(sorted(set(groups)))}
        return np.array([number[group] for group in groups])

    @cached_property
    def splits(self) -> NDArray[np.str_]:
        return np.array([info.split for info in self.subjects], dtype=str)

    @cached_property
    def tasks(self) -> dict[str, Ints]:
        """The rows of each category."""
        rows = defaultdict(list)
        for row, info in enumerate(self.subjects):
            if info.category:
                rows[info.category].append(row)
        return {task: np.array(rows[task]) for task in sorted(rows)}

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
        letters = (labels[self.subjects[row].question_id] for row in rows)
        return np.fromiter(map(LETTERS.index, letters), np.int64)
