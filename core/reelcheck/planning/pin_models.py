"""Pinning each local model to exact weights and settings."""

from collections.abc import Sequence
from pathlib import Path

from reelcheck import digests
from reelcheck.errors import noting
from reelcheck.files.versions import FileVersion
from reelcheck.job.permissions import Permissions
from reelcheck.models.types import FAMILY_VERSIONS, SCORER_VERSION, Precision
from reelcheck.planning.checkpoints import Checkpoint, CheckpointPart, find_checkpoint
from reelcheck.runs.pinned_model import FOLDER_REVISION, Lora, Pin, PinnedModel
from reelcheck.runs.plan import Plan
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.spec.models import ModelSource
from reelcheck.video.types import DECODER_VERSION


def find_checkpoints(
    spec: EvaluationSpec,
    unfinished: Plan | None,
    permissions: Permissions | None,
    problems: list[str],
) -> dict[str, Checkpoint]:
    """Find each local model's checkpoint. An unfinished run keeps those that it began with."""

    def request(model: ModelSource) -> tuple[object, ...]:
        adapter = (model.adapter, model.adapter_revision)
        return model.model, model.revision, model.pointer, model.trust_remote_code, *adapter

    pins = {request(unfinished.sources[m.name]): m for m in unfinished.models} if unfinished else {}
    found: dict[tuple[object, ...], Checkpoint] = {}
    checkpoints = {}
    for name, model in spec.sources.items():
        with noting(problems, f"model {name}"):
            if permissions:
                permissions.require_model(model)
            if model.is_local:
                if (wanted := request(model)) not in found:
                    found[wanted] = find_checkpoint(model, pins.get(wanted), permissions)
                checkpoints[name] = found[wanted]
    return checkpoints


def precision_of(name: str, model: ModelSource, unfinished: Plan | None, on_gpu: bool) -> Precision:
    """Return the model's precision, with `auto` resolved."""
    if model.precision != "auto":
        return model.precision
    # A run that resumes before the GPU nodes are back must not compute everything again.
    if unfinished and unfinished.sources.get(name) == model:
        return next(pinned.precision for pinned in unfinished.models if pinned.name == name)
    return "bfloat16" if on_gpu else "float32"


def pin_model(
    name: str,
    model: ModelSource,
    checkpoint: Checkpoint,
    files: Sequence[FileVersion],
    precision: Precision,
) -> PinnedModel:
    """Return the model as a plan stores it, with its cache key."""
    base = _pin(checkpoint.base, files)
    lora = Lora(adapter=_pin(checkpoint.adapter, files), base=base) if checkpoint.adapter else None
    revision = (lora or base).revision
    model_type = checkpoint.base.model_type
    pinned = PinnedModel(
        name=name,
        source=checkpoint.source,
        revision=revision,
        lora=lora,
        precision=precision,
        frame_size=model.frame_size,
        route=model.route,
        trust_remote_code=model.trust_remote_code,
        versions={name: n for name, n in FAMILY_VERSIONS.items() if name == model_type},
        key="",
    )
    settings = (precision, model.frame_size, model.route, model.trust_remote_code)
    added = [pinned.input_settings] if pinned.input_settings else []
    key = digests.of_values(revision, *settings, SCORER_VERSION, DECODER_VERSION, *added)
    return pinned.model_copy(update={"key": key})


def _pin(part: CheckpointPart, files: Sequence[FileVersion]) -> Pin:
    contents = {Path(f.location).name: f.checksum for f in files if f.location in part.files}
    revision = part.commit or FOLDER_REVISION + digests.of_values(contents)
    return Pin(source=part.source, ref=part.ref, revision=revision)
