"""Making a run's card, from what its job knows or else from its folder."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.job.progress import DatasetProgress, Progress, read_progress
from reelcheck.pipeline.housekeeping.first_release import Share, share_out
from reelcheck.results.accuracy import ModelAccuracy, Tally
from reelcheck.results.report import Report
from reelcheck.runs.accuracy import accuracy_of
from reelcheck.runs.cards import Card, Checkpoint, State, key_of, read_card
from reelcheck.runs.history import first_finished
from reelcheck.runs.output import Results
from reelcheck.runs.plan import Plan, read_plan
from reelcheck.store.backends import keys_like
from reelcheck.store.layout import Namespace, Run, RunHistory
from reelcheck.store.lease import last_epoch
from reelcheck.store.reading import for_each
from reelcheck.store.spend import SpendingLog

_STATES: dict[str, State] = {"Paused": "paused", "Failed": "failed", "Complete": "unfinished"}


def cards_of(namespace: Namespace, owner: RunHistory) -> list[Card]:
    """Return a card for every run of a name: the stored one, or else one made from its folder."""
    runs = [run for part in (owner, *owner.datasets()) for run in part.runs()]
    stored = for_each(runs, lambda run: read_card(namespace.listing, key_of(run.reference)))
    lacking = [run for run in runs if stored[run] is None]
    return [*filter(None, stored.values()), *describe(namespace, owner, lacking)]


def describe(namespace: Namespace, owner: RunHistory, runs: list[Run]) -> list[Card]:
    """Make the cards of some runs of a name from their folders. One with no files has none."""
    if not runs:
        return []
    log, shares = None, {}
    with suppress(IntegrityError, NewerFormatError):  # the cost is then unknown
        whole = SpendingLog(owner.spend)
        log, shares = whole, share_out(owner, whole)
    jobs, epoch = _last_jobs(owner), last_epoch(owner.lease)
    parts = {run.name: namespace.history(run.name) for run in runs}
    finished = {ref: at for part in parts.values() for ref, at in first_finished(part).items()}

    def card(run: Run) -> Card | None:
        if not (written := [stored.written for stored in run.store.inventory().values()]):
            return None
        # A copy of a store has new times on its files, but keeps those in their names.
        date = min(*written, finished.get(run.reference, written[0]))
        share = shares.get(run.reference, Share())
        fields = {"run": run.reference, "date": date, "updated": max(written), "epoch": epoch}
        estimated = share.estimated or bool(log and log.has_lost_runs)
        fields |= {"first_release_usd": log and share.usd, "cost_estimated": estimated}
        return with_cost(Card(**fields, **_from_folder(run, jobs.get(run.reference))), log)

    return list(filter(None, for_each(runs, card).values()))


def of_plan(plan: Plan) -> dict[str, Any]:
    """Return the fields of a card that the plan gives."""
    checkpoints = {
        name: Checkpoint(model=model.model, revision=model.served_revision or None)
        for name, model in plan.sources.items()
    }
    checkpoints |= {m.name: Checkpoint(model=m.source, revision=m.revision) for m in plan.models}
    dataset, served = plan.dataset, (name for name, m in plan.sources.items() if not m.is_local)
    own_table = dataset.format == "table" and dataset.questions
    return {
        "dataset": dataset.name or (own_table.rpartition("/")[2] if own_table else dataset.format),
        "limit": dataset.limit,
        "rows_left_out": plan.rows_left_out,
        "checkpoints": checkpoints,
        "unpriced": [name for name in served if plan.tariffs[name] is None],
    }


def tallies(accuracy: Mapping[str, ModelAccuracy] | None) -> dict[str, Tally]:
    return {name: Tally.model_validate(dict(model)) for name, model in (accuracy or {}).items()}


def with_accuracy(results: Results) -> Report:
    """Return a result's report. Release 0.1 stored no accuracy, so that is worked out."""
    report = results.report()
    if report.accuracy is None:
        return report.extended([], accuracy=accuracy_of(results.answers(report)))
    return report


def with_cost(card: Card, log: SpendingLog | None) -> Card:
    """Return the card with what the log charges to its run. Without a log, that is unknown."""
    usd = None
    if log and (card.first_release_usd is not None or not log.first_release):
        usd = log.charged_to(card.run) + (card.first_release_usd or 0)
    return card.model_copy(update={"cost_usd": None if card.unpriced and not usd else usd})


def after_a_kill(namespace: Namespace, card: Card, log: SpendingLog | None) -> Card:
    """Return the card of a run whose job died. Any results that it has still stand."""
    fields = _from_folder(namespace.run(card.run), None)
    fields.pop("possible_baselines", None)  # the card says what its spec names
    fields |= {"state": "interrupted"} if fields["state"] == "unfinished" else {}
    return with_cost(card.model_copy(update=fields), log)


def _from_folder(run: Run, job: Progress | DatasetProgress | None) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    try:
        fields |= of_plan(read_plan(run))
        if manifest := run.finished_manifest():
            report = with_accuracy(Results.of(run, manifest))
            compared = report.regression.models.values() if report.regression else ()
            fields["possible_baselines"] = sorted({change.baseline for change in compared})
            return fields | {"state": "complete", "accuracy": tallies(report.accuracy)}
    except (IntegrityError, NewerFormatError) as error:
        return fields | {"state": "unreadable", "message": str(error)}
    if job is None:  # a later job of this name has overwritten what became of it
        return fields | {"state": "unfinished"}
    state = _STATES.get(job.phase, "running")
    return fields | {"state": state, "message": None if state == "running" else job.message}


def _last_jobs(owner: RunHistory) -> dict[str | None, Progress | DatasetProgress]:
    """Return the latest progress that names each run."""
    found: list[Progress] = []
    for key in keys_like(owner.progress, r"[^/]+\.json"):
        with suppress(IntegrityError, NewerFormatError):
            found += filter(None, [read_progress(owner, key.removesuffix(".json"))])
    found.sort(key=lambda progress: progress.updated_at)
    latest: dict[str | None, Progress | DatasetProgress] = {}
    for job in found:
        latest[job.run] = job
        latest.update({dataset.run: dataset for dataset in job.datasets.values()})
    return latest
