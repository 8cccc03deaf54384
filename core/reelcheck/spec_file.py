"""Reading an Evaluation from YAML, with messages that name the field."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from reelcheck import locations, spec
from reelcheck.errors import InputError, raise_problems
from reelcheck.spec import Evaluation

MAX_SPEC_BYTES = 1 << 20
_PATTERNS = {
    "endpoint": "must be an http:// or https:// URL, with no password or query",
    "apiKeyEnv": "must be the name of an environment variable, in capitals, and not the key itself",
    **dict.fromkeys(("memory", "disk"), "must be a size, such as 16Gi"),
}


def load_evaluation(path: Path) -> Evaluation:
    """Read and validate the file, and make its paths absolute."""
    text = locations.decode_text(locations.read_bytes(str(path), MAX_SPEC_BYTES), str(path))
    try:
        documents = [item for item in YAML(typ="safe", pure=True).load_all(text) if item]
    except (YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if len(documents) != 1:
        raise InputError(f"{path} must hold one Evaluation, and has {len(documents)} documents")
    return _anchor(parse_evaluation(documents[0], str(path)), path.absolute().parent)


def parse_evaluation(content: Any, source: str) -> Evaluation:
    try:
        return Evaluation.model_validate(content)
    except ValidationError as error:
        raise_problems([f"{source}: {_describe(problem)}" for problem in error.errors()])
        raise


def _describe(problem: Any) -> str:
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    if (field, problem["type"]) == (".spec.dataset.format", "string_pattern_mismatch"):
        return (
            f"spec.dataset.format: must be one of {', '.join(spec.FORMATS)}, "
            "or another package's format, whose name has a dot"
        )
    plain = {
        "extra_forbidden": "unknown field",
        "missing": "this field is required",
        "model_type": "must be a mapping of fields",
        "string_type": "is empty" if problem["input"] is None else "must be text; put it in quotes",
        "string_pattern_mismatch": _PATTERNS.get(field.rpartition(".")[2])
        or (problem["msg"] if "cluster" in problem["loc"] else None)
        or (
            f"may hold only {'' if 'models' in problem['loc'] else 'lower-case '}ASCII letters, "
            "and digits, with - or . between them"
        ),
    }
    message = plain.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return f"{field.lstrip('.') or 'the document'}: {message}"


def _anchor(evaluation: Evaluation, folder: Path) -> Evaluation:
    content = evaluation.model_dump()
    dataset = content["spec"]["dataset"]
    for field in ("questions", "videos", "splitFile"):
        if dataset.get(field) is not None:
            dataset[field] = locations.resolve(dataset[field], str(folder))
    if companions := dataset.get("companions"):
        dataset["companions"] = [locations.resolve(file, str(folder)) for file in companions]
    panel, routing = content["spec"]["panel"], content["spec"]["routing"]
    models = [
        *(panel["models"] if panel else ()),
        *((routing["primary"], routing["resolver"]) if routing else ()),
    ]
    for model in (model for model in models if model["provider"] == "local"):
        # `org/name` is a Hub id unless such a folder lies beside the file.
        is_path = model["pointer"] or model["model"].startswith((".", "~"))
        if is_path or (folder / model["model"]).is_dir():
            model["model"] = locations.resolve(model["model"], str(folder))
    return Evaluation.model_validate(content)
