"""What a worker does with a unit: decode its clip, score its calls and store the records."""

import math
import time
from collections import defaultdict
from datetime import UTC, datetime
from importlib.metadata import version

from reelcheck import digests
from reelcheck.errors import InputError, ModelError, VideoError
from reelcheck.models.types import Scorer
from reelcheck.planning.ledger import Call, Unit
from reelcheck.store.records import Record
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import DecodedClip

# Below this share on the option letters, a model was not really choosing among them.
LOW_LETTER_MASS = 0.5


def decode_unit(unit: Unit, deadline_seconds: float) -> DecodedClip:
    try:
        with unit.video.on_disk() as path:
            return decode_with_deadline(path, unit.clip.window, unit.needed_views, deadline_seconds)
    except InputError as error:
        raise VideoError(str(error)) from error


def score_unit(scorer: Scorer, unit: Unit, clip: DecodedClip, device: str) -> list[Record]:
    calls: dict[str, list[Call]] = defaultdict(list)
    for call in unit.calls:
        calls[call.view].append(call)
    started = time.perf_counter()
    scores = scorer.score(clip, {view: [call.prompt for call in calls[view]] for view in calls})
    latency = (time.perf_counter() - started) / len(unit.calls)
    software = ", ".join(
        f"{name} {version(name)}" for name in ("reelcheck", "torch", "transformers", "av")
    )
    now = datetime.now(UTC)

    records = []
    for view in calls:
        for call, result in zip(calls[view], scores[view], strict=True):
            if not math.isfinite(sum(result.probabilities) + result.letter_mass):
                raise ModelError(f"gave NaN for question {call.question_id}")
            records.append(
                Record(
                    key=call.key,
                    question_id=call.question_id,
                    model=unit.model.name,
                    view=view,
                    options=call.prompt.options,
                    probabilities=result.probabilities,
                    letter_mass=result.letter_mass,
                    frame_indices=clip.views[view].indices,
                    timestamps=clip.views[view].timestamps,
                    media_checksum=unit.clip.media_checksum,
                    model_source=unit.model.source,
                    model_revision=unit.model.revision,
                    processor_revision=unit.model.revision,
                    precision=unit.model.precision,
                    frame_size=unit.model.frame_size,
                    prompt_checksum=digests.of_bytes(call.prompt.text.encode()),
                    route=scorer.route,
                    parser_status="ok"
                    if result.letter_mass >= LOW_LETTER_MASS
                    else "low-letter-mass",
                    warnings=scorer.warnings,
                    device=device,
                    software=software,
                    latency_seconds=latency,
                    created_at=now,
                )
            )
    return records
