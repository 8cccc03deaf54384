"""Kubernetes' standard conditions, for both kinds."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field

from reelcheck.base import Schema

Truth = Literal["True", "False", "Unknown"]

# Kubernetes' convention for a condition's message is 32 KiB; the job's log has the rest.
MAX_MESSAGE_CHARACTERS = 8000


@dataclass(frozen=True)
class Moment:
    now: datetime
    generation: int


class Condition(Schema):
    type: str
    """What the condition is about."""
    status: Truth
    """Whether it holds."""
    reason: str
    """The cause, as one CamelCase word."""
    message: str = ""
    """The cause in words."""
    observed_generation: int
    """The generation of the spec that this describes."""
    last_transition_time: datetime
    """When the status last changed."""


class Conditioned(Schema):
    observed_generation: int | None = None
    """The generation of the spec that the operator last saw."""
    conditions: list[Condition] = Field(
        default_factory=list,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """What holds at present, and why."""

    def but(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def condition(self, kind: str) -> Condition | None:
        return next((item for item in self.conditions if item.type == kind), None)

    def since(self, kind: str, truth: Truth) -> datetime | None:
        found = self.condition(kind)
        return found.last_transition_time if found and found.status == truth else None

    def noting(self, at: Moment, kind: str, truth: Truth, reason: str, message: str) -> Self:
        noted = Condition(
            type=kind,
            status=truth,
            reason=reason,
            message=message[:MAX_MESSAGE_CHARACTERS],
            observed_generation=at.generation,
            last_transition_time=self.since(kind, truth) or at.now,
        )
        return self.but(
            conditions=[*({c.type: c for c in self.conditions} | {kind: noted}).values()]
        )

    def without(self, *kinds: str) -> Self:
        return self.but(conditions=[item for item in self.conditions if item.type not in kinds])

    def acknowledging(self, at: Moment) -> Self:
        """`kubectl wait` ignores a condition that is older than the spec."""
        current = {"observed_generation": at.generation}
        return self.but(
            **current, conditions=[c.model_copy(update=current) for c in self.conditions]
        )
