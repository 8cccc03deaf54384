"""Training rows from earlier labelled runs, less any that would leak the target's labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reelcheck.errors import InputError
from reelcheck.reliability.aurc import Bools, Floats
from reelcheck.reliability.decision import DevelopmentUse
from reelcheck.reliability.features import feature_matrix
from reelcheck.reliability.responses import Responses, Subject


@dataclass(frozen=True)
class LabelledRun:
    name: str
    responses: Responses
    labels: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class DevelopmentRows:
    """All models of all runs, pooled in the order of `uses`."""

    uses: list[DevelopmentUse]
    features: Floats
    correct: Bools

    @property
    def weights(self) -> Floats:
        """Runs weigh equally, and the mean is 1 so that the l2 penalty keeps its scale."""
        sizes = np.array([use.rows for use in self.uses if use.rows])
        return np.repeat(sizes.sum() / len(sizes) / sizes, sizes)

    def to_table(self) -> pa.Table:
        features = pa.array(self.features.tolist(), pa.list_(pa.float64()))
        return pa.table({"features": features, "correct": pa.array(self.correct, pa.bool_())})

    @classmethod
    def from_table(cls, uses: list[DevelopmentUse], table: pa.Table) -> "DevelopmentRows":
        columns = table.to_pydict()
        return cls(uses, np.array(columns["features"]), np.array(columns["correct"], dtype=bool))


def require_usable(run: LabelledRun, models: Sequence[str]) -> None:
    if missing := [model for model in models if model not in run.responses.models]:
        raise InputError(
            f"development run {run.name} has no model named {', '.join(missing)}; models are "
            f"matched by name, and it has {', '.join(run.responses.models)}"
        )
    if not run.labels:
        raise InputError(f"development run {run.name} has no labelled questions")


def development_rows(runs: Sequence[LabelledRun], target: Responses) -> DevelopmentRows:
    uses, features, correct = [], [], []
    for run in sorted(runs, key=lambda run: run.name):
        require_usable(run, target.models)
        responses = run.responses.aligned(target.models, target.views)
        leaking = _shared_groups(responses.subjects, target.subjects)
        labelled = np.array([s.question_id in run.labels for s in responses.subjects])
        leaks = np.array([s.group_id in leaking for s in responses.subjects])
        by_name = leaks & _namesakes(responses.subjects, target.subjects)
        kept = dropped = namesakes = 0
        for model in range(len(target.models)):
            usable = labelled & responses.present[:, model, 0]
            rows = np.flatnonzero(usable & ~leaks)
            features.append(feature_matrix(responses, model)[rows])
            correct.append(responses.correct(model, rows, run.labels))
            kept += len(rows)
            dropped += int((usable & leaks).sum())
            namesakes += int((usable & by_name).sum())
        uses.append(
            DevelopmentUse(name=run.name, rows=kept, dropped_rows=dropped, namesake_rows=namesakes)
        )
    if not runs:
        return DevelopmentRows([], np.empty((0, 0)), np.empty(0, dtype=bool))
    return DevelopmentRows(uses, np.concatenate(features), np.concatenate(correct))


def _shared_groups(subjects: Sequence[Subject], target: Sequence[Subject]) -> set[str]:
    groups = {subject.group_id for subject in target}
    checksums = {subject.media_checksum for subject in target} - {None}
    return {s.group_id for s in subjects if s.group_id in groups or s.media_checksum in checksums}


def _namesakes(subjects: Sequence[Subject], target: Sequence[Subject]) -> Bools:
    """Those whose group has none of the target's files, whatever it is called."""
    checksums = {subject.media_checksum for subject in target} - {None}
    copied = {s.group_id for s in subjects if s.media_checksum in checksums}
    return np.array([s.group_id not in copied for s in subjects])
