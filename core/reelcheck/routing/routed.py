"""Each question's samples and resolution, and the answer that each variant takes from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from reelcheck.calls.answers import Outcome, disagree, first_letter, majority, vote
from reelcheck.datasets.types import Split


@dataclass(frozen=True, slots=True)
class Routed:
    question_id: str
    group_id: str
    split: Split
    category: str | None
    samples: Sequence[str | None]
    sample_outcomes: Sequence[Outcome]
    thinking_tokens: float | None  # the mean over the samples
    resolver: str | None
    resolver_outcome: Outcome | None  # None where it was not asked

    @property
    def disagree(self) -> bool:
        both = zip(self.samples, self.sample_outcomes, strict=True)
        return disagree(letter for letter, outcome in both if outcome != "failed")

    @property
    def answer(self) -> str | None:
        return None if self._void else first_letter([self.resolver, *self.samples])

    @property
    def answer_without_resolver(self) -> str | None:
        return None if self._void else first_letter(self.samples)

    @property
    def _void(self) -> bool:
        """Sample 1 is the baseline. Had only it lost the question, an outage would be a gain."""
        return self.sample_outcomes[0] == "failed"

    def variants(self) -> dict[str, str | None]:
        agreed = majority(self.samples)
        answers = {
            **{f"sample{number}": letter for number, letter in enumerate(self.samples, start=1)},
            "majority": vote(self.samples),
            # A resolver that is taken only when it agrees with the majority says the same as it.
            "strongFilter": agreed or first_letter(self.samples),
            "pooled": vote([*self.samples, self.resolver]),
            "routed": self.answer,
        }
        return dict.fromkeys(answers) if self._void else answers


_TYPES = {
    "samples": pa.list_(pa.string()),
    "sample_outcomes": pa.list_(pa.string()),
    "thinking_tokens": pa.float64(),
    "disagree": pa.bool_(),
}


def routed_table(rows: Sequence[Routed], labels: Mapping[str, str]) -> pa.Table:
    columns = {
        field: pa.array([getattr(row, field) for row in rows], _TYPES.get(field, pa.string()))
        for field in (*Routed.__slots__, "disagree", "answer")
    }
    correct = [r.answer == labels[r.question_id] if r.question_id in labels else None for r in rows]
    return pa.table(columns | {"correct": pa.array(correct, pa.bool_())})


def routed_from_table(table: pa.Table) -> list[Routed]:
    return [Routed(**row) for row in table.select(Routed.__slots__).to_pylist()]
