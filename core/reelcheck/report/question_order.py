"""The order in which a report lists the questions, and in which they get frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.runs.answers import where
from reelcheck.runs.audit_files import ranked_labels
from reelcheck.runs.columns import looked_up, tuples_in
from reelcheck.runs.output import ResultData, Results

CONFIDENT = 0.8
_PLACES_A_SUSPECT = 3


@dataclass(frozen=True)
class QuestionOrder:
    """A result's questions with the mistakes first, and its labels with the least likely first."""

    data: ResultData
    final: pa.Table  # the final answers, graded
    ids: pa.Array
    mistakes: int  # how many questions some model got wrong
    labels: pa.Table

    @classmethod
    def of(cls, results: Results, data: ResultData) -> "QuestionOrder":
        final = _graded(data)
        return cls(data, final, *_ordered(final), ranked_labels(results.folder))

    def for_frames(self) -> Iterator[str]:
        ids = (key for (key,) in tuples_in(pa.table({"id": self.ids}), "id"))
        return frames_first(ids, self.labels)


def frames_first(ids: Iterable[str], labels: pa.Table) -> Iterator[str]:
    """Yield the list's ids in the order in which they get frames. `labels` is their ranking.

    A label cannot be judged without the frames, so every third place goes to the next suspect.
    """
    suspects = where(labels.select(["question_id", "suspect"]), suspect=True)
    queues = iter(ids), (key for (key,) in tuples_in(suspects, "question_id"))
    given: set[str] = set()
    while True:
        turn = queues[len(given) % _PLACES_A_SUSPECT == _PLACES_A_SUSPECT - 1]
        if (key := next((key for key in turn if key not in given), None)) is None:
            break
        given.add(key)
        yield key
    yield from (key for key in queues[0] if key not in given)


def _graded(data: ResultData) -> pa.Table:
    """Return the final answers, each with its `gold`, and whether it is `correct` and `sure`.

    When the primary's samples all agree, their answer counts as just confident.
    """
    final = data.answers
    gold = looked_up(final["question_id"], data.labels)
    sureness = pc.fill_null(final["original_score"], 0.0)
    if data.plan and not data.plan.trigger:
        agreed = pc.and_(pc.invert(pc.fill_null(final["sent"], True)), pc.is_valid(final["letter"]))
        sureness = pc.if_else(agreed, CONFIDENT, sureness)
    correct = pc.equal(pc.fill_null(final["letter"], ""), gold)
    added = {"gold": gold, "correct": correct, "sureness": sureness}
    added["sure"] = pc.greater_equal(sureness, CONFIDENT)
    return pa.table({name: final[name] for name in final.column_names} | added)


def _ordered(final: pa.Table) -> tuple[pa.Array, int]:
    """Order the questions by their most confident wrong answer, then by how many are wrong."""
    wrong = pc.invert(pc.fill_null(final["correct"], True))
    worst = pc.if_else(wrong, final["sureness"], -1.0)
    each = pa.table({"id": final["question_id"], "worst": worst, "wrong": wrong})
    each = each.group_by("id").aggregate([("worst", "max"), ("wrong", "sum")])
    keys = [("worst_max", "descending"), ("wrong_sum", "descending"), ("id", "ascending")]
    mistakes = int(np.count_nonzero(each["wrong_sum"].to_numpy()))
    return each.sort_by(keys)["id"].combine_chunks(), mistakes
