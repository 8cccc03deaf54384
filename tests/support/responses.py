"""Building `Responses` from single responses, as a test writes them down."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from reelcheck.reliability.responses import Responses, Subjects


class Response(NamedTuple):
    question_id: str
    model: str
    view: str
    probabilities: Sequence[float]


def gathered(subjects, responses):
    calls = pa.Table.from_pylist([response._asdict() for response in responses])
    return Responses.from_calls(Subjects.of(subjects).table, calls)
