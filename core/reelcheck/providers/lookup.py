"""Checking, free of charge, that a server accepts the API key and serves the model.

A check fails only on clear evidence, since many gateways cannot answer these requests.
"""

from typing import Any

from reelcheck.providers.client import SdkCall, VendorClient
from reelcheck.providers.faults import ErrorResponse
from reelcheck.providers.types import CallError

_SECONDS = 5


def check_by_lookup(client: VendorClient, get_model: SdkCall, list_models: SdkCall) -> None:
    """Look the model up by its id, and raise `CallError` if the key or the model is wrong."""
    found = _look_up(client, get_model)
    if isinstance(found, ErrorResponse) and found.status == 404:
        # A gateway may lack both routes, in which case its 404 says nothing about the model.
        served = _served_ids(client, list_models)
        if served and not _is_among(client.model.model, served):
            raise client.error_for(found)


def check_by_list(client: VendorClient, list_models: SdkCall) -> None:
    """List the server's models, and raise `CallError` if the key or the model is wrong."""
    served = _served_ids(client, list_models)
    if served and not _is_among(client.model.model, served):
        raise client.error("fatal", f"the server has no such model. It serves {', '.join(served)}")


def _look_up(client: VendorClient, call: SdkCall) -> dict[str, Any] | ErrorResponse | None:
    """Return the response or None, and raise only an error that would fail every call."""
    try:
        found = client.fetch(call, min(_SECONDS, client.model.timeout_seconds))
    except CallError as error:
        if error.fault == "fatal":
            raise
        return None
    if isinstance(found, ErrorResponse) and _fails_every_call(client, found):
        raise client.error_for(found)
    return found


def _fails_every_call(client: VendorClient, failure: ErrorResponse) -> bool:
    if failure.forbids_only_listing:
        return False
    return 400 <= failure.status <= 403 and client.fault_of(failure) in ("fatal", "quota")


def _served_ids(client: VendorClient, list_models: SdkCall) -> list[str]:
    match _look_up(client, list_models):
        case {"data": list(models)} | {"models": list(models)}:
            ids = (model.get("id", model.get("name")) for model in models if type(model) is dict)
            return sorted(name for name in ids if isinstance(name, str))
    return []


def _is_among(model: str, served: list[str]) -> bool:
    """Whether the model is listed, with or without Google's prefix or Ollama's tag."""
    return any(name in served for name in (model, f"models/{model}", f"{model}:latest"))
