"""The files of a model or an adapter in a folder or S3 prefix, checked for completeness."""

import json
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from reelcheck.errors import InputError
from reelcheck.files import locations
from reelcheck.models.types import ADAPTER_CONFIG, CHAT_TEMPLATE

_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")
# The other files that a folder's digest covers. Stored records depend on these two lists.
_SETTINGS = ("*.json", "*.jinja", "*.model", "*.py", "merges.txt", "vocab.txt")
_IGNORED = ("trainer_state.json", "*_results.json", "zero_to_fp32.py")
# The JSON files that transformers or PEFT may read. Only a model's own code reads others.
_LOADED_JSON = (
    *("config.json", "config.[0-9]*.json", "generation_config.json", "*.index.json"),
    *(ADAPTER_CONFIG, "*processor_config.json", "chat_template.json", "*quant*_config.json"),
    *("*tokenizer*.json", "*vocab*.json", "added_tokens.json", "special_tokens_map.json"),
    *("tekken.json", "normalizer.json", "emoji.json", "byte_maps.json", "word_*.json"),
)
# In the order in which transformers and PEFT look for them.
_MODEL_FILES = ("model.safetensors", "pytorch_model.bin")
_ADAPTER_FILES = ("adapter_model.safetensors", "adapter_model.bin")
# One file of each kind is needed.
_REQUIRED = (
    ("config.json",),
    ("tokenizer.json", "tokenizer.model", "vocab.json"),
    ("tokenizer_config.json",),
    ("processor_config.json", "preprocessor_config.json"),
)
_MAX_JSON_BYTES = 1 << 27


def model_files(folder: str, names: Collection[str]) -> list[str]:
    """The names of a model's files that its digest covers. Missing or damaged ones raise."""
    problems = [f"no {' or '.join(kind)}" for kind in _REQUIRED if not set(kind) & set(names)]
    if not _has_chat_template(folder, names):
        problems.append(f"no {CHAT_TEMPLATE}")
    loaded: list[str] = []
    try:
        loaded = _loaded_weights(folder, names)
    except InputError as error:
        problems.append(str(error))
    problems += [f"no {name}, which its index lists" for name in loaded if name not in names]
    needed = [*loaded, *(name for kind in _REQUIRED for name in kind)]
    _require_complete(folder, [name for name in needed if name in names], problems)
    relevant = {*loaded, *_matching(names, (*_WEIGHTS, *_SETTINGS))}
    return sorted(relevant.difference(_matching(names, _IGNORED)))


def adapter_files(folder: str, names: Collection[str]) -> list[str]:
    """The names of an adapter's files that can change an answer. Missing or damaged ones raise."""
    # LLaVA's and Qwen's training scripts keep the trained projector in such a file.
    if others := _matching(names, ("model*.safetensors", "pytorch_model*.bin", "non_lora_*.bin")):
        raise InputError(
            f"{folder} holds an adapter and also {others[0]}, so it is unclear what to score; "
            "keep the adapter in a folder of its own, or save the merged model alone"
        )
    weights = [name for name in _ADAPTER_FILES if name in names][:1]
    problems = [] if ADAPTER_CONFIG in names else [f"no {ADAPTER_CONFIG}"]
    problems += [] if weights else [f"no {_ADAPTER_FILES[0]}"]
    files = [*weights, *(name for name in (ADAPTER_CONFIG, CHAT_TEMPLATE) if name in names)]
    _require_complete(folder, files, problems)
    return files


def is_loaded(name: str) -> bool:
    """Whether a file that `model_files` or `adapter_files` names counts without remote code."""
    return not name.endswith((".json", ".py")) or bool(_matching([name], _LOADED_JSON))


def plugin_files(folder: str, names: Collection[str], patterns: Collection[str]) -> list[str]:
    """The names that match a scorer plugin's patterns. A pattern that matches nothing raises."""
    absent = [f"no {pattern}" for pattern in patterns if not _matching(names, [pattern])]
    _require_complete(folder, files := _matching(names, patterns), absent)
    return files


def read_object(location: str) -> dict[str, Any]:
    """The JSON object in a file."""
    try:
        content = json.loads(locations.read_bytes(location, _MAX_JSON_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{Path(location).name} is not valid JSON") from error
    if not isinstance(content, dict):
        raise InputError(f"{Path(location).name} is not a JSON object")
    return content


def _matching(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    return sorted(name for name in names if any(fnmatchcase(name, p) for p in patterns))


def _has_chat_template(folder: str, names: Collection[str]) -> bool:
    return bool({CHAT_TEMPLATE, "chat_template.json"} & set(names)) or any(
        b'"chat_template"' in locations.read_bytes(f"{folder}/{name}", _MAX_JSON_BYTES)
        for name in ("tokenizer_config.json", "processor_config.json")
        if name in names
    )


def _loaded_weights(folder: str, names: Collection[str]) -> list[str]:
    """The names of the weights files that transformers would load."""
    for single in _MODEL_FILES:
        if (index := f"{single}.index.json") in names:
            weight_map = read_object(f"{folder}/{index}").get("weight_map")
            if not weight_map or not isinstance(weight_map, dict):
                raise InputError(f"{index} lists no weights")
            shards = sorted(set(map(str, weight_map.values())))
            if single in names and shards != [single]:
                raise InputError(f"{single} would be loaded in place of the shards of {index}")
            return shards
        if shards := _matching(names, [single.replace(".", "-*-of-*.")]):
            raise InputError(f"no {index} for shards such as {shards[0]}")
        if single in names:
            return [single]
    raise InputError(f"no weights ({_MODEL_FILES[0]}, or shards and their index)")


def _require_complete(folder: str, names: Iterable[str], problems: list[str]) -> None:
    """Raise the problems found so far, and one for each file that is invalid or cut short."""
    for name in names:
        try:
            if name.endswith(".json"):
                read_object(f"{folder}/{name}")
            else:
                _require_whole(f"{folder}/{name}", name)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError(f"{folder} is incomplete: {'; '.join(problems)}")


def _require_whole(location: str, name: str) -> None:
    """Refuse an empty file, or a safetensors file that is not as long as its header says."""
    with locations.open_binary(location) as stream:
        size = locations.fingerprint(location).size
        length = int.from_bytes(stream.read(8), "little")
        has_header = name.endswith(".safetensors") and length <= _MAX_JSON_BYTES
        header = stream.read(length) if has_header else b""
    if not size:
        raise InputError(f"{name} is empty")
    if not name.endswith(".safetensors"):
        return
    try:
        tensors = [entry for key, entry in json.loads(header).items() if key != "__metadata__"]
        expected = 8 + length + max(tensor["data_offsets"][1] for tensor in tensors)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{name} has no whole safetensors header that lists a tensor ({size:,} bytes)"
        ) from error
    if size != expected:
        raise InputError(f"{name} has {size:,} bytes, and its header says {expected:,}")
