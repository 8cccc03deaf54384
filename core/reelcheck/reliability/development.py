"""Training data from earlier labelled runs, without the videos that the target dataset has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.datasets.types import LETTERS
from reelcheck.errors import InputError
from reelcheck.reliability.answers import ModelAnswers, has_both_classes
from reelcheck.reliability.columns import first_rows, numbered
from reelcheck.reliability.estimators import BoostedTrees, fit_boosted_trees
from reelcheck.reliability.features import feature_matrix
from reelcheck.reliability.responses import QuestionInfo, Responses, Subjects
from reelcheck.results.decision import DevelopmentUse
from reelcheck.spec.target_check import DevelopmentHgb
from reelcheck.stats.aurc import Bools, Floats


@dataclass(frozen=True)
class LabelledRun:
    """An earlier run's responses, with the right letter of each labelled question."""

    name: str
    responses: Responses
    labels: Mapping[str, str]

    def answers(self) -> list[ModelAnswers]:
        models = range(len(self.responses.models))
        return [ModelAnswers.of(self.responses, model, None, self.labels) for model in models]


@dataclass(frozen=True, eq=False)
class DevelopmentRows:
    """The training rows: every model's answers in every development run, ordered as `uses`."""

    uses: list[DevelopmentUse] = field(default_factory=list)
    runs: list[LabelledRun] = field(default_factory=list)  # with the target's models and views
    _trees: dict[DevelopmentHgb, BoostedTrees] = field(default_factory=dict)

    @cached_property
    def features(self) -> Floats:
        return self.pooled(feature_matrix)

    def pooled(self, features: Callable[[Responses, int], Floats]) -> Floats:
        """Return the given features of all the training rows."""
        each = [answers for run in self.runs for answers in run.answers()]
        return np.concatenate([features(one.responses, one.model_index)[one.rows] for one in each])

    @cached_property
    def correct(self) -> Bools:
        parts = [answers.correct for run in self.runs for answers in run.answers()]
        return np.concatenate([np.empty(0, dtype=bool), *parts])

    @property
    def weights(self) -> Floats:
        """Weights that make the runs count equally. Their mean is 1, as the L2 penalty assumes."""
        sizes = np.array([use.rows for use in self.uses if use.rows])
        return np.repeat(sizes.sum() / len(sizes) / sizes, sizes)

    def trees(self, settings: DevelopmentHgb) -> BoostedTrees | None:
        """Return the trees fitted on these rows, or None unless they hold both classes."""
        if settings not in self._trees and has_both_classes(self.correct):
            self._trees[settings] = fit_boosted_trees(
                self.features, self.correct, self.weights, settings
            )
        return self._trees.get(settings)

    def to_table(self) -> pa.Table:
        tables = [pa.table({"run": pa.array([], pa.string())})]
        for run in self.runs:
            table = run.responses.to_table()
            gold = run.responses.gold(np.arange(len(run.responses.subjects)), run.labels)
            answers = np.repeat(gold, run.responses.present.sum(axis=(1, 2)))
            table = table.append_column("answer", pa.array(list(LETTERS)).take(answers))
            tables.append(table.append_column("run", pa.repeat(run.name, len(table))))
        return pa.concat_tables(tables, promote_options="default")

    @classmethod
    def from_table(
        cls, uses: list[DevelopmentUse], table: pa.Table, target: Responses
    ) -> "DevelopmentRows":
        runs = []
        for use in (use for use in uses if use.rows):
            own = table.filter(pc.field("run") == use.name)
            ids, question = numbered(own["question_id"])
            letters = own["answer"].take(first_rows(question, len(ids)))
            labels = zip(ids.to_pylist(), letters.to_pylist(), strict=True)
            responses = Responses.from_table(own).aligned(target.models, target.views)
            runs.append(LabelledRun(use.name, responses, dict(labels)))
        return cls(uses, runs)


def require_usable(run: LabelledRun, models: Sequence[str]) -> None:
    """Raise `InputError` unless the run has labels and all of these models."""
    if missing := [model for model in models if model not in run.responses.models]:
        raise InputError(
            f"development run {run.name} has no model named {', '.join(missing)}; models are "
            f"matched by name, and it has {', '.join(run.responses.models)}"
        )
    if not run.labels:
        raise InputError(f"development run {run.name} has no labelled questions")


def development_rows(runs: Sequence[LabelledRun], target: Responses) -> DevelopmentRows:
    """Return the runs' labelled answers, less those on videos that would leak from the target."""
    found = DevelopmentRows()
    for run in sorted(runs, key=lambda run: run.name):
        require_usable(run, target.models)
        responses = run.responses.aligned(target.models, target.views)
        leaks = shares_footage(responses.subjects, target.subjects)
        labelled = _among(responses.subjects.table["question_id"], pa.array(list(run.labels)))
        answers = responses.present[:, :, 0].sum(axis=1) * labelled
        by_name_only = leaks & ~_shares_a_file(responses.subjects, target.subjects)
        use = DevelopmentUse(
            name=run.name,
            rows=answers[~leaks].sum(),
            dropped_rows=answers[leaks].sum(),
            namesake_rows=answers[by_name_only].sum(),
        )
        found.uses.append(use)
        if use.rows:
            kept = responses.take(np.flatnonzero((answers > 0) & ~leaks))
            found.runs.append(LabelledRun(run.name, kept, run.labels))
    return found


def shares_footage(subjects: Sequence[QuestionInfo], others: Sequence[QuestionInfo]) -> Bools:
    """Return whether each question's video has the name or the checksum of one of `others`."""
    own, theirs = Subjects.of(subjects), Subjects.of(others)
    same_name = _among(own.table["group_id"], theirs.table["group_id"])
    return np.asarray(same_name | _shares_a_file(own, theirs))


def _shares_a_file(subjects: Subjects, others: Subjects) -> Bools:
    """Return whether each question's group has a file of `others`, going by checksums."""
    groups = subjects.table["group_id"]
    same_file = _among(subjects.table["media_checksum"], others.table["media_checksum"])
    return _among(groups, groups.filter(same_file))


def _among(texts: pa.ChunkedArray, others: pa.Array | pa.ChunkedArray) -> Bools:
    return np.asarray(pc.is_in(texts, others, skip_nulls=True), dtype=bool)
