"""The provider for Claude, through the anthropic SDK."""

from base64 import b64encode
from functools import partial
from typing import Any

import anthropic
from anthropic.types import ImageBlockParam, TextBlockParam
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

from reelcheck.providers.client import BrokenReplyError, VendorClient
from reelcheck.providers.endings import ending_of
from reelcheck.providers.faults import claude_fault
from reelcheck.providers.lookup import check_by_lookup, claude_problems
from reelcheck.providers.types import Frames, Provider, Reply, Request, Usage
from reelcheck.providers.vendors import US_INFERENCE_FACTOR
from reelcheck.spec.models import ModelSource


class Claude(Provider):
    """Asks Claude about frames, and streams its reply."""

    def __init__(self, model: ModelSource) -> None:
        self._model = model
        self._client = VendorClient(model, claude_fault)
        sdk = self._client.open_sdk(anthropic.Anthropic)
        # The SDK imports these on first use, which should not count against a call's time.
        self._messages, self._models = sdk.messages, sdk.models

    def check(self, frames: int = 0) -> None:
        get_model = partial(self._models.retrieve, self._model.model)
        problems_in = partial(claude_problems, self._model, frames)
        check_by_lookup(self._client, get_model, self._models.list, problems_in)

    def ask(self, request: Request) -> Reply:
        if not isinstance(request.media, Frames):
            raise self._client.error("fatal", "Claude takes frames, not a video")
        parameters: Any = parameters_of(self._model, request)

        def send() -> None:
            self._messages.create(**parameters, stream=True).close()

        return self._client.generate(send, _read_stream, streamed=True)


def parameters_of(model: ModelSource, request: Request) -> MessageCreateParamsNonStreaming:
    """The body of a request, which is the same in a batch and outside one."""
    assert isinstance(request.media, Frames)
    parameters = MessageCreateParamsNonStreaming(
        model=model.model,
        max_tokens=model.output_cap,
        messages=[{"role": "user", "content": _content(request, request.media)}],
    )
    if (effort := model.sent_effort) != "none":
        assert effort != "minimal"  # the spec refuses it
        parameters["thinking"] = {"type": "adaptive"}
        parameters["output_config"] = {"effort": effort}
    if request.system:
        parameters["system"] = request.system
    return parameters


def _content(request: Request, frames: Frames) -> list[ImageBlockParam | TextBlockParam]:
    """The frames, any subtitles and the question. Claude caches only up to the end of a block."""
    shared: list[ImageBlockParam | TextBlockParam] = [_image(jpeg) for jpeg in frames.jpegs]
    text, length = request.text, request.shared_characters
    if text[:length].strip() and text[length:].strip():  # a block of white space is refused
        shared.append(TextBlockParam(type="text", text=text[:length]))
        text = text[length:]
    if request.cache_media and shared:
        shared[-1]["cache_control"] = {"type": "ephemeral"}
    return [*shared, TextBlockParam(type="text", text=text)]


def _image(jpeg: bytes) -> ImageBlockParam:
    data = b64encode(jpeg).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}


def _read_stream(events: list[Any]) -> Reply:
    texts, counts, version, stop_reason = [], {}, None, None
    for event in events:
        match event:
            case {"type": "error"}:
                raise BrokenReplyError(f"an error in mid-stream: {event.get('error')}")
            case {"type": "message_start", "message": message}:
                version = message.get("model")
                counts = dict(message.get("usage") or {})
                counts.pop("output_tokens", None)  # a placeholder, since no output exists yet
            case {"type": "content_block_start", "content_block": {"type": "text", "text": text}}:
                texts.append(text)
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}:
                texts.append(text)
            case {"type": "message_delta", "delta": delta}:
                stop_reason = delta.get("stop_reason") or stop_reason
                totals = event.get("usage") or {}
                counts |= {name: count for name, count in totals.items() if count is not None}
    if not stop_reason:
        raise BrokenReplyError("the stream ended without a stop reason")
    return _reply(texts, stop_reason, version, counts, events)


def read_batched(message: dict[str, Any]) -> Reply:
    """Read a message from a batch's results. It has the batch's price unless it says otherwise."""
    if not (stop_reason := message.get("stop_reason")):
        raise BrokenReplyError("the message has no stop reason")
    texts = [block["text"] for block in message["content"] if block["type"] == "text"]
    counts = {name: n for name, n in (message.get("usage") or {}).items() if n is not None}
    return _reply(
        texts, stop_reason, message.get("model"), {"service_tier": "batch"} | counts, message
    )


def _reply(
    texts: list[str], stop_reason: str, version: str | None, counts: dict[str, Any], raw: Any
) -> Reply:
    return Reply(
        text="".join(texts),
        ending=ending_of("anthropic", stop_reason),
        model_version=version,
        usage=_usage(counts),
        raw=raw,
        price_factor=_price_factor(stop_reason, counts),
        tier="batch" if counts.get("service_tier") == "batch" else "standard",
    )


def _price_factor(stop_reason: str, counts: dict[str, Any]) -> float:
    if stop_reason == "refusal" and counts.get("output_tokens") == 0:
        return 0  # A refusal before any output has its input counted, but not billed.
    return US_INFERENCE_FACTOR if counts.get("inference_geo") == "us" else 1


def _usage(counts: dict[str, Any]) -> Usage | None:
    if counts.get("input_tokens") is None or "output_tokens" not in counts:
        return None
    return Usage(
        input=counts["input_tokens"],
        cached_input=counts.get("cache_read_input_tokens") or 0,
        cache_write=counts.get("cache_creation_input_tokens") or 0,
        output=counts["output_tokens"],
        thinking=(counts.get("output_tokens_details") or {}).get("thinking_tokens"),
    )
