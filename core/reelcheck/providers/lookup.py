"""Checking, free of charge, that a server accepts the API key, the model and its settings.

A check fails only on clear evidence, since many gateways cannot answer these requests.
"""

import math
from collections.abc import Callable, Collection, Iterator
from typing import Any

from reelcheck.providers.client import SdkCall, VendorClient
from reelcheck.providers.faults import ErrorResponse
from reelcheck.providers.pricing import most_output_tokens, usual_input_tokens
from reelcheck.providers.types import CallError
from reelcheck.spec.models import ModelSource
from reelcheck.video.types import Extent

_SECONDS = 5
# A Claude model with a context of this size takes fewer images than the others.
_SMALL_CONTEXT_TOKENS, _SMALL_CONTEXT_FRAMES = 200_000, 100

Description = dict[str, Any]


def check_by_lookup(
    client: VendorClient,
    get_model: SdkCall,
    list_models: SdkCall,
    problems_in: Callable[[Description], Iterator[str]],
) -> None:
    """Look the model up by its id, and raise `CallError` if no call to it can succeed."""
    found = _look_up(client, get_model)
    if isinstance(found, dict) and (problems := list(problems_in(found))):
        raise client.error("fatal", "; and ".join(problems))
    if not isinstance(found, ErrorResponse):
        return
    # A gateway may lack both routes, in which case its 404 says nothing about the model.
    if found.status == 404 and _served_instead(client, _listed(client, list_models)):
        raise client.error_for(found)


def check_by_list(client: VendorClient, list_models: SdkCall) -> None:
    """List the server's models, and raise `CallError` if no call to this one can succeed."""
    listed = _listed(client, list_models)
    if served := _served_instead(client, listed):
        raise client.error("fatal", f"the server has no such model. It serves {', '.join(served)}")
    if problems := list(_served_problems(client.model, listed.get(client.model.model, {}))):
        raise client.error("fatal", "; and ".join(problems))


def claude_problems(model: ModelSource, frames: int, found: Description) -> Iterator[str]:
    """Yield each reason in Anthropic's description of a model why these calls would fail."""

    def lacks(*capability: str) -> bool:
        return _at(found, "capabilities", *capability, "supported") is False

    if found.get("lifecycle") == "retired":
        yield "it is retired, so choose another model"
    if lacks("image_input"):
        yield "it takes no images, so choose another model"
    if (effort := model.sent_effort) != "none":
        if lacks("thinking") or lacks("thinking", "types", "adaptive") or lacks("effort"):
            yield "it lacks adaptive thinking or a choice of effort, so set `effort: none`"
        elif lacks("effort", effort):
            yield f"it has no effort {effort}, so set another `effort`"
    yield from _cap_problems(model, _limit(found, "max_tokens"))
    is_small = _limit(found, "max_input_tokens") <= _SMALL_CONTEXT_TOKENS
    if is_small and frames > _SMALL_CONTEXT_FRAMES:
        lower = f"lower `{model.frames_field}` from {frames}"
        yield f"it takes at most {_SMALL_CONTEXT_FRAMES} frames, so {lower}"


def gemini_problems(model: ModelSource, frames: int, found: Description) -> Iterator[str]:
    """Yield each reason in Google's description of a model why these calls would fail."""
    methods = found.get("supportedGenerationMethods")
    if isinstance(methods, list) and "generateContent" not in methods:
        yield "it does not generate text, so choose another model"
    if found.get("thinking") is False and model.sent_effort != "none":
        yield "it does not think, so set `effort: none`"
    yield from _cap_problems(model, _limit(found, "outputTokenLimit"))
    if (model.sent_temperature or 0) > (highest := _limit(found, "maxTemperature")):
        yield f"its temperature goes up to {highest:g}, so lower `temperature`"
    tokens = usual_input_tokens(model, "", frames, Extent(0, 0, 0))
    if tokens > (context := _limit(found, "inputTokenLimit")):
        yield (
            f"it reads at most {context:,} tokens, and {frames} frames take about {tokens:,}, so "
            f"lower `{model.frames_field}` or `mediaResolution`"
        )


def _served_problems(model: ModelSource, found: Description) -> Iterator[str]:
    """Yield each reason in an engine's description of its model why these calls would fail."""
    if found.get("owned_by") == "llamacpp":
        if model.frames_as == "video":
            yield "llama.cpp takes no video, so remove `framesAs`"
        abilities = found.get("capabilities")
        if isinstance(abilities, list) and "multimodal" not in abilities:
            yield "it takes no images, so start llama-server with --mmproj"
    context, cap = _limit(found, "max_model_len"), most_output_tokens(model)
    if found.get("owned_by") == "vllm" and cap >= context:
        yield f"it holds {context} tokens with the prompt, so lower `maxOutputTokens` from {cap}"


def _cap_problems(model: ModelSource, most: float) -> Iterator[str]:
    if model.output_cap > most:
        yield f"it writes at most {most} tokens, so lower `maxOutputTokens` from {model.output_cap}"


def _limit(found: Description, name: str) -> float:
    """A limit in the description, or infinity if it gives none."""
    value = found.get(name)
    return value if isinstance(value, int | float) and value > 0 else math.inf


def _at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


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


def _listed(client: VendorClient, list_models: SdkCall) -> dict[str, Description]:
    """The server's models by id. llama.cpp describes each in two lists, which are merged."""
    found = _look_up(client, list_models)
    listed: dict[str, Description] = {}
    for entries in (_at(found, "models"), _at(found, "data")):
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(name := _at(entry, "id") or _at(entry, "name"), str):
                listed[name] = listed.get(name, {}) | entry
    return listed


def _served_instead(client: VendorClient, listed: Collection[str]) -> list[str]:
    """The ids that the server lists, if the model is not among them, and otherwise nothing."""
    model = client.model.model
    spellings = {model, f"models/{model}", f"{model}:latest"}  # Google's prefix and Ollama's tag
    return sorted(listed) if spellings.isdisjoint(listed) else []
