"""Pinning each local model to exact weights and settings."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from reelcheck import digests
from reelcheck.errors import noting
from reelcheck.files.versions import FileVersion
from reelcheck.job.permissions import Permissions
from reelcheck.models.architectures import scoring_versions
from reelcheck.models.types import GENERATION_VERSION, SCORER_VERSION, Precision
from reelcheck.planning.checkpoint_files import is_loaded
from reelcheck.planning.checkpoints import Checkpoint, CheckpointPart, find_checkpoint
from reelcheck.planning.folder_digests import FolderDigests
from reelcheck.runs.pinned_model import Generation, Lora, Pin, PinnedModel
from reelcheck.runs.plan import Plan
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.spec.models import ModelSource
from reelcheck.video.types import DECODER_VERSION

_GENERATION_VERSIONS = {"generation": GENERATION_VERSION}


def find_checkpoints(
    spec: EvaluationSpec,
    unfinished: Plan | None,
    permissions: Permissions | None,
    problems: list[str],
) -> dict[str, Checkpoint]:
    """Find each local model's checkpoint. An unfinished run keeps those that it began with."""

    def request(model: ModelSource) -> tuple[object, ...]:
        adapter = (model.adapter, model.adapter_revision)
        return (
            model.model,
            model.revision,
            model.pointer,
            model.trust_remote_code,
            model.scorer,
            *adapter,
        )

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
    folders: FolderDigests,
) -> PinnedModel:
    """Return the model as a plan stores it, with its cache key."""

    def pin(part: CheckpointPart, runs_code: bool, is_used: Callable[[Pin], bool]) -> Pin:
        at = partial(Pin, source=part.source, ref=part.ref)
        contents = {Path(f.location).name: f.checksum for f in files if f.location in part.files}
        revision = part.commit or folders.revision_of(
            part.source, contents, runs_code, lambda digest: is_used(at(revision=digest))
        )
        return at(revision=revision)

    # An adapter's digest covers only files that are loaded, so there is no other to look for.
    adapter = pin(checkpoint.adapter, False, lambda _pin: False) if checkpoint.adapter else None
    on_base = partial(_with_pins, name, model, checkpoint, precision, adapter)
    runs_code = _runs_other_code(model, checkpoint)
    return on_base(pin(checkpoint.base, runs_code, lambda b: folders.has_records(on_base(b).key)))


def _with_pins(
    name: str,
    model: ModelSource,
    checkpoint: Checkpoint,
    precision: Precision,
    adapter: Pin | None,
    base: Pin,
) -> PinnedModel:
    lora = Lora(adapter=adapter, base=base) if adapter else None
    revision = (lora or base).revision
    versions, generation = scoring_versions(checkpoint.base.model_type, model.cue), None
    template_options = model.template_options or {}
    if model.generates:
        versions = scoring_versions(checkpoint.base.model_type, "") | _GENERATION_VERSIONS
        given = {"top_p": None, "top_k": None, "seed": 0} | model.sampling_options
        generation = Generation(temperature=model.temperature, **given)
        template_options = template_options | ({"enable_thinking": True} if model.thinking else {})
    pinned = PinnedModel(
        name=name,
        source=checkpoint.source,
        revision=revision,
        lora=lora,
        precision=precision,
        frame_size=model.frame_size,
        route=model.route,
        trust_remote_code=model.trust_remote_code,
        versions=versions,
        cue=model.cue,
        processor_options=model.processor_options or {},
        template_options=template_options,
        scorer=checkpoint.base.scorer,
        generation=generation,
        key="",
    )
    settings = (precision, model.frame_size, model.route, model.trust_remote_code)
    added = [pinned.input_settings] if pinned.input_settings else []
    added += [generation.model_dump()] if generation else []
    key = digests.of_values(revision, *settings, SCORER_VERSION, DECODER_VERSION, *added)
    return pinned.model_copy(update={"key": key})


def _runs_other_code(model: ModelSource, checkpoint: Checkpoint) -> bool:
    """Whether code that is not ours loads the model, so that it may read any of its files."""
    return model.trust_remote_code or checkpoint.base.scorer is not None


def files_to_load(
    files: Sequence[FileVersion], model: ModelSource, checkpoint: Checkpoint
) -> list[FileVersion]:
    """Return the files that a scorer needs. The others may change while it runs."""
    every = _runs_other_code(model, checkpoint)
    return [f for f in files if every or is_loaded(Path(f.location).name)]
