"""Summing an Evaluation's status up in the conditions that Helm, Flux and Argo CD wait for."""

from reelcheck_operator.api.conditions import BATCH_PENDING, POD_STARTING, Moment, Truth
from reelcheck_operator.api.status import Status

# Ready takes its reason from the first of these that there is.
_MOST_TELLING: tuple[tuple[str, Truth], ...] = (
    *(("Complete", "True"), ("Failed", "True"), ("Suspended", "True"), ("Stopping", "True")),
    *(("Observed", "False"), ("Started", "True"), ("Started", "False"), ("Started", "Unknown")),
    *(("Submitted", "False"), (BATCH_PENDING, "True"), (BATCH_PENDING, "False")),
)


def with_key_warning(status: Status, undeclared: list[str], at: Moment) -> Status:
    """Name the missing keys. The job goes on, since its image or a webhook may supply them."""
    if not undeclared or status.phase == "Complete":
        return status.without_conditions("KeysDeclared")
    message = (
        f"cluster.keys has no {', and no '.join(undeclared)}. Add each key there, or the run will "
        "fail, unless the worker image or a webhook supplies it"
    )
    return status.with_condition(at, "KeysDeclared", "False", "KeyNotDeclared", message)


def with_readiness(status: Status, at: Moment) -> Status:
    """Set Ready, Reconciling and Stalled. A complete run is ready, whatever its verdict."""
    found = (status.condition(kind) for kind, truth in _MOST_TELLING if status.since(kind, truth))
    cause = next(found, None)
    if cause and cause.reason in ("Starting", *POD_STARTING):
        cause = status.condition("KeysDeclared") or cause
    reason, message = (cause.reason, cause.message) if cause else ("Starting", status.message or "")
    if status.active:
        return status.with_summary(at, "Unknown", reason, message)
    return status.with_summary(
        at, "True" if status.phase == "Complete" else "False", reason, message
    )
