"""What each vendor's finish reasons mean, and which replies are faults rather than answers.

This module imports no SDK, since it also judges stored replies.
"""

from dataclasses import dataclass
from typing import Any

from reelcheck.providers.types import Ending, Reply

_GEMINI_FILTERS = (
    *("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION"),
    *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
)
_GEMINI_ACCOUNT_DISABLED = "PUP_LIMITED_DISABLED"
_ENDINGS: dict[str, dict[str, Ending]] = {
    "gemini": {
        "STOP": "complete",
        **dict.fromkeys(("MAX_TOKENS", "CONTINUATION"), "truncated"),
        **dict.fromkeys(_GEMINI_FILTERS, "refused"),
    },
    "anthropic": {
        **dict.fromkeys(("end_turn", "stop_sequence"), "complete"),
        **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), "truncated"),
        "refusal": "refused",
    },
    "openai": {
        **dict.fromkeys(("length", "model_length"), "truncated"),
        **dict.fromkeys(("aborted", "insufficient_system_resource"), "malformed"),
        "content_filter": "refused",
    },
}


@dataclass(frozen=True, slots=True)
class ReplyFault:
    """Why a reply is the doing of the server or the account, and not the model's answer."""

    problem: str
    of_account: bool = False


def ending_of(provider: str, reason: str) -> Ending:
    """Return what a finish reason means."""
    # OpenAI-compatible servers have many names for a normal ending: stop, eos, eos_token.
    return _ENDINGS[provider].get(reason, "complete" if provider == "openai" else "malformed")


def fault_in(provider: str, reply: Reply) -> ReplyFault | None:
    """Return the fault in a reply, or None if it is the model's own, even a refusal.

    The finish reason is read from the server's response, because release 0.1 stored some
    faults with the ending `refused` or `truncated`.
    """
    if provider == "local" or reply.first_token:
        return None
    reason = _finish_reason(reply.raw)
    if reason == _GEMINI_ACCOUNT_DISABLED:
        return ReplyFault(f"the vendor has limited or disabled this account ({reason})", True)
    if reason and ending_of(provider, reason) == "malformed":
        return ReplyFault(f"the server ended the reply with {reason!r:.80}")
    if reply.ending == "complete" and not reply.text.strip():
        return ReplyFault("the reply is empty")
    return None


def _finish_reason(raw: Any) -> str | None:
    for event in reversed(raw) if isinstance(raw, list) else [raw]:
        match event:
            case {"promptFeedback": {"blockReason": str()}}:
                return None  # a filter refused the prompt, whatever else is said
            case (
                {"candidates": [{"finishReason": str(reason)}, *_]}
                | {"delta": {"stop_reason": str(reason)}}
                | {"stop_reason": str(reason)}
                | {"choices": [{"finish_reason": str(reason)}, *_]}
            ):
                return reason
    return None
