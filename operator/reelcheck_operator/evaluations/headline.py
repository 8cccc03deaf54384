"""The columns of `kubectl get`, and the condition that says whether a checkpoint is new."""

from collections.abc import Iterable, Mapping
from functools import partial

from reelcheck.results.formatting import accuracy, dollars
from reelcheck.results.summary import Summary
from reelcheck.spec.evaluation import SAMPLE1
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
    words = ["Skipped" if results and results.too_little_data else check.reason] if check else []
    if status.since("Regressed", "True"):
        words.append("Regressed")
    elif gate := status.condition("NotWorse"):
        words.append("NotWorse" if gate.status == "True" else "MaybeWorse")
    words += ["Stale"] if status.since("CheckpointChanged", "False") else []
    return Headline(
        progress=f"{status.progress.percent}%",
        **(_accuracy_columns(results) if results else {}),
        gain=f"{results.gain:+z.1f}%" if results and results.gain is not None else None,
        verdict=",".join(words) or None,
        cost=dollars(status.spending.charged_usd) if status.spending else None,
    )


def final_message(results: Summary) -> str:
    """Return the message of a complete Evaluation: each accuracy, and then the verdicts."""
    lines = [f"{name} {accuracy(model)}." for name, model in results.accuracy.items()]
    return " ".join([*lines, results.verdict]).strip()


def _accuracy_columns(results: Summary) -> dict[str, str | None]:
    routed = results.routing.routed if results.routing else None
    on_test = _range(model.accuracy for model in results.models.values())
    columns = {"accuracy": on_test if results.models else _range([routed])}
    if models := [model for name, model in results.accuracy.items() if name != SAMPLE1]:
        worst = max(models, key=lambda model: model.unanswered)
        columns["labelled_accuracy"] = _range(model.value for model in models)
        columns["unanswered"] = f"{worst.unanswered}/{worst.labelled}"
    else:  # a job of the first release has no figure on all of a panel's questions
        columns["labelled_accuracy"] = f"{on_test}(test)" if on_test else columns["accuracy"]
    return columns


def _range(shares: Iterable[float | None]) -> str | None:
    """Return the range of some accuracies, such as 61.0-64.5%."""
    known = sorted(share for share in shares if share is not None)
    ends = dict.fromkeys(f"{100 * share:.1f}" for share in known[:1] + known[-1:])
    return f"{'-'.join(ends)}%" if ends else None
