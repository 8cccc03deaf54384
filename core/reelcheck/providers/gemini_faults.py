"""What Gemini's errors mean. The status alone says little: a wrong key is a 400."""

import re
from dataclasses import replace
from typing import Any

from reelcheck.providers.failures import ErrorResponse, parse_seconds
from reelcheck.providers.types import Fault

_NO_ALLOWANCE = re.compile(r"limit: 0(?!\.?\d)")
_OUT_OF_MONEY = re.compile(r"credits?\b|prepay|spend(ing)? (cap|limit)", re.IGNORECASE)
_WRONG_KEY = re.compile(r"API_KEY_|API key")
_ABOUT_A_FILE = re.compile(r"\bfile\b", re.IGNORECASE)


def fault_of(failure: ErrorResponse) -> Fault:
    if failure.status == 429:
        return _fault_of_limit(failure)
    unready = failure.error.get("status") == "FAILED_PRECONDITION"
    if (failure.status in (403, 404) or unready) and _ABOUT_A_FILE.search(failure.reason):
        return "media-gone"
    if failure.status == 400 and (unready or _WRONG_KEY.search(str(failure.error))):
        return "fatal"  # The other preconditions are the account's: its country, its billing.
    return failure.usual_fault


def with_details(failure: ErrorResponse) -> ErrorResponse:
    """Gemini gives the wait, and the name of the quota, in the details of the body."""
    delays = [detail["retryDelay"] for detail in _details(failure) if "retryDelay" in detail]
    wait = parse_seconds(str(delays[0]).removesuffix("s")) if delays else failure.retry_after
    quotas = _quota_ids(failure)
    reason = f"{quotas}: {failure.reason}" if quotas else failure.reason
    return replace(failure, reason=reason, retry_after=wait)


def _fault_of_limit(failure: ErrorResponse) -> Fault:
    quotas = _quota_ids(failure)
    if _NO_ALLOWANCE.search(failure.reason):
        return "fatal"
    if "PerDay" in quotas or (not quotas and _OUT_OF_MONEY.search(failure.reason)):
        return "quota"
    return "throttled"


def _quota_ids(failure: ErrorResponse) -> str:
    violations = (item for detail in _details(failure) for item in _objects(detail, "violations"))
    return ", ".join(str(item["quotaId"]) for item in violations if "quotaId" in item)


def _details(failure: ErrorResponse) -> list[dict[str, Any]]:
    return _objects(failure.error, "details")


def _objects(parent: dict[str, Any], name: str) -> list[dict[str, Any]]:
    items = parent.get(name)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
