"""A server's HTTP error, and what its status means where the vendor has no rule of its own."""

import math
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from time import time
from typing import Any, Self

import httpx2

from reelcheck.providers.types import Fault


@dataclass(frozen=True)
class ErrorResponse:
    status: int
    reason: str
    error: dict[str, Any]
    """The error object of the body. Empty if there is none."""
    retry_after: float | None

    @classmethod
    def of(cls, response: httpx2.Response, body: Any) -> Self:
        """`body` is the response's JSON, or else its text."""
        if isinstance(body, list) and body:
            body = body[0]
        error = body.get("error", body) if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {}
        reason = str(fields.get("message") or error or response.reason_phrase)
        wait = _retry_after(response.headers.get("retry-after", ""))
        return cls(response.status_code, reason, fields, wait)

    @property
    def may_be_billed(self) -> bool:
        """Something on the way stopped waiting, while the model may have gone on."""
        return self.status in (499, 504, 524)

    @property
    def usual_fault(self) -> Fault:
        if self.status == 429:
            return "throttled"
        if self.status == 402:
            return "quota"
        if self.status in (408, 409, 425) or self.status >= 499:
            return "transient"
        if self.status in (401, 403, 404, 405, 407, 410) or self.status < 400:
            return "fatal"
        return "rejected"


def parse_seconds(text: str) -> float | None:
    try:
        seconds = float(text)
    except ValueError:
        return None
    return max(seconds, 0) if math.isfinite(seconds) else None


def _retry_after(header: str) -> float | None:
    if date := parsedate_tz(header):
        return max(mktime_tz(date) - time(), 0)
    return parse_seconds(header)
