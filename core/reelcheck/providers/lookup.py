"""Asking a server whether it takes the key and has the model. In doubt, the answer is yes."""

from typing import Any

from reelcheck.providers.client import SdkCall, VendorClient
from reelcheck.providers.failures import ErrorResponse
from reelcheck.providers.types import CallError

_SECONDS = 5


def check_by_lookup(line: VendorClient, get_model: SdkCall, list_models: SdkCall) -> None:
    found = _look_up(line, get_model)
    if isinstance(found, ErrorResponse) and found.status == 404:
        # A gateway may have neither route, and then its 404 says nothing about the model.
        served = _served_ids(line, list_models)
        if served and not _is_among(line.model.model, served):
            raise line.error_for(found)


def check_by_list(line: VendorClient, list_models: SdkCall) -> None:
    served = _served_ids(line, list_models)
    if served and not _is_among(line.model.model, served):
        raise line.error("fatal", f"the server has no such model. It serves {', '.join(served)}")


def _look_up(line: VendorClient, call: SdkCall) -> dict[str, Any] | ErrorResponse | None:
    try:
        found = line.fetch(call, min(_SECONDS, line.model.timeout_seconds))
    except CallError as error:
        if error.fault == "fatal":
            raise
        return None
    if isinstance(found, ErrorResponse) and _bars_every_call(line, found):
        raise line.error_for(found)
    return found


def _bars_every_call(line: VendorClient, failure: ErrorResponse) -> bool:
    if "api.model.read" in failure.reason:  # A restricted OpenAI key may still ask questions.
        return False
    return 400 <= failure.status <= 403 and line.fault_of(failure) in ("fatal", "quota")


def _served_ids(line: VendorClient, list_models: SdkCall) -> list[str]:
    match _look_up(line, list_models):
        case {"data": list(models)} | {"models": list(models)}:
            ids = (model.get("id", model.get("name")) for model in models if type(model) is dict)
            return sorted(name for name in ids if isinstance(name, str))
    return []


def _is_among(model: str, served: list[str]) -> bool:
    """Google lists ids with a prefix, and Ollama with a tag, that a request can leave out."""
    return any(name in served for name in (model, f"models/{model}", f"{model}:latest"))
