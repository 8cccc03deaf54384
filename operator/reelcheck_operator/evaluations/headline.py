"""The columns of `kubectl get`, and the condition that says whether a checkpoint is new."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from reelcheck.results.formatting import accuracy, dollars
from reelcheck.results.summary import Summary
from reelcheck.spec.evaluation import SAMPLE1
from reelcheck_operator.api.conditions import Moment
from reelcheck_operator.api.status import Headline, Status
from reelcheck_operator.evaluations.findings import by_dataset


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
    results, check = [*status.results_by_dataset.values()], status.condition("TargetCheckPassed")
    skipped = results and all(found.too_little_data for found in results)
    words = ["Skipped" if skipped else check.reason] if check else []
    if status.since("Regressed", "True"):
        words.append("Regressed")
    elif gate := status.condition("NotWorse"):
        words.append("NotWorse" if gate.status == "True" else "MaybeWorse")
    words += ["Stale"] if status.since("CheckpointChanged", "False") else []
    return Headline(
        progress=f"{status.progress.percent}%",
        **(_accuracy_columns(results) if results else {}),
        gain=_gains(results),
        verdict=",".join(words) or None,
        cost=dollars(status.spending.charged_usd) if status.spending else None,
    )


def final_message(results: Mapping[str, Summary]) -> str:
    """Return the message of a complete Evaluation: each accuracy, and then the verdicts."""
    return by_dataset({name: _message(found) for name, found in results.items()})


def _message(results: Summary) -> str:
    lines = [f"{name} {accuracy(model)}." for name, model in results.accuracy.items()]
    return " ".join([*lines, results.verdict]).strip()


def _gains(results: Sequence[Summary]) -> str | None:
    gains = sorted(found.gain for found in results if found.gain is not None)
    return "..".join(dict.fromkeys(f"{gain:+z.1f}%" for gain in gains[:1] + gains[-1:])) or None


def _accuracy_columns(results: Sequence[Summary]) -> dict[str, str | None]:
    """The ranges are over all the models, and in a suite over all the datasets too."""
    routed = _range(found.routing.routed for found in results if found.routing)
    on_test = _range(model.accuracy for found in results for model in found.models.values())
    columns = {"accuracy": on_test if any(found.models for found in results) else routed}
    if models := [m for found in results for name, m in found.accuracy.items() if name != SAMPLE1]:
        worst = max(models, key=lambda model: model.unanswered)
        columns["labelled_accuracy"] = _range(model.value for model in models)
        columns["unanswered"] = f"{worst.unanswered}/{worst.labelled}"
    else:  # a job of release 0.1 has no figure on all of a panel's questions
        columns["labelled_accuracy"] = f"{on_test}(test)" if on_test else columns["accuracy"]
    return columns


def _range(shares: Iterable[float | None]) -> str | None:
    """Return the range of some accuracies, such as 61.0-64.5%."""
    known = sorted(share for share in shares if share is not None)
    ends = dict.fromkeys(f"{100 * share:.1f}" for share in known[:1] + known[-1:])
    return f"{'-'.join(ends)}%" if ends else None
