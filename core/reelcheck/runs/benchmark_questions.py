"""The roster: what a benchmark's metrics, its submission and the slices need of each question."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from reelcheck.datasets.types import Question, Questions
from reelcheck.results.accuracy import EMPTY_SLICE
from reelcheck.runs.plan import Plan
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store

_TEXT_FIELDS = ("question_id", "video_id", "group_id", "category", "question")
_SCHEMA = pa.schema(
    [
        *((field, pa.string()) for field in (*_TEXT_FIELDS, "details")),
        ("options", pa.list_(pa.string())),
    ]
)
_SLICE = "slice:"  # starts the name of a column that holds one slice's values

Slices = Mapping[str, Mapping[str, str]]  # each question's value, by column and question id


def roster_to_bytes(questions: Sequence[Question]) -> bytes:
    found = questions if isinstance(questions, Questions) else Questions(questions)
    columns = {field: found.array(field) for field in _TEXT_FIELDS}
    details = (json.dumps(dict(own)) if own else "{}" for own in found.column("details"))
    columns["details"] = pa.array(details, pa.string())
    columns["options"] = found.array("options")
    for name in sorted(set(chain.from_iterable(found.column("slices")))):
        values = (own.get(name) for own in found.column("slices"))
        columns[_SLICE + name] = pa.array(values, pa.string())
    return parquet.to_bytes(pa.table(columns).sort_by("question_id").combine_chunks())


def read_roster(store: Store, plan: Plan) -> list[dict[str, Any]]:
    """Return a row for each question, in the order of their ids."""
    rows = _read(store, plan).select(_SCHEMA.names).to_pylist()
    return [row | {"details": json.loads(row["details"])} for row in rows]


def read_slices(store: Store, plan: Plan) -> Slices:
    """Return the questions' values of each column in `dataset.slices`."""
    if not plan.dataset.slices:
        return {}
    roster = _read(store, plan)
    ids = roster["question_id"].to_pylist()
    return {
        name: dict(zip(ids, roster[_SLICE + name].fill_null(EMPTY_SLICE).to_pylist(), strict=True))
        for name in plan.dataset.slices
    }


def _read(store: Store, plan: Plan) -> pa.Table:
    return parquet.read(store, layout.ROSTER, plan.checksums[layout.ROSTER])
