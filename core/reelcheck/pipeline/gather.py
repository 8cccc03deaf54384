"""What a run collected from its panel, read back through its manifest and nothing else."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

from reelcheck.calls.logprobs import served_scores
from reelcheck.errors import IntegrityError, ModelError
from reelcheck.providers.types import Usage
from reelcheck.reliability.responses import Response, Responses
from reelcheck.results.report import ModelProvenance
from reelcheck.runs.plan import Plan, PlannedQuestion
from reelcheck.store.backends import Store
from reelcheck.store.layout import Namespace
from reelcheck.store.manifest import Entry
from reelcheck.store.records import LOW_LETTER_MASS, read_batches
from reelcheck.store.replies import read_sealed_replies

_COLUMNS = ("key", "probabilities", "letter_mass", "route", "device", "warnings", "latency_seconds")


@dataclass(frozen=True)
class Collected:
    responses: Responses
    panel: dict[str, ModelProvenance]
    warnings: list[str]


@dataclass
class _Seen:
    """Of one model's records or replies."""

    responses: list[Response] = field(default_factory=list)
    letter_masses: list[float] = field(default_factory=list)
    revisions: set[str] = field(default_factory=set)
    routes: set[str] = field(default_factory=set)
    devices: set[str] = field(default_factory=set)
    warnings: set[str] = field(default_factory=set)
    incomplete: int = 0
    seconds: float = 0
    usages: list[Usage | None] = field(default_factory=list)


def read_collected(
    plan: Plan, questions: Sequence[PlannedQuestion], entries: Sequence[Entry], namespace: Namespace
) -> Collected:
    assert plan.panel
    pinned = {model.name: model for model in plan.scored_models}
    panel, responses, warnings = {}, [], []
    for model in plan.panel.models:
        own = _by_object(entry for entry in entries if entry.model == model.name)
        if model.is_local:
            seen = _read_records(namespace.records, own)
            seen.revisions.add(pinned[model.name].revision)
        else:
            seen = _read_replies(namespace.history(plan.name).replies, own)
        if not seen.responses:
            raise ModelError(
                f"model {model.name} never listed an option's letter as its first token"
            )
        lora = pinned[model.name].lora if model.is_local else None
        tariff = None if model.is_local else plan.tariffs[model.name]
        panel[model.name] = ModelProvenance(
            model=f"{lora.adapter.source} on {lora.base.source}" if lora else model.model,
            revision=", ".join(sorted(seen.revisions)),
            precision=pinned[model.name].precision if model.is_local else "unknown",
            frame_size=model.frame_size if model.is_local else model.frame_side,
            routes=sorted(seen.routes),
            devices=sorted(seen.devices),
            median_letter_mass=median(seen.letter_masses),
            calls_with_absent_letters=seen.incomplete,
            calls=len(seen.letter_masses),
            seconds=seen.seconds,
            cost_usd=sum(map(tariff.cost, filter(None, seen.usages))) if tariff else None,
        )
        responses += seen.responses
        warnings += _warnings(model.name, seen)
    subjects = (question.subject for question in questions)
    return Collected(Responses.gather(subjects, responses, plan.setups), panel, warnings)


def _by_object(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    by_object = defaultdict(list)
    for entry in entries:
        if entry.object:
            by_object[entry.object].append(entry)
    return by_object


def _read_records(store: Store, entries: dict[str, list[Entry]]) -> _Seen:
    seen = _Seen()
    for name, rows in read_batches(store, entries, _COLUMNS):
        if isinstance(rows, IntegrityError):
            raise rows
        by_key = {row["key"]: row for row in rows}
        for entry in entries[name]:
            if (row := by_key.get(entry.key)) is None:
                raise IntegrityError(
                    f"{store.uri}/{name} has no record {entry.key}", f"{store.uri}/{name}"
                )
            seen.responses.append(_response(entry, row["probabilities"]))
            seen.letter_masses.append(row["letter_mass"])
            seen.seconds += row["latency_seconds"]
            seen.routes.add(row["route"])
            seen.devices.add(row["device"])
            seen.warnings.update(row["warnings"])
    return seen


def _read_replies(store: Store, entries: dict[str, list[Entry]]) -> _Seen:
    seen = _Seen(routes={"log-probabilities"}, devices={"server"})
    for name, stored in read_sealed_replies(store, entries):
        scores = served_scores(stored.reply.first_token or (), len(stored.options))
        seen.revisions.add(stored.reply.model_version or "not given")
        seen.seconds += stored.latency_seconds
        seen.usages.append(stored.reply.usage)
        for entry in entries[name]:
            if scores.probabilities:
                seen.responses.append(_response(entry, scores.probabilities))
            seen.letter_masses.append(scores.letter_mass)
            seen.incomplete += scores.absent_letters > 0
    return seen


def _response(entry: Entry, probabilities: Sequence[float]) -> Response:
    return Response(entry.question_id, entry.model, entry.view, probabilities)


def _warnings(model: str, seen: _Seen) -> list[str]:
    warnings = [f"{model}: {text}" for text in sorted(seen.warnings)]
    calls = len(seen.letter_masses)
    if low := sum(mass < LOW_LETTER_MASS for mass in seen.letter_masses):
        warnings.append(
            f"{model} put less than half of its probability on the option letters in "
            f"{low} of {calls} calls."
        )
    if seen.incomplete:
        warnings.append(
            f"In {seen.incomplete} of {calls} calls, an option's letter was absent from the top "
            f"log-probabilities of {model}. Such an option has probability 0, and the rest are "
            "scaled to sum to 1."
        )
    return warnings
