"""Pairing two runs: their models by name, and each model's answers by question."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.comparison.grading import GradedRun
from reelcheck.comparison.questions import same_questions
from reelcheck.reliability.columns import numbered
from reelcheck.results.protocol import Protocol
from reelcheck.runs.columns import among, differs, places_in
from reelcheck.spec.analysis import Metric, Regression
from reelcheck.spec.evaluation import SAMPLE1
from reelcheck.stats.aurc import Bools, Ints
from reelcheck.stats.paired import Pairs


def watched_models(run: GradedRun, settings: Regression) -> list[str]:
    """Return the models to compare: those in the settings, or by default all but sample 1.

    Sample 1 would be a second test of much the same thing as the routed answer.
    """
    usual = [m for m in run.models if m != SAMPLE1 and counted(run, m, settings.metric).any()]
    return list(dict.fromkeys(settings.models or usual))


def counted(run: GradedRun, model: str, metric: Metric) -> Bools:
    """Return which of the model's answers this metric covers."""
    answers = run.answers_of(model)
    if metric == "accuracy":
        return np.ones(len(answers), bool)
    is_scored: Bools = np.asarray(answers["score"].is_valid(), bool)
    return is_scored & among(answers["split"], ["test"])


def renamed(run: GradedRun, old_names: Mapping[str, str]) -> GradedRun:
    """Return the run with some models under new names. `old_names` maps each new name to an old."""
    names = {name: name for name in run.models if name not in old_names.values()} | dict(old_names)
    settings = {key: value for key, value in run.settings.items() if not key.startswith("panel.")}
    for new, old in names.items():
        prefix = f"panel.{old}."
        own = (key for key in run.settings if key.startswith(prefix))
        settings |= {f"panel.{new}.{key.removeprefix(prefix)}": run.settings[key] for key in own}
    models = {new: run.models[old] for new, old in names.items()}
    return replace(run, models=models, settings=settings, old_names=old_names)


@dataclass(frozen=True)
class Pairing:
    """One model's answers in its baseline and in the run.

    It compares the unchanged questions on which both runs have the metric, in the order of their
    ids. Each mask has an item for each of those.
    """

    before: GradedRun
    after: GradedRun
    model: str
    metric: Metric

    @property
    def protocols(self) -> tuple[Protocol | None, Protocol | None]:
        return self.before.protocol_behind(self.model), self.after.protocol_behind(self.model)

    @property
    def expected(self) -> int:
        """How many questions the baseline has."""
        return int(counted(self.before, self.model, self.metric).sum())

    @property
    def compared(self) -> int:
        return len(self._rows[0])

    def both(self, column: str) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        """Return a column of the compared answers, from the baseline and from the run."""
        old, new = (run.answers_of(self.model)[column] for run in (self.before, self.after))
        return old.take(self._rows[0]), new.take(self._rows[1])

    @cached_property
    def pairs(self) -> Pairs:
        scores = "score" if self.metric == "aurc" else "original_score"
        old_unknown, new_unknown = self._without_video
        return Pairs(
            correct=self._array("correct"),
            video=_video_numbers(self.both("group_id")[0 if old_unknown < new_unknown else 1]),
            scores=None if self.metric == "accuracy" else self._array(scores),
        )

    @cached_property
    def same_replies(self) -> Bools:
        """Where the two answers rest on one stored reply from a server."""
        (rows, old), (_, new) = map(_replies_by_row, self.both("replies"))
        return np.isin(np.arange(self.compared), rows[among(old, new)])

    @property
    def lost_before(self) -> Bools:
        """Where the baseline's call failed, or it had no row."""
        return np.asarray(self.both("is_lost")[0], bool)

    @property
    def lost_twice(self) -> Bools:
        """Those of `lost_before` that the run lost too."""
        return np.asarray(pc.and_(*self.both("is_lost")), bool)

    @property
    def ungrouped(self) -> int:
        """How many compared questions lack a video, in the run that knows more of them."""
        return min(self._without_video)

    @property
    def is_replayed(self) -> bool:
        """Whether the run only repeats a finished one, so that the model's server was not asked."""
        return self.after.is_repeat and bool(_lengths(self.both("replies")[1]).any())

    @cached_property
    def unchanged(self) -> bool:
        """Whether the same local weights saw the same inputs in both runs, and answered alike."""
        if self.metric != "accuracy" or differs(*self.both("letter")).any():
            return False
        if any(_lengths(replies).any() for replies in self.both("replies")):
            return False
        old, new = self.both("local_keys")
        return bool(_lengths(old).all()) and not differs(old, new).any()

    @property
    def cautious_pairs(self) -> Pairs:
        """All the baseline's questions, as wrong now unless the run shows them to be right.

        Leaving the others out could hide a drop as large as their share. So could an answer that
        the baseline lost, which therefore counts as right. One that both runs lost says nothing.
        """
        before, rows = self.before.models[self.model], self._rows[0]
        shown, kept = np.zeros(len(before), bool), np.ones(len(before), bool)
        shown[rows] = self.pairs.correct[1] & ~self.same_replies
        kept[rows] = ~self.lost_twice
        kept = kept if kept.any() else ~kept
        was_right = np.asarray(pc.or_(before["correct"], before["is_lost"]))
        video = _video_numbers(before["group_id"].filter(kept))
        return Pairs(np.array([was_right[kept], shown[kept]]), video)

    @cached_property
    def _rows(self) -> list[Ints]:
        """The rows of the compared answers in each run."""
        ids = pa.array(same_questions(self.before, self.after), pa.string())
        kept, rows = np.ones(len(ids), bool), []
        for run in (self.before, self.after):
            rows.append(own := places_in(ids, run.answers_of(self.model)["question_id"]))
            kept &= np.append(counted(run, self.model, self.metric), False)[own]
        return [own[kept] for own in rows]

    @cached_property
    def _without_video(self) -> list[int]:
        ids = self.both("question_id")[0]
        return [int(among(ids, run.ungrouped).sum()) for run in (self.before, self.after)]

    def _array(self, column: str) -> np.ndarray:
        return np.array([own.to_numpy() for own in self.both(column)])


def _lengths(lists: pa.ChunkedArray) -> Ints:
    return np.asarray(pc.fill_null(pc.list_value_length(lists), 0))


def _replies_by_row(replies: pa.ChunkedArray) -> tuple[Ints, pa.ChunkedArray]:
    """Return the row of each reply, and its name with that row in front."""
    rows = pc.list_parent_indices(replies)
    names = pc.binary_join_element_wise(rows.cast(pa.string()), pc.list_flatten(replies), " ")
    return np.asarray(rows), names


def _video_numbers(groups: pa.ChunkedArray) -> Ints:
    return numbered(groups)[1].astype(np.int64)
