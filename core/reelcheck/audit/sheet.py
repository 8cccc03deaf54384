"""The labelled questions and their answers as arrays, with a letter as its place in A to Z."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from reelcheck.datasets.types import LETTERS
from reelcheck.reliability.columns import numbered
from reelcheck.runs.columns import among, places_in
from reelcheck.runs.final_answers import MISSING, UNREADABLE
from reelcheck.stats.aurc import Ints

NO_LETTER = -1  # the model replied, but chose no option
NO_CALL = -2  # the call failed or was not made, which says nothing of the model

Letters = dict[str, dict[str, Ints]]  # by model and view


@dataclass(frozen=True, eq=False)
class Sheet:
    """What is known of each labelled question."""

    gold: Ints
    options: Ints  # how many, or 0 where saved answers do not say
    video: Ints

    def take(self, rows: Ints) -> "Sheet":
        video = np.unique(self.video[rows], return_inverse=True)[1]
        return Sheet(self.gold[rows], self.options[rows], video)


def letter_codes(letters: Any) -> Ints:
    return places_in(letters, LETTERS).astype(np.int8)


def rows_by_name(names: Any) -> Iterator[tuple[str, Ints]]:
    """Yield each name in order with its rows, after one sort whatever the number of names."""
    distinct, number = numbered(names)
    order = np.argsort(number, kind="stable")
    starts = np.searchsorted(number[order], np.arange(len(distinct) + 1))
    for place, name in enumerate(distinct.to_pylist()):
        yield name, order[starts[place] : starts[place + 1]]


def letters_of(calls: pa.Table, ids: pa.Array) -> Letters:
    """Return the letters of these calls for the questions `ids`. Other questions are left out."""
    question = places_in(calls["question_id"], ids)
    (models, model), (views, view) = numbered(calls["model"]), numbered(calls["view"])
    failed = among(calls["outcome"], ["failed", UNREADABLE, MISSING])
    codes = np.where(failed, NO_CALL, letter_codes(calls["letter"]))
    cube: Any = np.full((len(models), len(views), len(ids) + 1), NO_CALL, np.int8)
    cube[model, view, question] = codes  # the other questions go to the spare place at the end
    asked = np.zeros(cube.shape[:2], bool)
    asked[model, view] = True
    return {
        name: {seen: cube[m, v, :-1] for v, seen in enumerate(views.to_pylist()) if asked[m, v]}
        for m, name in enumerate(models.to_pylist())
    }
