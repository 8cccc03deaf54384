"""Requests, replies, errors and the `Provider` protocol. This module imports no vendor's SDK."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from pydantic import JsonValue

from reelcheck.base import Schema, added_field
from reelcheck.spec.models import Tier

Ending = Literal["complete", "truncated", "refused", "malformed"]
# The kinds of error, each with what the caller should do.
Fault = Literal[
    "transient",  # 5xx, a timeout, a lost connection or a broken reply: try again
    "throttled",  # 429: try again, with fewer calls at once
    "faulty-reply",  # a paid reply that is empty or ended in the server's fault: try a few times
    "media-gone",  # the upload has expired: upload the clip again
    "rejected",  # this request can never succeed, though others may: fail the call
    "quota",  # a daily quota or the account's credit is used up: pause the run
    "fatal",  # a wrong key or an unknown model: fail the run
]


@dataclass(frozen=True)
class Frames:
    """JPEG images of one size, in order."""

    jpegs: tuple[bytes, ...]
    width: int
    height: int
    seconds: tuple[float, ...] = ()  # from the clip's start
    duration: float = 0


@dataclass(frozen=True)
class Upload:
    """A clip that has been uploaded to the vendor."""

    name: str
    uri: str
    mime_type: str


@dataclass(frozen=True)
class Request:
    """A prompt, with the frames or the clip that it asks about."""

    text: str
    media: Frames | Upload
    cache_media: bool = False  # another call with the same media may follow soon
    first_token_only: bool = False  # one token and its log-probabilities, for the panel
    option_count: int = 0
    system: str | None = None
    shared_characters: int = 0  # how much of `text` the other calls with this media begin with


class Usage(Schema):
    """A call's token counts. Only `thinking` and `audio` overlap with the others."""

    input: int = 0
    cached_input: int = 0
    cache_write: int = 0
    output: int = 0
    thinking: int | None = None
    """The part of the output that is thinking."""
    audio: int = added_field(0)
    """The part of the input that is sound."""


class Reply(Schema):
    """A model's response to one request, in the same form for every vendor."""

    text: str
    """All that the model wrote, without its thinking."""
    ending: Ending
    model_version: str | None
    """The model that really answered, as the server names it."""
    usage: Usage | None
    """None when the server gave no count of the input, or none of the output."""
    first_token: list[tuple[str, float]] | None = None
    """The likeliest first tokens with their log-probabilities, where they were asked for."""
    raw: JsonValue
    """The server's whole response: its body, or the events of its stream."""
    price_factor: float = added_field(1.0)
    """The multiple of its tier's price at which the vendor bills these tokens."""
    tier: Tier = added_field("standard")
    """The tier that served it, which need not be the one that was asked for."""


class CallError(Exception):
    """An attempt that gave no reply. The message has the vendor's reason, and never a key."""

    def __init__(
        self,
        fault: Fault,
        message: str,
        may_be_billed: bool,
        retry_after: float | None = None,
        overloaded: bool = False,
    ) -> None:
        super().__init__(fault, message, may_be_billed, retry_after, overloaded)
        self.fault = fault
        self.message = message
        self.may_be_billed = may_be_billed
        self.retry_after = retry_after
        self.overloaded = overloaded

    def __str__(self) -> str:
        return self.message


class Provider(Protocol):
    """A thread-safe client for one model. Its methods raise no error but `CallError`."""

    def check(self, frames: int = 0) -> None:
        """Ask, free of charge, whether the key, the model, its settings and `frames` can work."""

    def ask(self, request: Request) -> Reply:
        """Send exactly one request, and return or raise within the model's `timeoutSeconds`."""


@runtime_checkable
class VideoProvider(Provider, Protocol):
    """A provider that takes a clip as a file."""

    def upload(self, path: Path, mime_type: str, identity: str) -> Upload:
        """Upload the clip whose hex digest is `identity`, if absent, and wait until it is ready."""

    def delete(self, identity: str) -> None:
        """Delete the clip with this digest if it exists, whichever process uploaded it."""
