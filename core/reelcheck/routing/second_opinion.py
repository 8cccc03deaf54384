"""What the two kinds of routing share: a first answer that a resolver's may replace."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import pyarrow as pa

from reelcheck.datasets.types import Split

_COLUMN_TYPES = {
    **dict.fromkeys(("samples", "sample_outcomes"), pa.list_(pa.string())),
    **dict.fromkeys(("thinking_tokens", "original_score", "score", "cost_usd"), pa.float64()),
    **dict.fromkeys(("disagree", "sent", "asked"), pa.bool_()),
}


@dataclass(frozen=True, slots=True)
class SecondOpinion(ABC):
    """One routed question. Its fields, then its `derived` properties, are the stored columns."""

    derived: ClassVar[tuple[str, ...]] = ("answer",)

    question_id: str
    group_id: str
    split: Split

    @property
    @abstractmethod
    def answer(self) -> str | None:
        """The final answer."""


def second_opinion_table(rows: Sequence[SecondOpinion], labels: Mapping[str, str]) -> pa.Table:
    """Return the table for routing.parquet or escalation.parquet."""
    columns = {
        name: pa.array([getattr(row, name) for row in rows], _COLUMN_TYPES.get(name, pa.string()))
        for name in (*(field.name for field in fields(rows[0])), *rows[0].derived)
    }
    correct = [r.answer == labels[r.question_id] if r.question_id in labels else None for r in rows]
    return pa.table(columns | {"correct": pa.array(correct, pa.bool_())})
