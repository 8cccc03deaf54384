"""Training rows from earlier labelled runs, less any that would leak the target's labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.errors import InputError
from reelcheck.reliability.estimators import BoostedTrees, fit_boosted_trees
from reelcheck.reliability.evidence import has_both_classes
from reelcheck.reliability.features import feature_matrix
from reelcheck.reliability.responses import QuestionInfo, Responses
from reelcheck.results.decision import DevelopmentUse
from reelcheck.spec.evaluation import DevelopmentHgb
from reelcheck.stats.aurc import Bools, Floats
from reelcheck.stats.threads import one_thread


@dataclass(frozen=True)
class LabelledRun:
    name: str
    responses: Responses
    labels: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class DevelopmentRows:
    """All models of all runs, pooled in the order of `uses`."""

    uses: list[DevelopmentUse] = field(default_factory=list)
    runs: list[LabelledRun] = field(default_factory=list)  # what is left, in the target's shape
    _trees: dict[DevelopmentHgb, BoostedTrees] = field(default_factory=dict)

    @cached_property
    def features(self) -> Floats:
        return self.pooled(feature_matrix)

    def pooled(self, features: Callable[[Responses, int], Floats]) -> Floats:
        return np.concatenate(
            [
                features(run.responses, model)[run.responses.rows(model)]
                for run in self.runs
                for model in range(len(run.responses.models))
            ]
        )

    @cached_property
    def correct(self) -> Bools:
        parts = [
            run.responses.correct(model, run.responses.rows(model), run.labels)
            for run in self.runs
            for model in range(len(run.responses.models))
        ]
        return np.concatenate([np.empty(0, dtype=bool), *parts])

    @property
    def weights(self) -> Floats:
        """Runs weigh equally, and the mean is 1 so that the l2 penalty keeps its scale."""
        sizes = np.array([use.rows for use in self.uses if use.rows])
        return np.repeat(sizes.sum() / len(sizes) / sizes, sizes)

    def trees(self, settings: DevelopmentHgb) -> BoostedTrees | None:
        if settings not in self._trees and has_both_classes(self.correct):
            with one_thread():
                self._trees[settings] = fit_boosted_trees(
                    self.features, self.correct, self.weights, settings
                )
        return self._trees.get(settings)

    def to_table(self) -> pa.Table:
        tables = [pa.table({"run": pa.array([], pa.string())})]
        for run in self.runs:
            table = run.responses.to_table()
            answers = [run.labels[key] for key in table["question_id"].to_pylist()]
            table = table.append_column("answer", pa.array(answers, pa.string()))
            tables.append(table.append_column("run", pa.repeat(run.name, len(table))))
        return pa.concat_tables(tables, promote_options="default")

    @classmethod
    def from_table(
        cls, uses: list[DevelopmentUse], table: pa.Table, target: Responses
    ) -> "DevelopmentRows":
        runs = []
        for use in (use for use in uses if use.rows):
            own = table.filter(pc.field("run") == use.name)
            labels = zip(own["question_id"].to_pylist(), own["answer"].to_pylist(), strict=True)
            responses = Responses.from_table(own).aligned(target.models, target.views)
            runs.append(LabelledRun(use.name, responses, dict(labels)))
        return cls(uses, runs)


def require_usable(run: LabelledRun, models: Sequence[str]) -> None:
    if missing := [model for model in models if model not in run.responses.models]:
        raise InputError(
            f"development run {run.name} has no model named {', '.join(missing)}; models are "
            f"matched by name, and it has {', '.join(run.responses.models)}"
        )
    if not run.labels:
        raise InputError(f"development run {run.name} has no labelled questions")


def development_rows(runs: Sequence[LabelledRun], target: Responses) -> DevelopmentRows:
    found = DevelopmentRows()
    for run in sorted(runs, key=lambda run: run.name):
        require_usable(run, target.models)
        responses = run.responses.aligned(target.models, target.views)
        leaks = shares_footage(responses.subjects, target.subjects)
        labelled = np.array([s.question_id in run.labels for s in responses.subjects])
        answers = responses.present[:, :, 0].sum(axis=1) * labelled
        use = DevelopmentUse(
            name=run.name,
            rows=answers[~leaks].sum(),
            dropped_rows=answers[leaks].sum(),
            namesake_rows=answers[leaks & _namesakes(responses.subjects, target.subjects)].sum(),
        )
        found.uses.append(use)
        if use.rows:
            kept = responses.take(np.flatnonzero((answers > 0) & ~leaks))
            found.runs.append(LabelledRun(run.name, kept, run.labels))
    return found


def shares_footage(subjects: Sequence[QuestionInfo], others: Sequence[QuestionInfo]) -> Bools:
    """Whether each subject's group has a name or a file of the others."""
    groups = {subject.group_id for subject in others}
    checksums = {subject.media_checksum for subject in others} - {None}
    groups |= {s.group_id for s in subjects if s.media_checksum in checksums}
    return np.array([subject.group_id in groups for subject in subjects], dtype=bool)


def _namesakes(subjects: Sequence[QuestionInfo], target: Sequence[QuestionInfo]) -> Bools:
    """Those whose group has none of the target's files, whatever it is called."""
    checksums = {subject.media_checksum for subject in target} - {None}
    copied = {s.group_id for s in subjects if s.media_checksum in checksums}
    return np.array([s.group_id not in copied for s in subjects])
