"""Finding out exactly which weights a local model's name stands for, without loading them."""

import json
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import httpx2
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

from reelcheck import locations
from reelcheck.errors import InputError, SourceUnavailableError
from reelcheck.models.families import supported_model_types
from reelcheck.planning.permissions import Permissions
from reelcheck.planning.pinned_model import PinnedModel
from reelcheck.planning.pointers import pointed_at, read_pointer
from reelcheck.spec_models import ModelSource

_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")
# All else that can change an answer. A trainer's optimiser state and logs cannot.
_SETTINGS = ("*.json", "*.jinja", "*.model", "*.py", "merges.txt", "vocab.txt")
_IGNORED = {"trainer_state.json"}
_MAX_CONFIG_BYTES = 1 << 24


@dataclass(frozen=True)
class Checkpoint:
    """A Hub commit, or the files of a folder whose digest will stand for one."""

    source: str
    commit: str | None = None
    files: tuple[str, ...] = ()


def find_checkpoint(
    model: ModelSource, earlier: PinnedModel | None, permissions: Permissions | None
) -> Checkpoint:
    """`earlier` is what an unfinished run had already resolved this model to."""
    commit = earlier.revision if earlier and not earlier.in_folder else None
    if not model.pointer:
        return _find(model, commit)
    target = (earlier.source, commit or "main") if earlier else read_pointer(model.model)
    named = pointed_at(model, *target)
    try:
        if permissions:
            permissions.require_model(named)
        return _find(named, commit)
    except InputError as error:
        kept = " when this unfinished run began (a run of another name reads it anew)"
        raise InputError(
            f"{model.model} named {named.model}{kept if earlier else ''}: {error}"
        ) from error


def _find(model: ModelSource, commit: str | None) -> Checkpoint:
    if model.is_location:
        return _in_folder(model.model.rstrip("/"), model)
    if "://" in model.model:
        raise InputError(f"{model.model} is not a Hub id, a folder or an s3:// prefix")
    try:
        config = Path(
            hf_hub_download(model.model, "config.json", revision=commit or model.revision)
        )
    except (OSError, ValueError, EntryNotFoundError) as error:
        cause = " ".join(str(error).split())
        raise (SourceUnavailableError if _is_outage(error) else InputError)(
            f"{model.model} is not a folder, and its revision {model.revision} cannot be fetched "
            f"from the Hub: {cause}"
        ) from error
    _require_supported(str(config), model)
    # The cache keeps each commit in its own folder.
    return Checkpoint(model.model, commit=config.parent.name)


def _is_outage(error: BaseException) -> bool:
    """The Hub's client reports a failure to ask as a miss in its cache, with the cause beneath."""
    cause = error.__cause__
    if isinstance(cause, httpx2.HTTPStatusError | HfHubHTTPError):
        return cause.response.is_server_error or cause.response.status_code == 429
    return isinstance(cause, httpx2.TransportError)


def _in_folder(folder: str, model: ModelSource) -> Checkpoint:
    if model.revision != "main":
        raise InputError(f"{folder} is a folder, which has no revision {model.revision}")
    names = set(locations.names_in(folder)) - _IGNORED
    if "config.json" not in names:
        raise InputError(f"{folder} is not a folder with a config.json")
    _require_supported(f"{folder}/config.json", model)
    weights, settings = (
        [name for name in sorted(names) if any(fnmatchcase(name, p) for p in patterns)]
        for patterns in (_WEIGHTS, _SETTINGS)
    )
    if not weights:
        raise InputError(f"{folder} holds no weights")
    return Checkpoint(folder, files=tuple(f"{folder}/{name}" for name in [*weights, *settings]))


def _require_supported(config: str, model: ModelSource) -> None:
    try:
        model_type = str(json.loads(locations.read_bytes(config, _MAX_CONFIG_BYTES))["model_type"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"the config.json of {model.model} gives no model_type") from error
    if model_type not in supported_model_types():
        supported = ", ".join(sorted(supported_model_types()))
        raise InputError(f"{model.model} is of type {model_type}; supported are {supported}")
