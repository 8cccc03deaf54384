"""What a worker does with a unit: decode its clip, score its calls and store the records."""

import gc
import math
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from reelcheck import digests
from reelcheck.collect.units import Call, Unit
from reelcheck.errors import ModelError
from reelcheck.files import s3
from reelcheck.files.versions import FileVersion, video_on_disk
from reelcheck.job.request import REQUIRE_CUDA
from reelcheck.models.types import Scorer
from reelcheck.runs.pinned_model import PinnedModel
from reelcheck.store.records import LOW_LETTER_MASS, Record
from reelcheck.video.process import decode_with_deadline
from reelcheck.video.types import DecodedClip


def decode_unit(unit: Unit, deadline_seconds: float) -> DecodedClip:
    with video_on_disk(unit.video) as path:
        return decode_with_deadline(path, unit.clip.window, unit.needed_views, deadline_seconds)


def load_pinned(
    model: PinnedModel, weights: Sequence[FileVersion], threads: int, on_gpu: bool
) -> tuple[Scorer, str]:
    """The scorer, and the name of its device."""
    # Imported here, so that the driver and the decoders start without torch.
    import torch

    from reelcheck.models.scorer import load_scorer

    torch.set_num_threads(threads)
    gc.collect()  # a model that was just dropped gives its memory back
    torch.cuda.empty_cache()
    device = "cuda" if on_gpu and torch.cuda.is_available() else "cpu"
    if on_gpu and device == "cpu" and os.environ.get(REQUIRE_CUDA) == "1":
        raise ModelError("its pod has a GPU, but CUDA is not available; check the node's driver")
    config = model.scorer_config()
    with ExitStack() as stack:
        source = stack.enter_context(_weights_on_disk(config.source, weights))
        adapter = config.adapter and stack.enter_context(_weights_on_disk(config.adapter, weights))
        scorer = load_scorer(replace(config, source=source, adapter=adapter), device)
    return scorer, torch.cuda.get_device_name() if device == "cuda" else device


@contextmanager
def _weights_on_disk(source: str, files: Sequence[FileVersion]) -> Iterator[str]:
    """Where to load exactly the weights that the plan pinned."""
    weights = [file for file in files if file.location == f"{source}/{Path(file.location).name}"]
    if s3.is_s3(source):
        with tempfile.TemporaryDirectory(prefix="reelcheck-") as folder:
            for file in weights:
                file.download(Path(folder, Path(file.location).name))
            yield folder
    else:
        yield source
        for file in weights:
            file.require_unchanged()


def score_unit(scorer: Scorer, unit: Unit, clip: DecodedClip, device: str) -> list[Record]:
    calls: dict[str, list[Call]] = defaultdict(list)
    for call in unit.calls:
        calls[call.view].append(call)
    started = time.perf_counter()
    scores = scorer.score(clip, {view: [call.prompt for call in calls[view]] for view in calls})
    latency = (time.perf_counter() - started) / len(unit.calls)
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
                    processor_revision=unit.model.base.revision,
                    precision=unit.model.precision,
                    frame_size=unit.model.frame_size,
                    prompt_checksum=digests.of_bytes(call.prompt.text.encode()),
                    route=scorer.route,
                    parser_status="ok"
                    if result.letter_mass >= LOW_LETTER_MASS
                    else "low-letter-mass",
                    warnings=scorer.warnings,
                    device=device,
                    software=_software(),
                    latency_seconds=latency,
                    created_at=now,
                )
            )
    return records


@cache
def _software() -> str:
    return ", ".join(
        f"{name} {version(name)}" for name in ("reelcheck", "torch", "transformers", "av")
    )
