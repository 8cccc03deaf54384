"""Every model's option probabilities under every view, with no labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from reelcheck.datasets.types import LETTERS, Split
from reelcheck.reliability.aurc import Bools, Floats, Ints

BASE_VIEW = "base"


@dataclass(frozen=True, slots=True)
class Subject:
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


@dataclass(frozen=True, eq=False)
class Responses:
    """Questions, models and views are sorted, so the order they came in changes nothing."""

    subjects: tuple[Subject, ...]
    models: tuple[str, ...]
    views: tuple[str, ...]  # the base view first
    # Question x model x view x option. NaN for a missing response, 0 past a question's options.
    probabilities: Floats

    @classmethod
    def gather(cls, subjects: Iterable[Subject], responses: Sequence[Response]) -> "Responses":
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
        return cls(tuple(ordered), tuple(models), tuple(views), cube)

    @classmethod
    def from_table(cls, table: pa.Table) -> "Responses":
        """The inverse of `to_table`."""
        columns = table.to_pydict()
        lists = zip(*(columns[name] for name in columns if name.startswith("p_")), strict=True)
        subjects, responses = {}, []
        for row, padded in enumerate(lists):
            key = columns["question_id"][row]
            probabilities = [p for p in padded if p is not None]
            responses.append(
                Response(key, columns["model"][row], columns["view"][row], probabilities)
            )
            if key not in subjects:
                subjects[key] = Subject(
                    question_id=key,
                    group_id=columns["group_id"][row],
                    split=columns["split"][row],
                    option_count=len(probabilities),
                    category=columns["category"][row],
                    media_checksum=columns["media_checksum"][row],
                )
        return cls.gather(subjects.values(), responses)

    def to_table(self) -> pa.Table:
        question, model, view = np.nonzero(self.present)

        def of_subject(field: str) -> pa.Array:
            values = [getattr(subject, field) for subject in self.subjects]
            return pa.array(values, pa.string()).take(question)

        columns = {field: of_subject(field) for field in ("question_id", "group_id", "split")}
        columns["model"] = pa.array(self.models).take(model)
        columns["view"] = pa.array(self.views).take(view)
        for option, values in enumerate(self.probabilities[question, model, view].T):
            absent = self.option_counts[question] <= option
            columns[f"p_{LETTERS[option]}"] = pa.array(values, mask=absent)
        columns |= {field: of_subject(field) for field in ("category", "media_checksum")}
        return pa.table(columns)

    def aligned(self, models: Sequence[str], views: Sequence[str]) -> "Responses":
        """These responses in the shape of another panel. Views that they lack are missing."""
        chosen = self.probabilities[:, [self.models.index(model) for model in models]]
        absent = np.full_like(chosen[:, :, 0], np.nan)
        layers = [chosen[:, :, self.views.index(v)] if v in self.views else absent for v in views]
        return Responses(self.subjects, tuple(models), tuple(views), np.stack(layers, axis=2))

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

    def rows(self, model: int, split: Split | None = None) -> Ints:
        """The questions to which this model gave an answer."""
        wanted = np.array([split in (None, subject.split) for subject in self.subjects])
        return np.flatnonzero(self.present[:, model, 0] & wanted)

    def answers(self, model: int) -> Ints:
        """The argmax of the base view; the first option on a tie."""
        return np.asarray(self.probabilities[:, model, 0].argmax(axis=1))

    def original_scores(self, model: int) -> Floats:
        return np.asarray(self.probabilities[:, model, 0].max(axis=1))

    def correct(self, model: int, rows: Ints, labels: Mapping[str, str]) -> Bools:
        gold = [LETTERS.index(labels[self.subjects[row].question_id]) for row in rows]
        return np.asarray(self.answers(model)[rows] == np.array(gold, dtype=np.int64))
