"""The tokens that a call is likely to take, and the most that it can take and cost."""

import math

from reelcheck.providers.tariffs import Tariff
from reelcheck.providers.types import Usage
from reelcheck.providers.vendors import vendor_of
from reelcheck.spec.models import ModelSource
from reelcheck.video.types import Extent

# An allowance for roles, separators and a server's own system prompt.
_TEMPLATE_TOKENS = 512
_TOKENS_BETWEEN_FRAMES = 16
# Gemini's tokens for a second of sound, for a frame's timestamp, and for a frame of a clip.
_SOUND_TOKENS, _TIMESTAMP_TOKENS = 32, 18
_LOW_FRAME_TOKENS, _HIGH_FRAME_TOKENS = 70, 280
_IMAGE_TOKENS: dict[str | None, int] = {"low": 280, "medium": 560}


def most_usd(model: ModelSource, tariff: Tariff, input_tokens: int) -> float:
    """Return the most dollars that a call with this much input can cost."""
    usd = tariff.worst_case(input_tokens, most_output_tokens(model))
    return usd * vendor_of(model).highest_price_factor


def dearest_usage(input_tokens: int, output_tokens: int) -> Usage:
    """Return the usage that costs the most with this many tokens."""
    return Usage(cache_write=input_tokens, audio=input_tokens, output=output_tokens)


def most_output_tokens(model: ModelSource) -> int:
    """Return the cap on a call's output. A scored panel member is asked for one token."""
    return model.output_cap


def most_input_tokens(model: ModelSource, text: str, frames: int | None, extent: Extent) -> int:
    """Return an upper bound on a call's input tokens. `frames` is None for an uploaded clip."""
    if frames is None:
        fps, resolution = _media_settings(model)
        each = _LOW_FRAME_TOKENS if resolution == "low" else _HIGH_FRAME_TOKENS
        media = (each + _TIMESTAMP_TOKENS) * (math.ceil(fps * extent.seconds) + 1)
        media += _SOUND_TOKENS * (math.ceil(extent.seconds) + 1)
    else:
        each = max(vendor_of(model).most_frame_tokens, _usual_frame_tokens(model, extent))
        media = frames * (each + _TOKENS_BETWEEN_FRAMES)
    return media + len(text.encode()) + _TEMPLATE_TOKENS  # A token is at least one byte.


def usual_input_tokens(model: ModelSource, text: str, frames: int | None, extent: Extent) -> int:
    """Return an estimate of a call's input tokens. `frames` is None for an uploaded clip."""
    if frames is None:
        fps, resolution = _media_settings(model)
        each = _HIGH_FRAME_TOKENS if resolution == "high" else _LOW_FRAME_TOKENS
        media = each * math.ceil(fps * extent.seconds) + _SOUND_TOKENS * math.ceil(extent.seconds)
    else:
        media = frames * _usual_frame_tokens(model, extent)
    return media + len(text) // 4


def _usual_frame_tokens(model: ModelSource, extent: Extent) -> int:
    _, resolution = _media_settings(model)
    fixed = _IMAGE_TOKENS.get(resolution, vendor_of(model).usual_frame_tokens)
    return fixed or math.ceil(extent.width / 28) * math.ceil(extent.height / 28)


def _media_settings(model: ModelSource) -> tuple[float, str | None]:
    """The frames that Gemini takes from a second of a clip, and their resolution if it is set."""
    return model.fps or 1, model.media_resolution
