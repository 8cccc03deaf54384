"""Which questions two runs share, and which of them changed."""

import numpy as np
import pyarrow as pa

from reelcheck.comparison.grading import GradedRun
from reelcheck.runs.columns import differs, filtered, places_in, taken

CLIP = ("media_checksum", "start", "end", "end_frame")


def same_questions(before: GradedRun, after: GradedRun) -> list[str]:
    """Return the sorted ids of the labelled questions with the same text, options and gold.

    How a question was put to the model does not matter.
    """
    reworded = set(changed_questions(before, after, "question", "options"))
    same_gold = (key for key, gold in before.labels.items() if after.labels.get(key) == gold)
    return sorted(key for key in same_gold if key not in reworded)


def changed_questions(before: GradedRun, after: GradedRun, *columns: str) -> list[str]:
    """Return the ids of the questions that differ in any of these columns, labelled or not."""
    old, new = in_both(before, after, *columns)
    is_changed = np.any([differs(old[name], new[name]) for name in columns], axis=0)
    return list(filtered(old, is_changed)["question_id"].to_pylist())


def in_both(before: GradedRun, after: GradedRun, *columns: str) -> tuple[pa.Table, pa.Table]:
    """Return each run's ids and these columns, with a row for each question that both have."""
    old, new = (run.questions.select(["question_id", *columns]) for run in (before, after))
    places = places_in(old["question_id"], new["question_id"])
    return filtered(old, places >= 0), taken(new, places[places >= 0])
