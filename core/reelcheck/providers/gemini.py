"""The provider for Gemini, through the google-genai SDK."""

import math
from functools import partial
from typing import Any

from google import genai
from google.genai import types

from reelcheck.providers.client import BrokenReplyError, VendorClient
from reelcheck.providers.endings import ending_of
from reelcheck.providers.faults import gemini_fault, gemini_flex_fault
from reelcheck.providers.gemini_files import GeminiFiles
from reelcheck.providers.lookup import check_by_lookup, gemini_problems
from reelcheck.providers.types import Ending, Frames, Reply, Request, Upload, Usage, VideoProvider
from reelcheck.spec.models import ModelSource

_SHORTEST_SERVER_TIMEOUT = 10  # The SDK sends its timeout, and the server refuses a shorter one.


class Gemini(GeminiFiles, VideoProvider):
    """Asks Gemini about frames or an uploaded clip, and streams its reply.

    `upload` and `delete` come from `GeminiFiles`.
    """

    def __init__(self, model: ModelSource) -> None:
        self._model = model
        client = VendorClient(model, gemini_flex_fault if model.tier == "flex" else gemini_fault)
        seconds = max(model.longest_call_seconds, _SHORTEST_SERVER_TIMEOUT)
        sdk = genai.Client(
            vertexai=False,
            api_key=client.key.value,
            http_options=types.HttpOptions(
                api_version="v1beta",
                base_url=model.endpoint,
                httpx_client=client.http,
                timeout=math.ceil(seconds * 1000),
            ),
        )
        self._models = sdk.models
        super().__init__(client, sdk.files)
        self._config = _config(model)

    def check(self, frames: int = 0) -> None:
        get_model = partial(self._models.get, model=self._model.model)
        problems_in = partial(gemini_problems, self._model, frames)
        check_by_lookup(self._client, get_model, self._models.list, problems_in)

    def ask(self, request: Request) -> Reply:
        headers: dict[str, str] = {}

        def send() -> None:
            parts = [*_media_parts(request.media, self._model.fps), types.Part(text=request.text)]
            content = types.Content(role="user", parts=parts)
            config = self._config.model_copy(update={"system_instruction": request.system})
            stream = self._models.generate_content_stream
            # Read the whole stream, since only the SDK detects errors sent between events.
            for chunk in stream(model=self._model.model, contents=content, config=config):
                headers.update((chunk.sdk_http_response and chunk.sdk_http_response.headers) or {})

        return self._client.generate(send, partial(_read_reply, headers), streamed=True)


def _config(model: ModelSource) -> types.GenerateContentConfig:
    thinking = None
    if model.sent_effort != "none":
        level = types.ThinkingLevel(model.sent_effort.upper())
        thinking = types.ThinkingConfig(thinking_level=level)
    resolution = model.media_resolution and f"MEDIA_RESOLUTION_{model.media_resolution.upper()}"
    return types.GenerateContentConfig(
        temperature=model.sent_temperature,
        max_output_tokens=model.output_cap,
        thinking_config=thinking,
        media_resolution=types.MediaResolution(resolution) if resolution else None,
        service_tier=types.ServiceTier.FLEX if model.tier == "flex" else None,
        **model.sampling_options,
        automatic_continuation=False,
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
    )


def _media_parts(media: Frames | Upload, fps: float | None) -> list[types.Part]:
    if isinstance(media, Upload):
        video = types.Part.from_uri(file_uri=media.uri, mime_type=media.mime_type)
        if fps:  # The rate applies only if the model does not pick the frames itself.
            video.video_metadata = types.VideoMetadata(fps=fps)
            video.media_processing = types.MediaProcessing.STATIC
        return [video]
    return [types.Part.from_bytes(data=jpeg, mime_type="image/jpeg") for jpeg in media.jpegs]


def _read_reply(headers: dict[str, str], events: list[Any]) -> Reply:
    texts: list[str] = []
    counts: dict[str, Any] = {}
    version, finish_reason, blocked = None, None, False
    for event in events:
        if event.get("error"):
            raise BrokenReplyError(f"an error in mid-stream: {event['error']}")
        version = event.get("modelVersion") or version
        counts |= event.get("usageMetadata") or {}
        blocked |= bool((event.get("promptFeedback") or {}).get("blockReason"))
        for candidate in event.get("candidates") or []:
            finish_reason = candidate.get("finishReason") or finish_reason
            parts = (candidate.get("content") or {}).get("parts") or []
            texts += (part.get("text") or "" for part in parts if not part.get("thought"))
    ending: Ending = "refused" if blocked else _ending(finish_reason)
    tier = counts.get("serviceTier") or headers.get("x-gemini-service-tier")
    return Reply(
        text="".join(texts),
        ending=ending,
        model_version=version,
        usage=_usage(counts, blocked),
        raw=events,
        tier="flex" if str(tier).lower() == "flex" else "standard",
    )


def _ending(finish_reason: str | None) -> Ending:
    if not finish_reason or finish_reason == "FINISH_REASON_UNSPECIFIED":
        raise BrokenReplyError("the stream ended without a finish reason")
    return ending_of("gemini", finish_reason)


def _usage(counts: dict[str, Any], blocked: bool) -> Usage | None:
    prompt, thinking = counts.get("promptTokenCount"), counts.get("thoughtsTokenCount")
    written, total = counts.get("candidatesTokenCount"), counts.get("totalTokenCount")
    if prompt is None or ((written, thinking, total) == (None, None, None) and not blocked):
        return None
    prompt += counts.get("toolUsePromptTokenCount") or 0  # the video that a model chose to look at
    kinds = counts.get("promptTokensDetails") or []
    cached = counts.get("cachedContentTokenCount") or 0
    return Usage(
        input=max(prompt - cached, 0),
        cached_input=cached,
        output=max((written or 0) + (thinking or 0), (total or 0) - prompt),
        thinking=thinking,
        audio=sum(kind.get("tokenCount", 0) for kind in kinds if kind.get("modality") == "AUDIO"),
    )
