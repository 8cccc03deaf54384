"""Storing a model's reply to a call."""

from datetime import UTC, datetime
from typing import NamedTuple

from reelcheck.calls.answers import ReplySummary
from reelcheck.calls.call import Call
from reelcheck.calls.roles import Role
from reelcheck.providers.servers import server_here
from reelcheck.providers.types import Reply
from reelcheck.store.backends import Store
from reelcheck.store.replies import StoredReply, StoredRequest, write_reply
from reelcheck.video.types import ViewFrames


class Reservation(NamedTuple):
    """The part of the budget that is set aside for one request."""

    id: str
    worst_case_usd: float  # before any allowance for earlier replies that cost more than theirs


def store_reply(
    store: Store,
    role: Role,
    call: Call,
    reply: Reply,
    frames: ViewFrames,
    latency_seconds: float,
    reservation: Reservation | None = None,
) -> ReplySummary:
    """Store a reply with what was asked and what it cost, and return its summary."""
    stored = StoredReply(
        **dict(stored_request(role, call, frames, reservation)),
        cost_usd=role.tariff and role.tariff.cost_of(reply),
        latency_seconds=latency_seconds,
        created_at=datetime.now(UTC),
        reply=reply,
    )
    return ReplySummary.of(write_reply(store, stored), stored, role.parser_version)


def stored_request(
    role: Role, call: Call, frames: ViewFrames, reservation: Reservation | None
) -> StoredRequest:
    """What is kept of a call beside its reply."""
    return StoredRequest(
        key=call.key,
        role=call.role,
        slot=call.view.name,
        question_id=call.question_id,
        provider=role.model.provider,
        model=role.model.model,
        server=None if role.pinned else server_here(role.model),
        output_cap=role.output_cap,
        prompt=call.stored_text,
        options=call.prompt.options,
        media_checksum=call.clip.media_checksum,
        frame_indices=frames.indices,
        timestamps=frames.timestamps,
        reservation=reservation.id if reservation else None,
        worst_case_usd=reservation.worst_case_usd if reservation else None,
    )
