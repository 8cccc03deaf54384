"""The steps that reading records and reading replies have in common."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from reelcheck.calls.answers import read_answer
from reelcheck.providers.types import Reply
from reelcheck.runs.answers import Row
from reelcheck.runs.plan import Plan
from reelcheck.stats.aurc import Ints

_MOST_OBJECTS, _MOST_CALLS = 512, 20_000  # of a group, unless one object alone has more calls


def groups_by_object(objects: pa.DictionaryArray, rows: Ints) -> list[Ints]:
    """Divide these rows of a manifest into small groups, with all of an object's rows in one."""
    numbers = np.asarray(objects.indices.take(rows))
    counts = np.bincount(numbers)
    ends = np.cumsum(counts[counts > 0])
    group = np.arange(len(ends)) // _MOST_OBJECTS + ends // _MOST_CALLS
    return np.split(rows[np.argsort(numbers, kind="stable")], ends[:-1][np.diff(group) > 0])


def parsed_text(reply: Reply, options: Sequence[str], plan: Plan) -> Row:
    """The outcome and the letter that the plan's parser reads in a written reply."""
    answer = read_answer(reply, options, plan.parser_version)
    return {"outcome": answer.outcome, "letter": answer.letter(range(len(options)))}
