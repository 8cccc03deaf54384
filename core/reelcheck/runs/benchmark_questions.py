"""The roster: what a benchmark's metrics and submission need of each question, without labels."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from reelcheck.datasets.types import Question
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


def roster_to_bytes(questions: Sequence[Question]) -> bytes:
    ordered = sorted(questions, key=lambda question: question.question_id)
    columns = {field: [getattr(q, field) for q in ordered] for field in (*_TEXT_FIELDS, "options")}
    columns["details"] = [json.dumps(dict(question.details)) for question in ordered]
    return parquet.to_bytes(pa.table(columns, schema=_SCHEMA))


def read_roster(store: Store, plan: Plan) -> list[dict[str, Any]]:
    """Return a row for each question, in the order of their ids."""
    rows = parquet.read(store, layout.ROSTER, plan.checksums[layout.ROSTER]).to_pylist()
    return [row | {"details": json.loads(row["details"])} for row in rows]
