"""The vendors' token rules and list prices, kept apart from Reelcheck's so as to check them."""

import hashlib
import io
import math
import time
from dataclasses import dataclass, replace

from PIL import Image

# Dollars for a million tokens: input, output, cached input.
PRICES = {
    "gemini-3.1-pro-preview": (2, 12, 0.20),
    "gemini-4-carbon": (4, 20, 0.20),
    "gemini-4-neon": (3, 15, 0.15),
    "gemini-4-hydrogen": (1.5, 7.5, 0.075),
    "claude-opus-4-8": (5, 25, 0.50),
    "claude-opus-5-5": (4, 20, 0.20),
    "claude-opus-5-6": (4, 20, 0.20),
}
OTHER_PRICE = (1, 2, 1)
LONG_PROMPT = 200_000
LONG_PROMPT_PRICES = {"gemini-3.1-pro-preview": (4, 18, 0.40)}
VIDEO_TOKENS_A_SECOND = 300
SOUND_TOKENS = 25
GEMINI_IMAGE_TOKENS = 1120
CACHE_WRITE_FACTOR = 1.25
CACHE_SECONDS = 300
TIER_SHARES = {"standard": 1, "batch": 0.5, "flex": 0.5}
SMALLEST_CACHED = 1024


@dataclass(frozen=True)
class Tokens:
    input: int
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0  # with the thinking
    thinking: int = 0

    def with_output(self, answer, cap):
        output = answer.output_tokens
        if output is None:
            needed = text_tokens(answer.text) + answer.thinking_tokens
            output = cap if answer.ending == "truncated" else needed
        output = min(max(output, answer.thinking_tokens), cap)
        return replace(self, output=output, thinking=min(answer.thinking_tokens, output))

    def dollars(self, model):
        prices = PRICES.get(model, OTHER_PRICE)
        if self.input > LONG_PROMPT:
            prices = LONG_PROMPT_PRICES.get(model, prices)
        counts = (self.input + CACHE_WRITE_FACTOR * self.cache_write, self.output, self.cache_read)
        return sum(count * price for count, price in zip(counts, prices, strict=True)) / 1e6


class Meter:
    """Counts a call's input, and holds Claude's prompt cache."""

    def __init__(self):
        self._cached_until = {}

    def count_input(self, call):
        images = [image_tokens(call.vendor, image) for image in call.images]
        video = math.ceil(call.video_seconds * video_tokens_a_second(call))
        total = text_tokens(call.system + call.text) + sum(images) + video
        prefix = sum(images[: call.cache_marked])
        prefix += text_tokens(call.system + call.cache_marked_text) if call.cache_marked else 0
        if prefix < SMALLEST_CACHED:
            return Tokens(total)
        if self._cached_until.get(cache_entry(call), 0) > time.monotonic():
            return Tokens(total - prefix, cache_read=prefix)
        return Tokens(total - prefix, cache_write=prefix)

    def reply_begins(self, call):
        """Only from now on can another call read what this one wrote."""
        if call.cache_marked:
            self._cached_until[cache_entry(call)] = time.monotonic() + CACHE_SECONDS


def video_tokens_a_second(call):
    if not call.file_uri:
        return 0
    fps = call.body["contents"][0]["parts"][0].get("videoMetadata", {}).get("fps", 1)
    low = call.body["generationConfig"].get("mediaResolution") == "MEDIA_RESOLUTION_LOW"
    return fps * (70 if low else VIDEO_TOKENS_A_SECOND - SOUND_TOKENS) + SOUND_TOKENS


def cache_entry(call):
    frames = hashlib.sha256(b"".join(call.images[: call.cache_marked])).digest()
    settings = str(call.body.get("thinking")), str(call.body.get("output_config"))
    return call.model, settings, call.system, frames, call.cache_marked_text


def text_tokens(text):
    return math.ceil(len(text.encode()) / 4)


def image_tokens(vendor, jpeg):
    width, height = Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size
    if vendor == "gemini":
        return GEMINI_IMAGE_TOKENS
    patches = math.ceil(width / 28) * math.ceil(height / 28)
    return min(patches, 4784) if vendor == "anthropic" else patches
