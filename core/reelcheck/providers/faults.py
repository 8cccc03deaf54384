"""Classifying a server's HTTP errors, so that the caller knows whether to retry, pause or fail.

Some errors have no code that tells them apart, and are recognised by the vendor's own wording.
This is the only module that reads such wording.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from time import time
from typing import Any, Self

import httpx2

from reelcheck.providers.types import Fault

_CLAUDE_OUT_OF_MONEY = re.compile(r"spend[ _]limit|usage limits|credit balance", re.I)
_ACCOUNT_DISABLED = re.compile(
    r"organization has been disabled|account_deactivated|access_terminated|billing_not_active"
)
_GEMINI_NO_ALLOWANCE = re.compile(r"limit: 0(?!\.?\d)")
_GEMINI_OUT_OF_MONEY = re.compile(r"credits?\b|prepay|spend(ing)? (cap|limit)", re.I)
_GEMINI_WRONG_KEY = re.compile(r"API_KEY_|API key")
_GEMINI_ABOUT_A_FILE = re.compile(r"\bfile\b", re.I)
_OPENAI_OUT_OF_QUOTA = re.compile(
    r"insufficient_quota|billing_hard_limit|spend_limit|per.day", re.I
)
_OPENAI_FAILS_EVERY_CALL = re.compile(r"model_not_found|invalid_api_key|logprobs")
# An error in Claude's stream has only a type, where Gemini's has the status as its code.
_STATUS_OF_TYPE = {"rate_limit_error": 429, "api_error": 500, "overloaded_error": 529}
# So has that of a request in a batch, which can also be refused.
_STATUS_IN_A_BATCH = _STATUS_OF_TYPE | {
    **{"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402},
    **{"permission_error": 403, "not_found_error": 404, "request_too_large": 413},
}


@dataclass(frozen=True)
class ErrorResponse:
    """An HTTP response whose status is not a success."""

    status: int
    reason: str
    """The server's own message."""
    error: dict[str, Any]
    """The error object in the body, or an empty one."""
    retry_after: float | None
    """The seconds that the server asks us to wait."""
    quota_ids: str
    """The names of the exceeded quotas, which only Google gives."""

    @classmethod
    def of(cls, response: httpx2.Response, body: Any) -> Self:
        """Read a response, given its body as JSON or, failing that, as text."""
        if isinstance(body, list) and body:
            body = body[0]
        error = body.get("error", body) if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {}
        reason = str(fields.get("message") or error or response.reason_phrase)
        # Google puts the wait and the quotas in the error's details, and not in headers.
        details = _objects(fields, "details")
        delays = (str(d["retryDelay"]).removesuffix("s") for d in details if "retryDelay" in d)
        wait = _parse_wait(next(delays, response.headers.get("retry-after", "")))
        violations = (item for detail in details for item in _objects(detail, "violations"))
        quota_ids = ", ".join(str(item["quotaId"]) for item in violations if "quotaId" in item)
        return cls(response.status_code, reason, fields, wait, quota_ids)

    @classmethod
    def before_any_output(cls, response: httpx2.Response, events: Iterable[Any]) -> Self | None:
        """Read a stream that has an error in place of its first output, as the same HTTP error."""
        for event in events:
            match event:
                case {"type": "ping" | "message_start"}:
                    continue
                case {"error": {"code": int(status)}} if status >= 400:
                    return replace(cls.of(response, event), status=status)
                case {"error": {"type": str(kind)}} if kind in _STATUS_OF_TYPE:
                    return replace(cls.of(response, event), status=_STATUS_OF_TYPE[kind])
            break
        return None

    @classmethod
    def in_a_batch(cls, error: dict[str, Any]) -> Self:
        """Read the error of one request in Claude's batch, as the same HTTP error."""
        status = _STATUS_IN_A_BATCH.get(str(error.get("type")), 500)
        return cls(status, str(error.get("message") or error), error, None, "")

    @property
    def is_overload(self) -> bool:
        """Whether the server has more calls than it can take."""
        return self.status in (503, 529)

    @property
    def may_be_billed(self) -> bool:
        """Whether a gateway stopped waiting, in which case the model may have carried on."""
        return self.status in (499, 504, 524)

    @property
    def forbids_only_listing(self) -> bool:
        """Whether this is a restricted OpenAI key, which can ask questions but not list models."""
        return "api.model.read" in self.reason

    @property
    def usual_fault(self) -> Fault:
        """What the status means where the vendor has no rule of its own."""
        if _ACCOUNT_DISABLED.search(str(self.error)):  # sent as a 400 or a 429, among others
            return "fatal"
        if self.status == 429:
            return "throttled"
        if self.status == 402:
            return "quota"
        if self.status in (408, 409, 425) or self.status >= 499:
            return "transient"
        if self.status in (401, 403, 404, 405, 407, 410) or self.status < 400:
            return "fatal"
        return "rejected"


def claude_fault(failure: ErrorResponse) -> Fault:
    """Classify an error from Anthropic's API."""
    if failure.status in (400, 403, 429) and _CLAUDE_OUT_OF_MONEY.search(str(failure.error)):
        return "quota"
    return failure.usual_fault


def gemini_fault(failure: ErrorResponse) -> Fault:
    """Classify an error from Gemini, whose status says little: a wrong key is a 400."""
    if failure.status == 429:
        if _GEMINI_NO_ALLOWANCE.search(failure.reason):
            return "fatal"
        out_of_money = not failure.quota_ids and _GEMINI_OUT_OF_MONEY.search(failure.reason)
        return "quota" if out_of_money or "PerDay" in failure.quota_ids else "throttled"
    unready = failure.error.get("status") == "FAILED_PRECONDITION"
    if (failure.status in (403, 404) or unready) and _GEMINI_ABOUT_A_FILE.search(failure.reason):
        return "media-gone"
    if failure.status == 400 and (unready or _GEMINI_WRONG_KEY.search(str(failure.error))):
        return "fatal"  # The other preconditions concern the account's country or billing.
    return failure.usual_fault


def gemini_flex_fault(failure: ErrorResponse) -> Fault:
    """Classify an error from Gemini's flex tier, where it is usual to be turned away for a time."""
    return "throttled" if failure.is_overload else gemini_fault(failure)


def openai_fault(failure: ErrorResponse) -> Fault:
    """Classify an error from an OpenAI-compatible server."""
    fault, text = failure.usual_fault, f"{failure.reason} {failure.error}"
    if fault == "throttled" and failure.reason.startswith("Request too large"):
        return "rejected"  # This one request exceeds the limit of tokens a minute.
    if failure.status in (400, 403, 429) and _OPENAI_OUT_OF_QUOTA.search(text):
        return "quota"
    if fault == "rejected" and _OPENAI_FAILS_EVERY_CALL.search(text):
        return "fatal"
    return fault


def _objects(parent: dict[str, Any], name: str) -> list[dict[str, Any]]:
    items = parent.get(name)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _parse_wait(text: str) -> float | None:
    """Return the seconds to wait, given a number of seconds or an HTTP date."""
    if date := parsedate_tz(text):
        return max(mktime_tz(date) - time(), 0)
    try:
        seconds = float(text)
    except ValueError:
        return None
    return max(seconds, 0) if math.isfinite(seconds) else None
