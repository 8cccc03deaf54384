"""Packing calls into batches, and creating each batch at most once.

The intent is stored first, then the reservations, and only then is the batch sent. Unless the
vendor has plainly refused it, a batch is never sent again: the next attempt looks for it.
"""

import asyncio
import json
import logging
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from reelcheck.calls.call import Call
from reelcheck.calls.replies import Reservation, stored_request
from reelcheck.calls.roles import Role
from reelcheck.collect.api.bounds import Bounds
from reelcheck.collect.api.dispatch import ApiDispatcher
from reelcheck.collect.api.retries import GaveUpError, with_retries
from reelcheck.collect.budget import Budget
from reelcheck.collect.message_batches import look
from reelcheck.collect.message_batches.outstanding import Outstanding
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.errors import ProviderUnavailableError
from reelcheck.files.versions import FileVersion
from reelcheck.providers.servers import named_server
from reelcheck.providers.types import CallError, Frames, Request
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.store.message_batches import INTENT, Intent
from reelcheck.video.types import ViewFrames

if TYPE_CHECKING:
    from reelcheck.providers.claude_batches import ClaudeBatches

logger = logging.getLogger(__name__)

# The vendor takes 256 MB and 100,000 requests. These lower limits bound the driver's memory, which
# holds about four copies of a batch while it is sent, and all its results while they are stored.
MOST_BYTES = 64_000_000
MOST_CALLS = 10_000
_MOST_OUTPUT_TOKENS = 32_000_000
_JSON_BYTES_A_REQUEST, _JSON_BYTES_A_FRAME = 1000, 100
_TO_RESERVE = timedelta(minutes=2)  # from writing the intent to sending the batch


@dataclass(frozen=True)
class _Packed:
    call: Call
    request: Request
    frames: ViewFrames
    bounds: Bounds


@dataclass
class _Draft:
    """The calls of one role that are not sent yet."""

    calls: list[_Packed] = field(default_factory=list)
    size: int = 0


class MessageBatchSender:
    """Sends one dataset's calls in batches, and knows whether the dataset has to wait for any."""

    def __init__(
        self, index: ReplyIndex, api: ApiDispatcher, budget: Budget, outstanding: Outstanding
    ) -> None:
        self._index, self._api, self._budget = index, api, budget
        self.outstanding = outstanding
        self._drafts: dict[str, _Draft] = {}
        self._clients: dict[str, ClaudeBatches] = {}
        self._turn = asyncio.Lock()  # one call's frames, or one batch, is on its way at a time
        self._packed: set[str] = set()  # the keys, which `outstanding` has once they are sent
        self._creating: asyncio.Task[None] | None = None
        self.is_waiting = False

    def awaits(self, call: Call, question: PlannedQuestion) -> bool:
        """Whether the call is in a batch, and so must not be sent on any tier."""
        role = self._index.roles[call.role]
        found = call.key in self._packed or self.outstanding.holds(role, call, question)
        self.is_waiting |= found
        return found

    async def add(self, call: Call, video: FileVersion, *, others_may_follow: bool) -> None:
        """Put a call in its role's next batch, or raise `GaveUpError` or `VideoError`."""
        role = self._index.roles[call.role]
        self.outstanding.require_worth_sending(role, call, self._index.faulty_replies_allowed(call))
        await with_retries(role, partial(self._pack, role, call, video, others_may_follow))
        self.is_waiting = True

    async def send_rest(self) -> None:
        """Send the batches that are not full. No call may be added meanwhile."""
        await self._outlast_creation()
        for name in list(self._drafts):
            await self._send(self._index.roles[name])

    async def finish(self) -> None:
        """Wait for a batch that is being created, and drop the calls that were not sent."""
        try:
            await self._outlast_creation()
        finally:
            for draft in self._drafts.values():
                self._budget.put_back(sum(packed.bounds.held_usd for packed in draft.calls))
            self._drafts.clear()
            self._packed.clear()

    async def _outlast_creation(self) -> None:
        if creating := self._creating:
            await asyncio.wait([creating])
            self._creating = None
            with suppress(CallError):  # its calls are in their draft again
                creating.result()

    async def _pack(self, role: Role, call: Call, video: FileVersion, may_follow: bool) -> None:
        bounds = await self._api.prepare(call, video, "batch")
        async with self._turn:
            request, frames = await self._api.compose(call, others_may_follow=may_follow)
            size = _size_of(request)
            if (draft := self._drafts.get(role.name)) and not _has_room(role, draft, size):
                await self._send(role)
            await self._budget.set_aside(bounds.held_usd)
            draft = self._drafts.setdefault(role.name, _Draft())
            draft.calls.append(_Packed(call, request, frames, bounds))
            draft.size += size
            self._packed.add(call.key)

    async def _send(self, role: Role) -> None:
        async def attempt() -> None:
            await self._outlast_creation()
            if role.name in self._drafts:
                self._creating = asyncio.create_task(self._create(role))
                await asyncio.shield(self._creating)  # a run that stops must store the receipt

        try:
            await with_retries(role, attempt)
        except GaveUpError as error:
            # The vendor's queue may be full of our own batches.
            failure = ProviderUnavailableError(f"a batch could not be created. {error}")
            raise self.outstanding.pending or failure from None

    async def _create(self, role: Role) -> None:
        """Make one attempt at creating the role's batch. A `CallError` means that there is none."""
        packed = {uuid.uuid4().hex: call for call in self._drafts[role.name].calls}
        client, intent = await asyncio.to_thread(self._write_intent, role, packed)
        draft, records = self._drafts.pop(role.name), self.outstanding.records
        for reservation, call in packed.items():
            self._budget.assign(
                reservation, call.bounds.held_usd, call.bounds.metered, self._api.run
            )
        await self._budget.write()
        requests = {reservation: call.request for reservation, call in packed.items()}
        try:
            batch = await asyncio.to_thread(_create_in_time, client, intent, requests)
        except CallError as error:
            if not error.may_be_billed:
                self._drafts[role.name] = draft
                for reservation in packed:
                    self._budget.assign(reservation, 0, None, self._api.run)
                await self._budget.write()
                await asyncio.to_thread(records.delete, intent.id, INTENT)
                raise
            logger.warning("A batch may have been created, and is looked for later: %s", error)
        else:
            await asyncio.to_thread(records.write_receipt, intent.id, batch)
            logger.info("Sent %d calls of %s in the batch %s", len(packed), role.name, batch)
        self.outstanding.sent(intent)

    def _write_intent(
        self, role: Role, packed: dict[str, _Packed]
    ) -> tuple["ClaudeBatches", Intent]:
        if role.name not in self._clients:
            self._clients[role.name] = look.connect_batches(role.model)
        client, id_ = self._clients[role.name], uuid.uuid4().hex
        newest, now = client.newest(), look.now()
        intent = Intent(
            id=id_,
            written_at=now,
            sent_by=now + _TO_RESERVE + timedelta(seconds=role.model.timeout_seconds),
            after=newest.created_at if newest else None,
            server=named_server(role.model),
            api_key_env=role.model.api_key_env,
            account=client.account(id_),
            tariff=role.tariff,
            requests=[
                stored_request(
                    role, p.call, p.frames, Reservation(reservation, p.bounds.worst_case_usd)
                )
                for reservation, p in packed.items()
            ],
        )
        self.outstanding.records.write_intent(intent)
        return client, intent


def _create_in_time(client: "ClaudeBatches", intent: Intent, requests: dict[str, Request]) -> str:
    """Create the batch, unless this process has stalled for so long that it may be given up."""
    if look.now() > intent.written_at + _TO_RESERVE:
        raise CallError("transient", "reserving its money took too long", may_be_billed=False)
    return client.create(requests).id


def _has_room(role: Role, draft: _Draft, size: int) -> bool:
    most_calls = min(MOST_CALLS, _MOST_OUTPUT_TOKENS // role.model.output_cap)
    return len(draft.calls) < most_calls and draft.size + size <= MOST_BYTES


def _size_of(request: Request) -> int:
    """The most bytes that a request takes as JSON, with its frames in base64."""
    assert isinstance(request.media, Frames)
    frames = sum(len(jpeg) * 4 // 3 + _JSON_BYTES_A_FRAME for jpeg in request.media.jpegs)
    return frames + len(json.dumps([request.text, request.system])) + _JSON_BYTES_A_REQUEST
