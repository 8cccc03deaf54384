"""Every model's option probabilities under every view, with no labels."""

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
    """What the statistics know about a question."""

    question_id: str
    group_id: str
    split: Split
    option_count: int
    category: str | None = None
    media_checksum: str | None = None


@dataclass(frozen=True, slots=True)
class Response:
    question_id: str
    model: str
    view: str
    probabilities: Sequence[float]


class ModelSetup(Schema):
    """What stands behind one model's name under one view, as far as that is known."""

    model_revision: str | None = None
    frame_budget: int | None = None
    frame_size: int | None = None


ModelSetups = Mapping[str, Mapping[str, ModelSetup]]  # by model and view


@dataclass(frozen=True, eq=False)
class Responses:
    """Questions, models and views are sorted, so the order they came in changes nothing."""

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
        answered = {response.question_id for response in responses}
        ordered = sorted(
            (subject for subject in subjects if subject.question_id in answered),
            key=lambda subject: subject.question_id,
        )
        models = sorted({response.model for response in responses})
        views = [BASE_VIEW, *sorted({response.view for response in responses} - {BASE_VIEW})]
        width = max(subject.option_count for subject in ordered)
        row_of = {subject.question_id: row for row, subject in enumerate(ordered)}
        cube = np.full((len(ordered), len(models), len(views), width), np.nan)
        for item in responses:
            padded = [*item.probabilities, *[0.0] * (width - len(item.probabilities))]
            cube[row_of[item.question_id], models.index(item.model), views.index(item.view)] = (
                padded
            )
        return cls(tuple(ordered), tuple(models), tuple(views), cube, setups or {})

    @classmethod
    def from_table(cls, table: pa.Table) -> "Responses":
        """The inverse of `to_table`."""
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
                setups[model][view] = ModelSetup(
                    **{f: columns[f][row] for f in ModelSetup.model_fields}
                )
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
        question, model, view = np.nonzero(self.present)

        def of_subject(name: str) -> pa.Array:
            values = [getattr(subject, name) for subject in self.subjects]
            return pa.array(values, pa.string()).take(question)

        columns = {field: of_subject(field) for field in ("question_id", "group_id", "split")}
        columns["model"] = pa.array(self.models).take(model)
        columns["view"] = pa.array(self.views).take(view)
        for option, values in enumerate(self.probabilities[question, model, view].T):
            absent = self.option_counts[question] <= option
            columns[f"p_{LETTERS[option]}"] = pa.array(values, mask=absent)
        columns |= {field: of_subject(field) for field in ("category", "media_checksum")}
        setups = [self.setup(name, seen) for name in self.models for seen in self.views]
        for name in ModelSetup.model_fields:
            kind = pa.string() if name == "model_revision" else pa.int64()
            listed = pa.array([getattr(setup, name) for setup in setups], kind)
            columns[name] = listed.take(model * len(self.views) + view)
        return pa.table(columns)

    def aligned(self, models: Sequence[str], views: Sequence[str]) -> "Responses":
        """These responses in the shape of another panel. What they lack is missing."""
        padded = np.pad(
            self.probabilities, [(0, 0), (0, 1), (0, 1), (0, 0)], constant_values=np.nan
        )
        of_models = [self.models.index(name) if name in self.models else -1 for name in models]
        of_views = [self.views.index(name) if name in self.views else -1 for name in views]
        chosen = np.ascontiguousarray(padded[:, of_models][:, :, of_views])
        return Responses(self.subjects, tuple(models), tuple(views), chosen, self.setups)

    def take(self, rows: Ints) -> "Responses":
        subjects = tuple(self.subjects[row] for row in rows)
        width = max((subject.option_count for subject in subjects), default=2)
        return replace(self, subjects=subjects, probabilities=self.probabilities[rows, ..., :width])

    def setup(self, model: str, view: str) -> ModelSetup:
        return self.setups.get(model, {}).get(view) or ModelSetup()

    @cached_property
    def present(self) -> Bools:
        return ~np.isnan(self.probabilities[..., 0])

    @cached_property
    def option_counts(self) -> Ints:
        return np.array([subject.option_count for subject in self.subjects])

    @cached_property
    def videos(self) -> Ints:
        """Each question's group as a number, in the order of the group ids."""
        groups = [subject.group_id for subject in self.subjects]
        number = {group: rank for rank, group in enumerate(sorted(set(groups)))}
        return np.array([number[group] for group in groups])

    @cached_property
    def splits(self) -> NDArray[np.str_]:
        return np.array([subject.split for subject in self.subjects], dtype=str)

    @cached_property
    def tasks(self) -> dict[str, Ints]:
        rows = defaultdict(list)
        for row, subject in enumerate(self.subjects):
            if subject.category:
                rows[subject.category].append(row)
        return {task: np.array(rows[task]) for task in sorted(rows)}

    def videos_of(self, split: Split) -> Ints:
        return np.unique(self.videos[self.splits == split])

    def given_setups(self) -> dict[str, dict[str, ModelSetup]]:
        """For each model, those of the views under which it has a response."""
        given = np.asarray(self.present.any(axis=0))
        return {
            name: {view: self.setup(name, view) for view in compress(self.views, given[model])}
            for model, name in enumerate(self.models)
        }

    def gaps(self) -> list[str]:
        total = len(self.subjects)
        return [
            f"{model} has no answer to {total - count} of {total} questions; its figures omit them."
            for model, count in zip(self.models, self.present[:, :, 0].sum(axis=0), strict=True)
            if count < total
        ]

    def rows(self, model: int, split: Split | None = None) -> Ints:
        """The questions to which this model gave an answer."""
        return np.flatnonzero(self.present[:, model, 0] & (split is None or self.splits == split))

    def answers(self, model: int) -> Ints:
        """The argmax of the base view; the first option on a tie."""
        return np.asarray(self.probabilities[:, model, 0].argmax(axis=1))

    def original_scores(self, model: int) -> Floats:
        return np.asarray(self.probabilities[:, model, 0].max(axis=1))

    def correct(self, model: int, rows: Ints, labels: Mapping[str, str]) -> Bools:
        return np.asarray(self.answers(model)[rows] == self.gold(rows, labels))

    def gold(self, rows: Ints, labels: Mapping[str, str]) -> Ints:
        letters = (labels[self.subjects[row].question_id] for row in rows)
        return np.fromiter(map(LETTERS.index, letters), np.int64)
