"""What a test's script is given, and what it may return."""

import json
from dataclasses import dataclass, field
from email.message import Message
from enum import Enum, auto


@dataclass
class Received:
    """Any HTTP request."""

    method: str
    path: str
    headers: Message
    content: bytes = field(repr=False)

    @property
    def key(self):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return self.headers.get("x-goog-api-key", bearer)


@dataclass
class Call:
    """A request to generate."""

    vendor: str
    model: str
    text: str
    images: list[bytes] = field(repr=False)
    body: dict = field(repr=False)
    headers: Message = field(repr=False)
    output_cap: int
    streamed: bool
    file_uri: str | None = None
    video: bytes | None = field(default=None, repr=False)
    video_seconds: float = 0
    cache_marked: int = 0  # how many of the images lie before Claude's cache mark
    cache_marked_text: str = ""  # the text before that mark
    system: str = ""
    tier: str = "standard"  # that serves it
    at: float = 0
    status: int | None = None  # None until it is answered


@dataclass(frozen=True)
class Answer:
    text: str = "Answer: A"
    ending: str = "complete"
    """`complete`, `truncated`, `refused`, or the vendor's own finish reason."""
    output_tokens: int | None = None
    """With the thinking. By default what the text needs, or the whole cap if it is truncated."""
    thinking_tokens: int = 0
    model_version: str | None = None
    first_token: list[tuple[str, float]] | dict[str, float] | None = None
    """By default, the last word of the text is far likelier than the other letters."""


class Trouble(Enum):
    # HTTP errors, which cost nothing.
    OVERLOADED = auto()
    THROTTLED = auto()
    DAILY_QUOTA = auto()  # Claude has none, and reports its monthly spend limit.
    NO_CREDIT = auto()
    BAD_REQUEST = auto()
    TOO_LARGE = auto()
    WRONG_KEY = auto()
    UNKNOWN_MODEL = auto()
    # Broken replies, which are charged like the default answer.
    MID_STREAM_ERROR = auto()
    CUT_STREAM = auto()  # ends cleanly, but with no finish reason
    DROPPED = auto()  # hangs up without a word
    DROPPED_MID_BODY = auto()
    SILENT = auto()
    TRICKLE = auto()  # a byte now and then, for ever
    NOT_JSON = auto()
    EMPTY_OBJECT = auto()
    # Only in a batch, where they cost nothing.
    EXPIRED = auto()
    CANCELLED = auto()


@dataclass(frozen=True)
class Verbatim:
    """A response as it goes on the wire. From a script, it is not charged."""

    status: int
    body: dict | list | str
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def stream(cls, events):
        """Server-sent events, named by their `type` if they have one."""
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        text = "".join(
            f"{name}data: {json.dumps(event)}\n\n"
            for name, event in zip(names, events, strict=True)
        )
        return cls(200, text, {"content-type": "text/event-stream"})

    def encode(self):
        """The content type and the bytes."""
        if isinstance(self.body, str):
            return "text/html", self.body.encode()
        return "application/json", json.dumps(self.body).encode()


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]
