"""Each model's accuracy, counted from the final answers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from reelcheck.reliability.responses import BASE_VIEW
from reelcheck.results.accuracy import EMPTY_SLICE, ModelAccuracy, Tally
from reelcheck.results.formatting import fraction
from reelcheck.runs.answers import having, where
from reelcheck.runs.benchmark_questions import Slices
from reelcheck.runs.columns import distinct, highest, tuples_in
from reelcheck.runs.final_answers import MISSING, UNREADABLE
from reelcheck.stats.proportion import accuracy_interval

MAX_QUIETLY_UNANSWERED = 0.05
_MAX_QUIETLY_TIED = 0.05
_CAUSES = {
    "unparseable": "with no letter in the reply",
    "empty": "with an empty reply",
    "truncated": "cut off",
    "failed": "whose call failed",
    UNREADABLE: "whose video could not be read",
    MISSING: "with no row in the responses",
}


def accuracy_of(answers: pa.Table, slices: Slices | None = None) -> dict[str, ModelAccuracy]:
    """Return each model's accuracy, given answers.parquet. Without labels there is none."""
    labelled, found = having(answers, "correct"), {}
    for model in labelled["model"].unique().to_pylist():
        own = where(labelled, model=model)
        because = Counter(sorted(where(own, answer=None)["outcome"].to_pylist()))
        found[model] = ModelAccuracy(
            **_tally(own),
            videos=len(own["group_id"].unique()),
            unreadable=because[UNREADABLE],
            unanswered_because=because,
            by_category=dict(_tallies(having(own, "category"), "category")),
            by_slice={name: _by_slice(own, values) for name, values in (slices or {}).items()},
        )
    return found


def unanswered_warnings(accuracy: Mapping[str, ModelAccuracy]) -> list[str]:
    """Return a warning for each model whose accuracy rests on many unanswered questions."""
    warnings = []
    for name, model in accuracy.items():
        if (share := model.unanswered / model.labelled) > MAX_QUIETLY_UNANSWERED:
            causes = (f"{n} {_CAUSES.get(why, why)}" for why, n in model.unanswered_because.items())
            warnings.append(
                f"{name} left {model.unanswered} of {model.labelled} labelled questions "
                f"unanswered ({fraction(share)}), and they count as wrong: {', '.join(causes)}."
            )
    return warnings


def tie_warnings(calls: pa.Table) -> list[str]:
    """Return a warning for each model whose accuracy rests on many ties between options."""
    base = where(calls.select(["model", "view", "probabilities"]), view=BASE_VIEW)
    tied, answered = Counter[str](), Counter[str]()
    for model in distinct(base["model"]):
        for part in where(base, model=model)["probabilities"].chunks:
            sharing = highest(part)[1]
            tied[model] += int(np.count_nonzero(sharing > 1))
            answered[model] += int(np.count_nonzero(sharing))
    return [
        f"In {count} of {answered[model]} answers of {model}, several options share the highest "
        "probability. The first of them counts as the answer, which favours early letters."
        for model, count in sorted(tied.items())
        if count and count / answered[model] > _MAX_QUIETLY_TIED
    ]


def _by_slice(rows: pa.Table, values: Mapping[str, str]) -> dict[str, Tally]:
    cells = pa.array([values[key] for (key,) in tuples_in(rows, "question_id")], pa.string())
    tallies = dict(_tallies(rows.append_column("slice", cells), "slice"))
    return {value: tallies[value] for value in sorted(tallies, key=_reading_order)}


def _reading_order(value: str) -> tuple[bool, str]:
    """Put 2 before 10, and the empty cells last. A decimal's digits are left as they are."""
    padded = re.sub(r"(?<![0-9.])[0-9]+", lambda digits: digits[0].zfill(20), value)
    return value == EMPTY_SLICE, padded


def _tallies(rows: pa.Table, column: str) -> Iterator[tuple[str, Tally]]:
    ordered, start = rows.select([column, "group_id", "answer", "correct"]).sort_by(column), 0
    counts = ordered[column].value_counts().flatten()
    for name, count in zip(*(own.to_pylist() for own in counts), strict=True):
        yield name, Tally(**_tally(ordered.slice(start, count)))
        start += count


def _tally(rows: pa.Table) -> dict[str, Any]:
    video = rows["group_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    right = np.bincount(video, rows["correct"].to_numpy()).astype(float)
    return {
        "right": int(right.sum()),
        "labelled": len(rows),
        "unanswered": rows["answer"].null_count,
        "value": right.sum() / len(rows),
        "interval": accuracy_interval(right, np.bincount(video).astype(float)),
    }
