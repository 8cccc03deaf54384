"""Seeing API calls through: media, a turn, a reservation, the request, and retries."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from reelcheck.calls.answers import ReplySummary
from reelcheck.calls.roles import Call, Reservation, Role
from reelcheck.collect.api.limits import RateLimiter
from reelcheck.collect.api.retries import with_retries
from reelcheck.collect.api.traffic import Traffic
from reelcheck.collect.api.worker import ApiWorker
from reelcheck.collect.budget import Budget
from reelcheck.collect.hosts import Host, WorkerLostError
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.errors import VideoError
from reelcheck.files.versions import FileVersion
from reelcheck.providers.pricing import most_input_tokens, most_output_tokens
from reelcheck.providers.servers import named_server
from reelcheck.providers.types import CallError
from reelcheck.runs.plan import Clip
from reelcheck.video.types import Extent, Sampling

# Each holds a downloaded video and a cut of it. Most of an upload's time is the vendor's.
CLIPS_PREPARED_AT_ONCE = 16
_OVERRUN_MARGIN = 2


@dataclass
class _OpenClip:
    """All of a clip's calls go to one worker, which decodes or uploads it once."""

    host: int
    video: FileVersion
    uploaders: set[str]
    prepared: dict[str, asyncio.Task[Extent]] = field(default_factory=dict)
    cache_written: dict[tuple[str, Sampling | None], asyncio.Event] = field(default_factory=dict)


class ApiCalls:
    def __init__(
        self, account: ReplyIndex, budget: Budget, hosts: Sequence[Host[ApiWorker]]
    ) -> None:
        self._account = account
        self._budget = budget
        self._hosts = hosts
        self._roles = {name: role for name, role in account.roles.items() if not role.pinned}
        self._lanes = _lanes(self._roles)
        self._sources = _media_sources(self._roles)
        # A driver that was killed may have left an upload that only the resolver outlived.
        self._earlier_uploaders = {
            self._sources[role]
            for role in account.output_tokens.keys() & self._roles.keys()
            if self._roles[role].uploads
        }
        self._clips: dict[Clip, _OpenClip] = {}
        self._load = [0] * len(hosts)
        self._closing: set[asyncio.Task[None]] = set()
        self._preparing = [asyncio.Semaphore(CLIPS_PREPARED_AT_ONCE) for _ in hosts]
        self._ended = False
        self.in_flight: set[asyncio.Task[None]] = set()
        self.traffic = {name: Traffic() for name in self._roles}
        self.undeleted = 0

    @property
    def width(self) -> int:
        return sum(lane.width for lane in set(self._lanes.values()))

    async def check(self, role: Role) -> None:
        await with_retries(role, partial(self._hosts[0].run, ApiWorker.check, role.name))

    async def make(self, call: Call, video: FileVersion, *, others_may_follow: bool) -> None:
        """Put the call's receipt in the account, or raise `GaveUpError` or `VideoError`."""
        if call.clip not in self._clips:
            host = self._load.index(min(self._load))
            self._load[host] += 1
            self._clips[call.clip] = _OpenClip(host, video, set(self._earlier_uploaders))
        clip, role = self._clips[call.clip], self._roles[call.role]
        attempt = partial(self._attempt, role, call, clip)
        written = clip.cache_written.get((call.role, call.sampling))
        if written:
            await written.wait()  # sent beside the first, it would pay to write the cache again
        if written or role.model.provider != "anthropic" or not others_may_follow:
            await with_retries(role, partial(attempt, cache=written is not None))
            return
        written = clip.cache_written[call.role, call.sampling] = asyncio.Event()
        try:
            await with_retries(role, partial(attempt, cache=True))
        finally:
            written.set()

    def close(self, clip: Clip) -> None:
        if opened := self._clips.pop(clip, None):
            self._load[opened.host] -= 1
            self._closing.add(task := asyncio.create_task(self._release(clip, opened)))
            task.add_done_callback(self._closing.discard)

    async def finish(self) -> None:
        """However the run ends, what is paid for is awaited, and no upload is left behind."""
        self._ended = True
        await asyncio.gather(*self.in_flight, return_exceptions=True)
        for clip in list(self._clips):
            self.close(clip)
        await asyncio.gather(*self._closing, return_exceptions=True)
        await self._budget.write()

    async def _attempt(self, role: Role, call: Call, clip: _OpenClip, *, cache: bool) -> None:
        source = self._sources[role.name]
        if source not in clip.prepared:
            # Nothing is uploaded for a call that would not fit even with no media.
            self._budget.pause_if_spent(self._worst_case(role, call, Extent(0, 0, 0)))
            clip.prepared[source] = asyncio.create_task(self._prepare(source, call.clip, clip))
        prepared = clip.prepared[source]
        extent = await asyncio.shield(prepared)
        lane = self._lanes[role.name]
        async with lane.turn():
            worst_case = self._worst_case(role, call, extent)
            overrun = self._account.overruns.get(role.name)
            held = worst_case * overrun * _OVERRUN_MARGIN if overrun else worst_case
            reservation = Reservation(await self._budget.reserve(held), worst_case)
            request = asyncio.create_task(self._send(call, clip, reservation, cache))
            self.in_flight.add(request)
            request.add_done_callback(self._landed)
            try:
                await asyncio.shield(request)
            except (CallError, WorkerLostError) as error:
                fault = error.fault if isinstance(error, CallError) else "worker-lost"
                self.traffic[role.name].attempts[fault] += 1
                if fault == "throttled":
                    lane.narrow()
                if fault in ("media-gone", "worker-lost") and clip.prepared.get(source) is prepared:
                    del clip.prepared[source]
                raise
            lane.widen()

    async def _send(
        self, call: Call, clip: _OpenClip, reservation: Reservation, cache: bool
    ) -> None:
        cost: float | None = 0.0
        try:
            await self._budget.write()
            cost = None
            self.traffic[call.role].sent(call.key)
            receipt = await self._ask(call, clip, reservation, cache)
            if receipt.reservation == reservation.id:
                cost = receipt.cost_usd
        except CallError as error:
            cost = None if error.may_be_billed else 0.0
            raise
        finally:
            self._budget.settle(reservation.id, cost)
        self.traffic[call.role].replied(call.key, receipt.answer.usage)
        self._account.made(call, receipt)

    async def _ask(
        self, call: Call, clip: _OpenClip, reservation: Reservation, cache: bool
    ) -> ReplySummary:
        asked = asyncio.create_task(
            self._hosts[clip.host].run(
                ApiWorker.ask, call, self._sources[call.role], reservation, cache
            )
        )
        self._lanes[call.role].count(asked)
        try:
            return await asked
        except WorkerLostError:
            if receipt := await asyncio.to_thread(self._account.recover, call):
                return receipt
            raise

    def _landed(self, request: asyncio.Task[None]) -> None:
        self.in_flight.discard(request)
        if not request.cancelled():
            request.exception()  # marks it as seen, for a run that is ending and waits no more

    async def _prepare(self, source: str, clip: Clip, opened: _OpenClip) -> Extent:
        role, host = self._roles[source], self._hosts[opened.host]

        async def attempt() -> Extent:
            async with self._preparing[opened.host]:
                if self._ended:
                    raise VideoError("the run has ended")
                if role.uploads:
                    opened.uploaders.add(source)
                return await host.run(ApiWorker.prepare, source, clip, opened.video)

        return await with_retries(role, attempt)

    async def _release(self, clip: Clip, opened: _OpenClip) -> None:
        await asyncio.gather(*opened.prepared.values(), return_exceptions=True)
        try:
            await self._hosts[opened.host].run(ApiWorker.release, clip, sorted(opened.uploaders))
        except (CallError, WorkerLostError):
            self.undeleted += len(opened.uploaders)

    def _worst_case(self, role: Role, call: Call, extent: Extent) -> float:
        if role.tariff is None:
            return 0.0
        tokens = most_input_tokens(role.model, call.text, call.frames, extent)
        return role.tariff.worst_case(tokens, most_output_tokens(role.model))


def _lanes(roles: Mapping[str, Role]) -> dict[str, RateLimiter]:
    servers = defaultdict(list)
    for role in roles.values():
        servers[role.model.provider, named_server(role.model)].append(role)
    lanes: dict[str, RateLimiter] = {}
    for sharing in servers.values():
        lane = RateLimiter([role.model for role in sharing])
        lanes |= {role.name: lane for role in sharing}
    return lanes


def _media_sources(roles: Mapping[str, Role]) -> dict[str, str]:
    """For each role, the first that needs the same media: two Gemini roles share one upload."""
    first: dict[object, str] = {}
    sources = {}
    for name, role in roles.items():
        model, samplings = role.model, frozenset(slot.sampling for slot in role.slots.values())
        needs = (
            (named_server(model), bool(model.endpoint), model.api_key_env)
            if role.uploads
            else model.frame_side
        )
        sources[name] = first.setdefault((samplings, needs), name)
    return sources
