"""Pointer files: one line that names the checkpoint to evaluate, rewritten by a training job."""

from reelcheck.errors import InputError
from reelcheck.files import locations
from reelcheck.spec.models import ModelSource

_MAX_BYTES = 1 << 20
_MAX_TARGET_CHARACTERS = 2048
_HUB = "hf://"


def read_pointer(location: str) -> tuple[str, str]:
    """The model and the revision that a pointer file names."""
    text = locations.decode_text(locations.read_bytes(location, _MAX_BYTES), location)
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if len(lines) != 1 or len(lines[0]) > _MAX_TARGET_CHARACTERS or "\0" in lines[0]:
        raise InputError(
            f"{location} must hold one line, with a folder, an s3:// prefix or "
            f"{_HUB}ORG/NAME@REVISION, and has {len(lines)}"
        )
    if lines[0].startswith(_HUB):
        model, _, revision = lines[0].removeprefix(_HUB).partition("@")
        return model, revision or "main"
    return locations.resolve(lines[0], locations.parent(location)), "main"


def pointed_at(pointer: ModelSource, model: str, revision: str) -> ModelSource:
    """A copy of a model's spec that names this model and revision directly."""
    return pointer.model_copy(update={"model": model, "revision": revision, "pointer": False})
