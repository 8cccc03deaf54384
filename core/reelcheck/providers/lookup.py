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
    if not isinstance(found, ErrorResponse):
        return
    # A gateway may lack both routes, in which case its 404 says nothing about the model.
    if found.status == 404 and _served_instead(client, list_models):
        raise client.error_for(found)


def check_by_list(client: VendorClient, list_models: SdkCall) -> None:
    """List the server's models, and raise `CallError` if the key or the model is wrong."""
    if served := _served_instead(client, list_models):
        raise client.error("fatal", f"the server has no such model. It serves {', '.join(served)}")


def _look_up(client: VendorClient, call: SdkCall) -> dict[str, Any] | ErrorResponse | None:
    """Return the response or None, and raise only an error that would fail every call."""
    try:
        found = client.fetch(call, min(_SECONDS, client.model.timeout_seconds))
    except CallError as error:
        if error.fault == "fatal":
            raise
        return None
    if not isinstance(found, ErrorResponse) or found.forbids_only_listing:
        return found
    if 400 <= found.status <= 403 and client.fault_of(found) in ("fatal", "quota"):
        raise client.error_for(found)
    return found


def _served_instead(client: VendorClient, list_models: SdkCall) -> list[str]:
    """The ids that the server lists, if the model is not among them, and otherwise nothing."""
    model = client.model.model
    spellings = {model, f"models/{model}", f"{model}:latest"}  # Google's prefix and Ollama's tag
    match _look_up(client, list_models):
        case {"data": list(entries)} | {"models": list(entries)}:
            ids = (entry.get("id", entry.get("name")) for entry in entries if type(entry) is dict)
            served = sorted(name for name in ids if isinstance(name, str))
            return served if spellings.isdisjoint(served) else []
    return []
