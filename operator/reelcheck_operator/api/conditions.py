"""Kubernetes' standard conditions, which the statuses of both kinds share."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import Field

from reelcheck.base import Schema
from reelcheck_operator.kube import Body

Truth = Literal["True", "False", "Unknown"]

# Kubernetes' convention for a condition's message is 32 KiB; the job's log has the whole text.
MAX_MESSAGE_CHARACTERS = 8000
# The reasons that the kubelet gives for a container that is starting normally.
POD_STARTING = ("ContainerCreating", "PodInitializing")
# The condition that holds while a run has nothing to do but wait for a vendor's batches.
BATCH_PENDING = "BatchPending"
BATCH_SENT = "BatchSent"  # its reason from the first batch until the first wait
BATCH_NOT_COLLECTED = "BatchNotCollected"  # its reason if the run has failed and left a batch
# These conditions only sum up the others.
SUMMARIES = ("Ready", "Reconciling", "Stalled")
# The `observedGeneration` of the status that the CRDs give an object until an operator writes one.
UNSEEN = -1


@dataclass(frozen=True)
class Moment:
    """The time of one reconcile, and the generation of the spec that it read."""

    now: datetime
    generation: int

    @classmethod
    def of(cls, body: Body) -> Self:
        return cls(datetime.now(UTC).replace(microsecond=0), body["metadata"]["generation"])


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


class ResourceStatus(Schema):
    observed_generation: int | None = None
    """The generation of the spec that the operator last saw."""
    conditions: list[Condition] = Field(
        default_factory=list,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """What holds at present, and why."""

    @classmethod
    def of(cls, body: Body) -> Self:
        """Return an object's status, which is empty until the operator has written one."""
        status = cls.model_validate(body.get("status") or {})
        if status.observed_generation != UNSEEN:
            return status
        written = [item for item in status.conditions if item.observed_generation != UNSEEN]
        return status.updated(observed_generation=None, conditions=written)

    def updated(self, **fields: Any) -> Self:
        """Return a copy with these fields set. A `message` is cut to the length allowed."""
        if message := fields.get("message"):
            fields["message"] = message[:MAX_MESSAGE_CHARACTERS]
        return self.model_copy(update=fields)

    def condition(self, kind: str) -> Condition | None:
        return next((item for item in self.conditions if item.type == kind), None)

    def since(self, kind: str, truth: Truth) -> datetime | None:
        """Return since when the condition has had this truth, or None if it does not have it."""
        found = self.condition(kind)
        return found.last_transition_time if found and found.status == truth else None

    def with_condition(
        self, at: Moment, kind: str, truth: Truth, reason: str, message: str
    ) -> Self:
        """Return a copy with the condition set. Its transition time moves only with its truth."""
        condition = Condition(
            type=kind,
            status=truth,
            reason=reason,
            message=message[:MAX_MESSAGE_CHARACTERS],
            observed_generation=at.generation,
            last_transition_time=self.since(kind, truth) or at.now,
        )
        return self.updated(
            conditions=[*({c.type: c for c in self.conditions} | {kind: condition}).values()]
        )

    def without_conditions(self, *kinds: str) -> Self:
        return self.updated(conditions=[item for item in self.conditions if item.type not in kinds])

    def with_summary(self, at: Moment, ready: Truth, reason: str, message: str) -> Self:
        """Set the conditions that Helm and Flux read. Ready is Unknown while the work goes on.

        Reconciling stays when it is False, so that `kubectl wait` has one condition for every end.
        """
        working = ready == "Unknown"
        status = self.with_condition(at, "Ready", ready, reason, message).with_condition(
            at, "Reconciling", "True" if working else "False", reason, message if working else ""
        )
        if ready == "False":
            return status.with_condition(at, "Stalled", "True", reason, message)
        return status.without_conditions("Stalled")

    def with_generation(self, at: Moment) -> Self:
        """Return a copy marked as current, since `kubectl wait` ignores older conditions."""
        current = {"observed_generation": at.generation}
        return self.updated(
            **current, conditions=[c.model_copy(update=current) for c in self.conditions]
        )
