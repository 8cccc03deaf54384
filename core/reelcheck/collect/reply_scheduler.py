"""The scheduler for replies, which takes each question through the calls that it needs.

A question's samples and views are asked side by side, and the resolver as soon as two samples
differ. Calls to an API go to `ApiDispatcher`, or with `tier: batch` to `MessageBatchSender`, and
calls to an open model go to `BatchScheduler`.
"""

import asyncio
from collections import Counter, defaultdict
from dataclasses import replace

from reelcheck.calls.call import Call, calls_of, views_for
from reelcheck.calls.served_by import origin_warnings, redirection_warnings
from reelcheck.collect.api.dispatch import ApiDispatcher
from reelcheck.collect.api.retries import GaveUpError
from reelcheck.collect.batch_scheduler import BatchScheduler
from reelcheck.collect.batches import MAX_QUESTIONS_IN_A_BATCH, Batch
from reelcheck.collect.cue_check import CueCheck
from reelcheck.collect.failure_streaks import FailureStreaks
from reelcheck.collect.message_batches.sender import MessageBatchSender
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.errors import (
    BudgetReachedError,
    ModelError,
    ProviderUnavailableError,
    QuotaReachedError,
    VideoError,
)
from reelcheck.planning.prepare import PRICE_WARNING
from reelcheck.runs.questions import Clip, PlannedQuestion
from reelcheck.spec.evaluation import PRIMARY, RESOLVER

# So many calls given up with no reply between them is an outage, or a setting that is refused.
_MAX_FAILURES_IN_A_ROW = 10
# So many replies at the full price mean that the server does not offer the cheaper tier.
_MOST_AT_FULL_PRICE = 10
# Writing Claude's cache adds 25% and reading it saves 90%. With one question in five disputed,
# that pays from two undecided questions on.
_UNDECIDED_WORTH_A_CACHE = 2


class ReplyScheduler:
    """Gets the replies that `ReplyIndex` has as due."""

    def __init__(
        self,
        index: ReplyIndex,
        api: ApiDispatcher,
        batches: BatchScheduler,
        sender: MessageBatchSender,
    ) -> None:
        self._index, self._api, self._batches, self._sender = index, api, batches, sender
        self._open_questions: Counter[Clip] = Counter()
        # The open questions that have not gone to the resolver.
        self._unresolved: dict[Clip, dict[str, PlannedQuestion]] = defaultdict(dict)
        self._making: dict[str, asyncio.Event] = {}
        self._cue_check = CueCheck(index)
        self._streaks = FailureStreaks(_MAX_FAILURES_IN_A_ROW)

    @property
    def warnings(self) -> list[str]:
        warnings = [
            f"A reply of {role} cost more than its estimated worst case, so the budget may have "
            "been exceeded. Later calls reserved more."
            for role in sorted(self._index.stored.overruns)
        ]
        for name, role in self._index.roles.items():
            reused = self._index.origins_reused[name]
            warnings += redirection_warnings(role, reused)
            if not role.is_routed:  # routing's own come with its results
                warnings += origin_warnings(role, reused | self._index.origins_made[name])
        at_full_price = self._index.at_full_price + self._index.earlier_at_full_price
        warnings += [
            f"{name} asks for tier {self._index.roles[name].model.tier}, but {count} of its new "
            "replies did not state that tier, and so count at the full price."
            for name, count in sorted(at_full_price.items())
        ]
        prepared = self._index.prepared
        if prepared.tariffs != prepared.plan.tariffs and any(self._index.origins_made.values()):
            warnings.append(PRICE_WARNING)
        if count := self._api.undeleted_uploads:
            warnings.append(f"Uploads that could not be deleted, and expire in 48 hours: {count}.")
        return warnings

    async def run_round(self) -> None:
        """Ask every unfinished question of the index's current round.

        Raises `BatchPendingError` at the end if a vendor's batch has any of their calls.
        """
        try:
            await self._ask_unfinished()
        except ExceptionGroup as errors:
            _, failures = errors.split((BudgetReachedError, QuotaReachedError))
            if not failures:
                await self._sender.send_rest()  # the calls that the budget had room for
            raise
        await self._sender.send_rest()
        if self._sender.is_waiting and (pending := self._sender.outstanding.pending):
            raise pending

    async def _ask_unfinished(self) -> None:
        by_clip: dict[Clip, list[PlannedQuestion]] = defaultdict(list)
        for question in self._index.unfinished:
            by_clip[question.clip].append(question)
            self._open_questions[question.clip] += 1
            self._unresolved[question.clip][question.question_id] = question
        # Enough open questions to keep every provider and scorer busy while clips are made ready.
        width = 3 * self._api.max_concurrency // 2 + 1
        if any(role.pinned for role in self._index.roles.values()):
            width += 2 * self._batches.shape.scorers * MAX_QUESTIONS_IN_A_BATCH
        room = asyncio.Semaphore(width)
        async with asyncio.TaskGroup() as tasks:
            for questions in by_clip.values():
                for question in questions:
                    await room.acquire()
                    task = tasks.create_task(self._answer(question))
                    task.add_done_callback(lambda _: room.release())
        self._index.unfinished = []

    async def _answer(self, question: PlannedQuestion) -> None:
        index = self._index
        calls = [call for call in index.due(question) if call.role != RESOLVER]
        resolving = False

        async def resolve_if_disputed() -> None:
            nonlocal resolving
            if not resolving and index.disputed(calls):
                resolving = True
                del self._unresolved[question.clip][question.question_id]
                (call,) = calls_of(index.roles[RESOLVER], question)
                if index.expect(call):
                    await self._obtain(call, question)

        first_sample_back = asyncio.Event()

        async def ask(call: Call) -> None:
            if self._repeats_first_sample(call):
                await first_sample_back.wait()
            if call.key not in index.stored_at_first:
                await self._obtain(call, question)
            if call.role == PRIMARY:
                first_sample_back.set()
                index.note_samples(calls)
            await resolve_if_disputed()

        async with asyncio.TaskGroup() as tasks:
            for call in calls:
                tasks.create_task(ask(call))
        self._unresolved[question.clip].pop(question.question_id, None)
        self._open_questions[question.clip] -= 1
        if not self._open_questions[question.clip]:
            self._api.close(question.clip)

    def _repeats_first_sample(self, call: Call) -> bool:
        """Whether the call should wait for an equal one, and so be read from the vendor's cache."""
        role = self._index.roles[call.role]
        first = role.views[0]
        equal = call.view != first and replace(call.view, name=first.name) == first
        return equal and call.role == PRIMARY and not role.pinned

    async def _obtain(self, call: Call, question: PlannedQuestion) -> None:
        index = self._index
        if call.key in self._making:
            await self._making[call.key].wait()
        if index.has_ended(call):
            index.shared(call)
            return
        if self._sender.awaits(call, question):
            return
        is_own_probe = call.view.is_probe_with_own_footage
        kind = call.role, call.view.name if call.view.is_probe else None
        if is_own_probe and (refusal := self._streaks.refusal(kind)):
            index.failed(call, refusal)
            return
        self._making[call.key] = asyncio.Event()
        try:
            await self._make(call, question)
        except VideoError as error:
            index.unreadable.add(call.key)
            index.failed(call, str(error))
        except GaveUpError as error:
            index.failed(call, str(error))
            self._streaks.failed(kind, str(error))
            keeps_failing = not call.view.is_probe and self._streaks.keeps_failing(kind)
            if keeps_failing and index.too_many_failed(call.role):
                message = f"calls keep failing; stored replies are kept. {error}"
                raise ProviderUnavailableError(message) from None
        else:
            if index.has_ended(call):  # one that has gone into a batch has not
                self._streaks.succeeded(kind)
                self._cue_check.note(call)
                self._require_cheaper_tier(call.role)
        self._making.pop(call.key).set()

    async def _make(self, call: Call, question: PlannedQuestion) -> None:
        role, prepared = self._index.roles[call.role], self._index.prepared
        video = prepared.videos[question.video]
        if role.pinned:
            batch = Batch(role, prepared.weights[role.name], video, [call])
            await self._batches.submit_routed(batch, self._index).wait()
        else:
            send = self._sender.add if role.model.tier == "batch" else self._api.make
            await send(call, video, others_may_follow=self._others_may_follow(call, question))

    def _require_cheaper_tier(self, name: str) -> None:
        if (count := self._index.at_full_price[name]) >= _MOST_AT_FULL_PRICE:
            raise ModelError(
                f"{name} asks for tier {self._index.roles[name].model.tier}, but {count} of its "
                "replies did not state that tier, and so count at the full price. They are kept. "
                "To go on at that price, remove `tier`"
            )

    def _others_may_follow(self, call: Call, question: PlannedQuestion) -> bool:
        """Whether more calls on these frames are likely enough to pay for caching them."""
        index = self._index
        if call.role == RESOLVER:
            others = self._unresolved[call.clip].values()
            return len(others) >= _UNDECIDED_WORTH_A_CACHE or any(
                index.disputed(index.due(other)) for other in others
            )
        if call.view.is_blind:
            return False
        views = views_for(index.roles[call.role], question)
        alike = sum(view.sampling == call.view.sampling for view in views)
        return alike > 1 or self._open_questions[call.clip] > 1
