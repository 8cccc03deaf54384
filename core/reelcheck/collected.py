"""What a run collected, read back through its manifest and nothing else."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from reelcheck.errors import IntegrityError, ModelError, TooManyFailuresError
from reelcheck.planning.plan import Plan, PlannedQuestion
from reelcheck.reliability.responses import Response, Responses
from reelcheck.report.schema import Failure, ModelProvenance
from reelcheck.store.backends import Store
from reelcheck.store.manifest import Entry
from reelcheck.store.records import read_batches

_COLUMNS = ("key", "probabilities", "letter_mass", "route", "device", "parser_status", "warnings")
_LISTED_FAILURES = 20


@dataclass(frozen=True)
class Collected:
    responses: Responses
    panel: dict[str, ModelProvenance]
    failures: list[Failure]
    warnings: list[str]


@dataclass
class _Seen:
    """Of one model's records."""

    letter_masses: list[float] = field(default_factory=list)
    routes: set[str] = field(default_factory=set)
    devices: set[str] = field(default_factory=set)
    warnings: set[str] = field(default_factory=set)
    low_mass: int = 0


def read_collected(
    plan: Plan, questions: Sequence[PlannedQuestion], entries: Sequence[Entry], records: Store
) -> Collected:
    by_object = defaultdict(list)
    for entry in entries:
        if entry.object:
            by_object[entry.object].append(entry)
    responses = []
    seen = {model.name: _Seen() for model in plan.models}
    for name, rows in read_batches(records, by_object, _COLUMNS):
        if isinstance(rows, IntegrityError):
            raise rows
        by_key = {row["key"]: row for row in rows}
        for entry in by_object[name]:
            if (row := by_key.get(entry.key)) is None:
                raise IntegrityError(f"{records.uri}/{name} has no record {entry.key}")
            responses.append(
                Response(entry.question_id, entry.model, entry.view, row["probabilities"])
            )
            seen[entry.model].letter_masses.append(row["letter_mass"])
            seen[entry.model].routes.add(row["route"])
            seen[entry.model].devices.add(row["device"])
            seen[entry.model].warnings.update(row["warnings"])
            seen[entry.model].low_mass += row["parser_status"] != "ok"

    panel = {
        model.name: ModelProvenance(
            model=model.source,
            revision=model.revision,
            precision=model.precision,
            frame_size=model.frame_size,
            routes=sorted(seen[model.name].routes),
            devices=sorted(seen[model.name].devices),
            median_letter_mass=median(seen[model.name].letter_masses),
        )
        for model in plan.models
    }
    failures = group_failures(questions, entries)
    subjects = (question.subject for question in questions)
    return Collected(
        Responses.gather(subjects, responses), panel, failures, _warnings(seen, failures)
    )


def group_failures(questions: Sequence[PlannedQuestion], entries: Sequence[Entry]) -> list[Failure]:
    videos = {question.question_id: question.video for question in questions}
    lost = defaultdict(list)
    for entry in entries:
        if entry.failure:
            lost[videos[entry.question_id], entry.failure].append(entry.question_id)
    return [
        Failure(video=video, cause=cause, calls=len(ids), question_ids=sorted(set(ids)))
        for (video, cause), ids in sorted(lost.items())
    ]


def require_few_failures(
    plan: Plan, questions: Sequence[PlannedQuestion], entries: Sequence[Entry], listed_at: str
) -> None:
    limit = plan.panel.max_failed_fraction
    for model in plan.models:
        failed = [entry.failure is not None for entry in entries if entry.model == model.name]
        if sum(failed) / len(failed) > limit:
            failures = group_failures(questions, entries)
            lines = [
                f"{sum(failed)} of the {len(failed)} calls of {model.name} failed, more than "
                f"panel.maxFailedFraction ({limit:g}), so there is no verdict. Finished records "
                f"are kept, and every failure is in {listed_at}.",
                *(f"{failure.video}: {failure.cause}" for failure in failures[:_LISTED_FAILURES]),
            ]
            raise TooManyFailuresError("\n  ".join(lines))


def require_letter_mass(model: str, median_mass: float, minimum: float) -> None:
    if median_mass < minimum:
        raise ModelError(
            f"model {model} puts almost no probability on the option letters (median "
            f"{median_mass:.2g}, below panel.minLetterMass of {minimum:g}), so its answers mean "
            "nothing and there is no verdict"
        )


def _warnings(seen: dict[str, _Seen], failures: Sequence[Failure]) -> list[str]:
    warnings = [f"{model}: {text}" for model in seen for text in sorted(seen[model].warnings)]
    warnings += [
        f"{model} put less than half of its probability on the option letters in "
        f"{of.low_mass} of {len(of.letter_masses)} calls."
        for model, of in seen.items()
        if of.low_mass
    ]
    if failures:
        lost = {question for failure in failures for question in failure.question_ids}
        warnings.append(
            f"Calls failed on {len(lost)} questions; an answer that is missing enters no figure. "
            f"Running again retries them. {failures[0].video}: {failures[0].cause}"
        )
    return warnings
