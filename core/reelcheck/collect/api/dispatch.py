"""Sending calls to APIs.

Each call waits for its clip's frames or upload, then for room under the rate limit, then for a
reservation in the budget. Only then is it sent. A failed attempt starts again from the top.
"""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from reelcheck.calls.answers import ReplySummary
from reelcheck.calls.call import Call
from reelcheck.calls.replies import Reservation
from reelcheck.calls.roles import Role
from reelcheck.calls.views import View
from reelcheck.collect.api.bounds import Bounds, bounds_of
from reelcheck.collect.api.limits import RateLimiter, limiters_of
from reelcheck.collect.api.retries import GaveUpError, with_retries
from reelcheck.collect.api.traffic import Traffic
from reelcheck.collect.api.worker import ApiWorker
from reelcheck.collect.budget import Budget
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.collect.workers import WorkerHandle, WorkerLostError
from reelcheck.errors import ProviderUnavailableError, VideoError
from reelcheck.files.versions import FileVersion
from reelcheck.job.progress import Spending
from reelcheck.providers import pricing
from reelcheck.providers.servers import named_server
from reelcheck.providers.types import CallError, Fault, Request
from reelcheck.providers.vendors import vendor_of
from reelcheck.runs.questions import Clip
from reelcheck.spec.models import Tier
from reelcheck.video.types import Extent, Sampling, ViewFrames

# Each holds a downloaded video and a cut of it. Most of an upload's time is the vendor's.
CLIPS_PREPARED_AT_ONCE = 16


@dataclass
class _OpenClip:
    """All of a clip's calls go to one worker, which decodes or uploads it once."""

    worker: int
    video: FileVersion
    uploaders: set[str]
    # By role, and by view for a probe whose footage is prepared apart, as it may fail alone.
    prepared: dict[tuple[str, View | None], asyncio.Task[Extent]] = field(default_factory=dict)
    cache_written: dict[tuple[str, Sampling | None], asyncio.Event] = field(default_factory=dict)


class ApiDispatcher:
    """Sends calls through the API workers, within the rate limits and the budget."""

    def __init__(
        self,
        index: ReplyIndex,
        budget: Budget,
        workers: Sequence[WorkerHandle[ApiWorker]],
        sibling: "ApiDispatcher | None" = None,
    ) -> None:
        """`sibling` serves another dataset of the suite, and shares its limits and its counts."""
        self._index = index
        self.run = f"{index.prepared.plan.name}@{index.prepared.digest}"
        self._budget = budget
        self._workers = workers
        self._roles = {name: role for name, role in index.roles.items() if not role.pinned}
        self._limiters: dict[str, RateLimiter] = (
            sibling._limiters if sibling else limiters_of(self._roles)
        )
        self._sources = _media_sources(self._roles)
        # A driver that was killed may have left an upload that only the resolver outlived.
        self._earlier_uploaders = {
            self._sources[role]
            for role in index.output_tokens.keys() & self._roles.keys()
            if self._roles[role].uploads
        }
        self._clips: dict[Clip, _OpenClip] = {}
        self._load = [0] * len(workers)
        self._closing: set[asyncio.Task[None]] = set()
        self._preparing = [asyncio.Semaphore(CLIPS_PREPARED_AT_ONCE) for _ in workers]
        self._ended = False
        self.in_flight: set[asyncio.Task[None]] = set()
        self.traffic: dict[str, Traffic] = (
            sibling.traffic if sibling else {name: Traffic() for name in self._roles}
        )
        self.undeleted_uploads = 0

    @property
    def max_concurrency(self) -> int:
        return sum(limiter.max_concurrency for limiter in set(self._limiters.values()))

    @property
    def spending(self) -> Spending | None:
        """What has been sent and spent, or None if the run has no API model."""
        if not (traffic := self.traffic):
            return None
        return Spending(
            charged_usd=self._budget.charged,
            budget_usd=self._budget.cap.usd if self._budget.cap else None,
            attempts={role: dict(counts.attempts) for role, counts in traffic.items()},
            retries={role: counts.retries for role, counts in traffic.items()},
            tokens={role: dict(counts.tokens) for role, counts in traffic.items()},
        )

    async def check_keys(self, roles: Iterable[str]) -> None:
        """Try the key and the model name of each of these roles, which costs nothing."""
        self._ended = False

        async def check(name: str) -> None:
            attempt = partial(self._workers[0].run, ApiWorker.check, name)
            try:
                await with_retries(self._roles[name], attempt)
            except GaveUpError as error:
                raise ProviderUnavailableError(str(error)) from None

        # Each check is awaited, since the thread of a cancelled one would outlive the run.
        checks = map(check, sorted(self._roles.keys() & set(roles)))
        outcomes = await asyncio.gather(*checks, return_exceptions=True)
        if errors := [outcome for outcome in outcomes if outcome]:
            raise BaseExceptionGroup("a model failed its check", errors)

    async def make(self, call: Call, video: FileVersion, *, others_may_follow: bool) -> None:
        """Add the call's reply to the index, or raise `GaveUpError` or `VideoError`."""
        clip, role = self._open(call, video), self._roles[call.role]
        attempt = partial(self._attempt, role, call, clip)
        allowed = self._index.faulty_replies_allowed(call)
        written = clip.cache_written.get((call.role, call.view.sampling))
        if written:
            await written.wait()  # sent beside the first, it would miss the vendor's cache
        if written or not (others_may_follow and _first_call_fills_cache(role)):
            await with_retries(role, partial(attempt, cache=written is not None), allowed)
            return
        written = clip.cache_written[call.role, call.view.sampling] = asyncio.Event()
        try:
            await with_retries(role, partial(attempt, cache=True), allowed)
        finally:
            written.set()

    async def prepare(self, call: Call, video: FileVersion, tier: Tier) -> Bounds:
        """Make a call's media ready for `compose`, and return what it can cost at this tier."""
        extent = await asyncio.shield(self._prepared(call, self._open(call, video), tier))
        return self._bounds(call, extent, tier)

    async def compose(self, call: Call, *, others_may_follow: bool) -> tuple[Request, ViewFrames]:
        """Return a call's request without sending it, and the frames that it shows."""
        clip, frames = self._clips[call.clip], (call.role, call.view.sampling)
        if others_may_follow:
            clip.cache_written.setdefault(frames, asyncio.Event()).set()
        arguments = call, self._source_of(call), frames in clip.cache_written
        with self._forgetting_lost_media(call, clip, clip.prepared.get(self._media_of(call))):
            return await self._workers[clip.worker].run(ApiWorker.compose, *arguments)

    def close(self, clip: Clip) -> None:
        """Free a clip's frames and uploads, once it has no open question."""
        if opened := self._clips.pop(clip, None):
            self._load[opened.worker] -= 1
            self._closing.add(task := asyncio.create_task(self._release(clip, opened)))
            task.add_done_callback(self._closing.discard)

    async def finish(self) -> None:
        """Wait for the calls that are paid for, delete the uploads, and stop the workers."""
        self._ended = True
        await _outlast(self.in_flight)
        for clip in list(self._clips):
            self.close(clip)
        await _outlast(self._closing)
        for worker in self._workers:
            worker.stop()
        await asyncio.shield(self._budget.write())

    def _open(self, call: Call, video: FileVersion) -> _OpenClip:
        if call.clip not in self._clips:
            worker = self._load.index(min(self._load))
            self._load[worker] += 1
            uploaders = set() if call.view.is_blind else set(self._earlier_uploaders)
            self._clips[call.clip] = _OpenClip(worker, video, uploaders)
        return self._clips[call.clip]

    def _prepared(self, call: Call, clip: _OpenClip, tier: Tier) -> asyncio.Task[Extent]:
        if (media := self._media_of(call)) not in clip.prepared:
            # Nothing is uploaded for a call that would not fit even with no media.
            self._budget.pause_if_spent(self._bounds(call, Extent(0, 0, 0), tier).worst_case_usd)
            clip.prepared[media] = asyncio.create_task(self._prepare(*media, call.clip, clip))
        return clip.prepared[media]

    @contextmanager
    def _forgetting_lost_media(
        self, call: Call, clip: _OpenClip, prepared: asyncio.Task[Extent] | None
    ) -> Iterator[None]:
        """Have the next attempt prepare the media again, if this one finds it gone."""
        try:
            yield
        except (CallError, WorkerLostError) as error:
            is_gone = isinstance(error, WorkerLostError) or error.fault == "media-gone"
            if is_gone and clip.prepared.get(self._media_of(call)) is prepared:
                clip.prepared.pop(self._media_of(call), None)
            raise

    async def _attempt(self, role: Role, call: Call, clip: _OpenClip, *, cache: bool) -> None:
        # The server decides the tier of a single call, so the full price is held even for flex.
        prepared = self._prepared(call, clip, "standard")
        extent = await asyncio.shield(prepared)
        frames = call.view.frames_in(extent.seconds)
        media = pricing.usual_input_tokens(role.model, call.shared_text, frames, extent)
        written = clip.cache_written.get((call.role, call.view.sampling))
        if written and media < (vendor_of(role.model).smallest_cached_tokens or 0):
            written.set()  # nothing will be cached, so the clip's other calls need not wait
        limiter = self._limiters[role.name]
        tokens = pricing.usual_input_tokens(role.model, call.text, frames, extent)
        async with limiter.slot(tokens):
            bounds = self._bounds(call, extent, "standard")
            reserved = await self._budget.reserve(bounds.held_usd, bounds.metered, self.run)
            reservation = Reservation(reserved, bounds.worst_case_usd)
            request = asyncio.create_task(self._send(call, clip, reservation, cache, tokens))
            self.in_flight.add(request)
            request.add_done_callback(self._left_flight)
            try:
                with self._forgetting_lost_media(call, clip, prepared):
                    await asyncio.shield(request)
            except (CallError, WorkerLostError) as error:
                fault = error.fault if isinstance(error, CallError) else "worker-lost"
                self.traffic[role.name].attempts[fault] += 1
                if fault == "throttled" or (isinstance(error, CallError) and error.overloaded):
                    limiter.slow_down()
                raise
            limiter.speed_up()

    async def _send(
        self, call: Call, clip: _OpenClip, reservation: Reservation, cache: bool, tokens: int
    ) -> None:
        cost: float | None = 0.0
        metered = None
        try:
            await self._budget.write()
            cost = None
            self.traffic[call.role].sent(call.key)
            reply = await self._ask(call, clip, reservation, cache, tokens)
            if reply.reservation == reservation.id:
                cost, metered = reply.cost_usd, reply.metered
        except CallError as error:
            cost = None if error.may_be_billed else 0.0
            raise
        finally:
            self._budget.settle(reservation.id, cost, metered)
        self.traffic[call.role].count_tokens(reply.answer.usage)
        if fault := reply.fault:
            self._index.faulted(call, reply)
            kind: Fault = "fatal" if fault.of_account else "faulty-reply"
            raise CallError(kind, fault.problem, may_be_billed=True)
        self.traffic[call.role].replied(call.key)
        self._index.made(call, reply)

    async def _ask(
        self, call: Call, clip: _OpenClip, reservation: Reservation, cache: bool, tokens: int
    ) -> ReplySummary:
        asked = asyncio.create_task(
            self._workers[clip.worker].run(
                ApiWorker.ask, call, self._source_of(call), reservation, cache
            )
        )
        self._limiters[call.role].count(asked, tokens)
        try:
            return await asked
        except WorkerLostError:
            if reply := await asyncio.to_thread(self._index.recover, call):
                return reply
            raise

    def _media_of(self, call: Call) -> tuple[str, View | None]:
        return self._source_of(call), call.view if call.view.is_probe_with_own_footage else None

    def _source_of(self, call: Call) -> str:
        """The role that prepares a call's media. Those that share an upload share no frames."""
        needs_own_frames = call.view.sampling and self._roles[call.role].uploads
        return call.role if needs_own_frames else self._sources[call.role]

    def _left_flight(self, request: asyncio.Task[None]) -> None:
        self.in_flight.discard(request)
        if not request.cancelled():
            request.exception()  # marks it as seen, for a run that is ending and waits no more

    async def _prepare(
        self, source: str, probe: View | None, clip: Clip, opened: _OpenClip
    ) -> Extent:
        role, worker = self._roles[source], self._workers[opened.worker]

        async def attempt() -> Extent:
            async with self._preparing[opened.worker]:
                if self._ended:
                    raise VideoError("the run has ended")
                if probe:
                    return await worker.run(
                        ApiWorker.prepare_probe, source, probe, clip, opened.video
                    )
                if role.uploads:
                    opened.uploaders.add(source)
                return await worker.run(ApiWorker.prepare, source, clip, opened.video)

        return await with_retries(role, attempt)

    async def _release(self, clip: Clip, opened: _OpenClip) -> None:
        await asyncio.gather(*opened.prepared.values(), return_exceptions=True)
        try:
            await self._workers[opened.worker].run(
                ApiWorker.release, clip, sorted(opened.uploaders)
            )
        except (CallError, WorkerLostError):
            self.undeleted_uploads += len(opened.uploaders)

    def _bounds(self, call: Call, extent: Extent, tier: Tier) -> Bounds:
        return bounds_of(self._roles[call.role], call, extent, self._index.stored.overruns, tier)


def _first_call_fills_cache(role: Role) -> bool:
    """Whether the other calls on the same frames should wait for the first.

    A server's prefix cache cannot serve calls that arrive together. A reply of one token is soon
    back, while waiting for a written one would cost more time than it saves.
    """
    is_one_token = role.model.provider == "openai" and not role.model.generates
    return is_one_token or vendor_of(role.model).smallest_cached_tokens is not None


async def _outlast(tasks: set[asyncio.Task[None]]) -> None:
    """Wait for tasks to end. Unlike `gather`, this leaves them running if it is cancelled."""
    if tasks:
        await asyncio.wait(set(tasks))


def _media_sources(roles: Mapping[str, Role]) -> dict[str, str]:
    """For each role, the first that needs the same media: two Gemini roles share one upload."""
    first: dict[object, str] = {}
    sources = {}
    for name, role in roles.items():
        model, samplings = role.model, frozenset(view.sampling for view in role.views)
        needs = (
            (named_server(model), bool(model.endpoint), model.api_key_env)
            if role.uploads
            else model.frame_side
        )
        sources[name] = first.setdefault((samplings, needs), name)
    return sources
