"""Retrying API calls. The SDKs' own retries are off, so that every attempt is counted."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from reelcheck.calls.roles import Role
from reelcheck.collect.workers import WorkerLostError
from reelcheck.errors import ModelError, QuotaReachedError
from reelcheck.providers.types import CallError

logger = logging.getLogger(__name__)

T = TypeVar("T")

FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 60.0
# A provider that asks for a longer wait than this has, in effect, run out of quota.
_LONGEST_ASKED_WAIT_SECONDS = 600.0
_WEIGHT_OF_A_429 = 0.25


class GaveUpError(Exception):
    """One call has failed, and the run goes on."""


async def with_retries(
    role: Role, attempt: Callable[[], Awaitable[T]], most_faulty_replies: int = 1
) -> T:
    """Repeat `attempt` with growing waits, until it succeeds or the role's attempts are used up."""
    attempts, used, faulty_replies = 0, 0.0, 0
    while True:
        try:
            return await attempt()
        except WorkerLostError as lost:
            logger.warning("An API worker was lost: %s", lost.details)
            error = CallError("transient", f"its worker was lost: {lost}", may_be_billed=True)
        except CallError as refusal:
            error = refusal
        end_run_if_hopeless(role, error)
        if error.fault == "rejected":
            raise GaveUpError(f"{role.name}: {error}")
        attempts += 1
        used += _WEIGHT_OF_A_429 if error.fault == "throttled" else 1
        faulty_replies += error.fault == "faulty-reply"
        if used >= role.model.max_attempts or faulty_replies >= max(most_faulty_replies, 1):
            raise GaveUpError(f"{role.name}: gave up after {attempts} attempts: {error}")
        logger.info(
            "Attempt %d at a call to %s failed, and it is tried again: %s",
            attempts,
            role.name,
            error,
        )
        backoff = min(FIRST_WAIT_SECONDS * 2 ** (attempts - 1), _LONGEST_WAIT_SECONDS)
        await asyncio.sleep(max(error.retry_after or 0, backoff * random.uniform(0.5, 1)))


def end_run_if_hopeless(role: Role, error: CallError) -> None:
    """Raise if the error concerns the key or the account, and so every call."""
    subject = f"{role.name} ({role.model.model})"
    if error.fault == "fatal":
        raise ModelError(f"{subject}: {error}")
    if error.fault == "quota" or (error.retry_after or 0) > _LONGEST_ASKED_WAIT_SECONDS:
        raise QuotaReachedError(
            f"{subject} is out of quota. Nothing is lost: run again when there is more. {error}"
        )
