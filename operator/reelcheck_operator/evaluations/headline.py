"""The columns of `kubectl get`, and the condition that says whether a checkpoint is new."""

from collections.abc import Mapping
from functools import partial

from reelcheck.results.formatting import dollars
from reelcheck.results.summary import Summary
from reelcheck_operator.api.conditions import Moment
from reelcheck_operator.api.status import Headline, Status


def with_checkpoint_condition(status: Status, previous: Mapping[str, str], at: Moment) -> Status:
    """Set CheckpointChanged, by comparing each pointer's checkpoint with its `previous` digest.

    `previous` comes from the last complete run of the Evaluation's schedule.
    """
    known = {n: c for n, c in status.checkpoints.items() if c.pointer and n in previous}
    changed = partial(status.with_condition, at, "CheckpointChanged")
    if same := ", ".join(f"{n} ({c.path})" for n, c in known.items() if c.digest == previous[n]):
        message = f"The same weights as in the last complete run: {same}. Is training alive?"
        return changed("False", "CheckpointUnchanged", message)
    return changed("True", "NewCheckpoint", ", ".join(known)) if known else status


def headline(status: Status) -> Headline | None:
    """Return the columns, or None before the job has reported any progress."""
    if status.progress is None:
        return None
    results, check = status.results, status.condition("TargetCheckPassed")
    words = [check.reason] if check else []
    words += ["Regressed"] if status.since("Regressed", "True") else []
    words += ["Stale"] if status.since("CheckpointChanged", "False") else []
    return Headline(
        progress=f"{status.progress.percent}%",
        accuracy=_accuracy(results) if results else None,
        gain=f"{results.gain:+z.1f}%" if results and results.gain is not None else None,
        verdict=",".join(words) or None,
        cost=dollars(status.spending.charged_usd) if status.spending else None,
    )


def _accuracy(results: Summary) -> str | None:
    """Return the range of the models' accuracies, such as 61.0-64.5%."""
    shares = [model.accuracy for model in results.models.values()]
    if not shares and results.routing:
        shares = [results.routing.routed]
    known = sorted(share for share in shares if share is not None)
    ends = dict.fromkeys(f"{100 * share:.1f}" for share in known[:1] + known[-1:])
    return f"{'-'.join(ends)}%" if ends else None
