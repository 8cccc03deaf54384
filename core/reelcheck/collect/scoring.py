"""The worker that holds an open model, answers batches and stores their results."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache, partial
from importlib.metadata import version
from typing import Any, cast

from reelcheck import digests
from reelcheck.calls.call import Call
from reelcheck.calls.replies import store_reply
from reelcheck.collect import loading
from reelcheck.collect.batches import Batch, StoredBatch
from reelcheck.collect.pool import PoolShape
from reelcheck.datasets.types import LETTERS
from reelcheck.errors import ModelError
from reelcheck.models.types import (
    Generated,
    Generator,
    OptionScores,
    PartlyScoredError,
    Prompt,
    Sampling,
    Scorer,
)
from reelcheck.providers.thinking import split_thinking
from reelcheck.providers.types import Reply, Usage
from reelcheck.runs.pinned_model import PinnedModel
from reelcheck.spec.evaluation import Panel
from reelcheck.spec.probes import PROBE_VIEWS
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.records import LOW_LETTER_MASS, Record, split_cap, write_batch
from reelcheck.video.fitting import Fitting
from reelcheck.video.types import DecodedClip

# With less of its probability on the option letters, a routed model has not chosen among them.
_MIN_LETTER_MASS: float = Panel.model_fields["min_letter_mass"].default

Result = OptionScores | Generated | str  # a str says why the call failed
Results = Sequence[Result]


class ScoringWorker:
    """Holds one panel model at a time, so that a whole panel fits on one GPU.

    Routing's two models are held together, because their batches alternate.
    """

    def __init__(self, namespace: Namespace, run: Run, shape: PoolShape) -> None:
        self._namespace, self._run, self._shape = namespace, run, shape
        self._loaded: dict[str, tuple[Scorer, str]] = {}
        self._holds_routed = False

    def check_store(self) -> None:
        self._run.require_visible()

    def load(self, batch: Batch) -> Fitting | None:
        """Load the batch's model, and return how the decoders should resize its frames."""
        role = batch.role
        assert role.pinned
        if role.key not in self._loaded:
            if not (role.is_routed and self._holds_routed):
                self._loaded.clear()
            self._holds_routed, shape = role.is_routed, self._shape
            self._loaded[role.key] = loading.load_pinned(
                role.pinned, batch.weights, shape.threads, shape.gpus
            )
        return loading.fitting_for_decoders(role.pinned, self._loaded[role.key][0], self._shape)

    def score(self, batch: Batch, clip: DecodedClip) -> StoredBatch:
        self.load(batch)
        records, failures = score_batch(*self._loaded[batch.role.key], batch, clip)
        if not records:
            return StoredBatch(0, [], failures=failures)
        batch = batch.by_failure(failures)[None]
        latency = records[0].latency_seconds
        answers = (record for record in records if record.view not in PROBE_VIEWS)
        masses = [record.letter_mass for record in answers if record.letter_mass is not None]
        if batch.role.stores_records:
            name = write_batch(self._namespace.records, batch.folder, records)
            return StoredBatch(latency, masses, object=name, failures=failures)
        store = self._namespace.history(self._run.name).replies
        replies = [
            store_reply(store, batch.role, call, _reply(r), clip.views[call.view.name], latency)
            for call, r in zip(batch.calls, records, strict=True)
        ]
        return StoredBatch(latency, masses, replies=replies, failures=failures)


def score_batch(
    scorer: Scorer, device: str, batch: Batch, clip: DecodedClip
) -> tuple[list[Record], dict[str, str]]:
    """Return the records of the batch's calls in order, and by key why any other did not fit."""
    model, started = batch.role.pinned, time.perf_counter()
    assert model
    results = (_generate if model.generation else _score)(scorer, batch, clip)
    results = [_checked(r, call, model) for call, r in zip(batch.calls, results, strict=True)]
    latency, now = (time.perf_counter() - started) / len(batch.calls), datetime.now(UTC)

    of_batch = partial(
        Record,
        model=model.name,
        media_checksum=batch.calls[0].clip.media_checksum,
        model_source=model.source,
        model_revision=model.revision,
        processor_revision=model.base.revision,
        precision=model.precision,
        frame_size=model.frame_size,
        route=scorer.route,
        warnings=scorer.warnings,
        device=device,
        software=_software(),
        latency_seconds=latency,
        created_at=now,
        cue=None if model.generation else getattr(scorer, "cue", None),
    )
    checksums: dict[object, str] = {}  # a question's views mostly share one text

    def record(call: Call, result: OptionScores | Generated) -> Record:
        if not (checksum := checksums.get(text := (call.prompt, call.subtitles))):
            checksum = checksums[text] = digests.of_bytes(call.stored_text.encode())
        frames = clip.views[call.view.footage]
        return of_batch(
            key=call.key,
            question_id=call.question_id,
            view=call.view.name,
            options=call.prompt.options,
            frame_indices=frames.indices,
            timestamps=frames.timestamps,
            prompt_checksum=checksum,
            **(_of_text(result) if isinstance(result, Generated) else _of_scores(result)),
        )

    both = list(zip(batch.calls, results, strict=True))
    failures = {call.key: cause for call, cause in both if isinstance(cause, str)}
    return [record(call, r) for call, r in both if not isinstance(r, str)], failures


def _prompt(call: Call, clip: DecodedClip) -> Prompt:
    return call.prompt_for(clip.start + clip.duration, clip.views[call.view.footage].timestamps)


def _score(scorer: Scorer, batch: Batch, clip: DecodedClip) -> Results:
    prompts = {
        view: [_prompt(call, clip) for call in calls] for view, calls in _by_footage(batch).items()
    }
    scores: Mapping[str, Sequence[OptionScores | str]]
    try:
        scores = scorer.score(clip, prompts)
    except PartlyScoredError as error:
        scores = error.results
    return _in_order(batch, scores)


def _generate(scorer: Scorer, batch: Batch, clip: DecodedClip) -> Results:
    role, replies = batch.role, {}
    settings = role.pinned and role.pinned.generation
    assert settings
    for view, calls in _by_footage(batch).items():
        # A key holds the spec's seed. Without its cap, a longer reply begins as the cut one did.
        seeds = tuple(int(digests.short(split_cap(call.key)[0]), 16) for call in calls)
        sampling = Sampling(
            role.model.output_cap, seeds, settings.temperature, settings.top_p, settings.top_k
        )
        prompts = [_prompt(call, clip) for call in calls]
        replies[view] = cast("Generator", scorer).generate(clip, view, prompts, sampling)
    return _in_order(batch, replies)


def _by_footage(batch: Batch) -> dict[str, list[Call]]:
    """The calls by the view whose frames they show, so that rotations share the base's prefill."""
    calls = defaultdict(list)
    for call in batch.calls:
        calls[call.view.footage].append(call)
    return calls


def _in_order(batch: Batch, by_footage: Mapping[str, Results]) -> Results:
    remaining = {view: iter(results) for view, results in by_footage.items()}
    return [next(remaining[call.view.footage]) for call in batch.calls]


def _checked(result: Result, call: Call, model: PinnedModel) -> Result:
    """The result, unless its scores are unsound. That ends the run, but only fails a probe."""
    if not isinstance(result, OptionScores):
        return result
    if not math.isfinite(sum(result.probabilities) + result.letter_mass):
        advice = "; float16 overflows in some models" if model.precision == "float16" else ""
        problem = f"it gave NaN for question {call.question_id}{advice}"
    elif not _is_distribution(result.probabilities, len(call.prompt.options)):
        problem = (
            f"it gave {result.probabilities} for question {call.question_id}, where one "
            "probability is needed for each option, and they must sum to 1"
        )
    else:
        return result
    if call.view.is_probe:
        return problem
    raise ModelError(problem)


def _of_scores(scores: OptionScores) -> dict[str, Any]:
    return {
        "probabilities": scores.probabilities,
        "letter_mass": scores.letter_mass,
        "parser_status": "ok" if scores.letter_mass >= LOW_LETTER_MASS else "low-letter-mass",
    }


def _of_text(reply: Generated) -> dict[str, Any]:
    """A record's fields for a reply. Its letter is read later, by the parser of each run."""
    thinking, text = split_thinking(reply.text)
    unscored = {"probabilities": None, "letter_mass": None, "parser_status": "generated"}
    return asdict(reply) | unscored | {"thinking": thinking, "text": text}


def _is_distribution(values: Sequence[float], count: int) -> bool:
    return len(values) == count and min(values) >= 0 and math.isclose(sum(values), 1, abs_tol=1e-3)


def _reply(record: Record) -> Reply:
    """A record as a reply, which is the stored form of all routing's results."""
    assert record.probabilities
    assert record.letter_mass is not None
    best = LETTERS[record.probabilities.index(max(record.probabilities))]
    return Reply(
        text=f"Answer: {best}" if record.letter_mass >= _MIN_LETTER_MASS else "",
        ending="complete",
        model_version=f"{record.model_source}@{record.model_revision}",
        usage=Usage(),
        raw={
            "probabilities": list(record.probabilities),
            "letterMass": record.letter_mass,
            "precision": record.precision,
            "route": record.route,
            "device": record.device,
            "cue": record.cue,
            "warnings": list(record.warnings),
        },
    )


@cache
def _software() -> str:
    return ", ".join(
        f"{name} {version(name)}" for name in ("reelcheck", "torch", "transformers", "av")
    )
