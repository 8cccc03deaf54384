"""Finding out exactly which weights a local model's name stands for, without loading them."""

import json
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from reelcheck.errors import InputError
from reelcheck.models.families import supported_model_types
from reelcheck.spec_models import ModelSource

_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")
# All else that can change an answer. A trainer's optimiser state and logs cannot.
_SETTINGS = ("*.json", "*.jinja", "*.model", "*.py", "merges.txt", "vocab.txt")
_IGNORED = {"trainer_state.json"}


@dataclass(frozen=True)
class Checkpoint:
    """A Hub commit, or the files of a folder whose digest will stand for one."""

    commit: str | None = None
    files: tuple[str, ...] = ()


def find_checkpoint(model: ModelSource, commit: str | None = None) -> Checkpoint:
    """`commit` is what an unfinished run had already resolved this model's revision to."""
    if "://" in model.model:
        raise InputError(f"{model.model} is neither a Hub id nor a folder")
    if Path(model.model).is_absolute():
        return _in_folder(Path(model.model), model)
    try:
        config = Path(
            hf_hub_download(model.model, "config.json", revision=commit or model.revision)
        )
    except (OSError, ValueError, EntryNotFoundError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"{model.model} is not a folder, and its revision {model.revision} cannot be fetched "
            f"from the Hub: {cause}"
        ) from error
    _require_supported(config, model)
    return Checkpoint(commit=config.parent.name)  # the cache keeps each commit in its own folder


def _in_folder(folder: Path, model: ModelSource) -> Checkpoint:
    if model.revision != "main":
        raise InputError(f"{folder} is a folder, which has no revision {model.revision}")
    if not (folder / "config.json").is_file():
        raise InputError(f"{folder} is not a folder with a config.json")
    _require_supported(folder / "config.json", model)
    weights = [path for pattern in _WEIGHTS for path in folder.glob(pattern)]
    if not weights:
        raise InputError(f"{folder} holds no weights")
    settings = [path for pattern in _SETTINGS for path in folder.glob(pattern)]
    return Checkpoint(files=tuple(str(p) for p in [*weights, *settings] if p.name not in _IGNORED))


def _require_supported(config: Path, model: ModelSource) -> None:
    try:
        model_type = str(json.loads(config.read_bytes())["model_type"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"the config.json of {model.model} gives no model_type") from error
    if model_type not in supported_model_types():
        supported = ", ".join(sorted(supported_model_types()))
        raise InputError(f"{model.model} is of type {model_type}; supported are {supported}")
