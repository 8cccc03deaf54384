"""Every question's way: its samples, and the resolver as soon as two of them differ."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from reelcheck.calls.roles import Call
from reelcheck.calls.served_by import origin_warnings, redirection_warnings
from reelcheck.collect.api.dispatch import ApiCalls
from reelcheck.collect.api.retries import GaveUpError
from reelcheck.collect.api.worker import ApiWorker
from reelcheck.collect.budget import Budget
from reelcheck.collect.hosts import Host
from reelcheck.collect.local_calls import LocalCalls
from reelcheck.collect.local_worker import LocalWorker
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.errors import PausedError, ProviderUnavailableError, ReelcheckError, VideoError
from reelcheck.job.progress import Disagreement, Spending
from reelcheck.planning.prepare import PreparedRun
from reelcheck.runs.plan import Clip, PlannedQuestion
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER

_TICK_SECONDS = 0.5
# So many calls given up with no reply between them is an outage, or a setting that is refused.
_MAX_FAILURES_IN_A_ROW = 10
# Writing Claude's cache adds 25% and reading it saves 90%. With one question in five disputed,
# that pays from two undecided questions on.
_UNDECIDED_WORTH_A_CACHE = 2


class ReplyScheduler:
    def __init__(
        self,
        prepared: PreparedRun,
        account: ReplyIndex,
        budget: Budget,
        api_hosts: Sequence[Host[ApiWorker]],
        local_hosts: Sequence[Host[LocalWorker]],
    ) -> None:
        self._prepared = prepared
        self._account = account
        self._budget = budget
        self._api = ApiCalls(account, budget, api_hosts)
        self._local = LocalCalls(account, local_hosts)
        self._open_questions = Counter(question.clip for question in account.unfinished)
        # The open questions that have not gone to the resolver.
        self._unresolved: dict[Clip, dict[str, PlannedQuestion]] = defaultdict(dict)
        for question in account.unfinished:
            self._unresolved[question.clip][question.question_id] = question
        self._making: dict[str, asyncio.Event] = {}
        self._failures_in_a_row: Counter[str] = Counter()
        self._ending = False
        self.latencies = account.latencies

    @property
    def spending(self) -> Spending:
        traffic = self._api.traffic
        return Spending(
            charged_usd=self._budget.charged,
            budget_usd=self._budget.cap,
            attempts={role: dict(counts.attempts) for role, counts in traffic.items()},
            retries={role: counts.retries for role, counts in traffic.items()},
            tokens={role: dict(counts.tokens) for role, counts in traffic.items()},
        )

    @property
    def disagreement(self) -> Disagreement | None:
        return self._account.disagreement

    @property
    def waiting_for_scorer(self) -> bool:
        return self._local.waiting_for_scorer

    @property
    def message(self) -> str:
        if self._ending and self._api.in_flight:
            return f"Stopping once the {len(self._api.in_flight)} calls in flight are stored"
        return ""

    @property
    def warnings(self) -> list[str]:
        warnings = [
            f"A reply of {role} cost more than its reckoned worst case, so the budget may have "
            "been passed. Later calls reserved more."
            for role in sorted(self._account.overruns)
        ]
        for name, role in self._account.roles.items():
            reused = self._account.origins_reused[name]
            warnings += redirection_warnings(role, reused)
            if not role.is_routed:  # routing's own come with its results
                warnings += origin_warnings(role, reused | self._account.origins_made[name])
        if count := self._api.undeleted:
            warnings.append(f"Uploads that could not be deleted, and expire in 48 hours: {count}.")
        return warnings

    async def run(self, on_tick: Callable[[], None]) -> None:
        work = asyncio.create_task(self._work())
        try:
            while not (await asyncio.wait([work], timeout=_TICK_SECONDS))[0]:
                await asyncio.to_thread(on_tick)
            work.result()
        except ExceptionGroup as errors:
            raise _gravest(errors) from None
        finally:
            self._ending = True
            work.cancel()
            await asyncio.wait([work])
            finishing = asyncio.create_task(self._api.finish())
            while not (await asyncio.wait([finishing], timeout=_TICK_SECONDS))[0]:
                with suppress(ReelcheckError):
                    await asyncio.to_thread(on_tick)
            finishing.result()

    async def _work(self) -> None:
        await self._check_models()
        by_clip: dict[Clip, list[PlannedQuestion]] = defaultdict(list)
        for question in self._account.unfinished:
            by_clip[question.clip].append(question)
        # Enough questions to keep every provider busy while the next clips are made ready.
        room = asyncio.Semaphore(3 * self._api.width // 2 + self._local.width + 1)
        async with asyncio.TaskGroup() as tasks:
            for questions in by_clip.values():
                for question in questions:
                    await room.acquire()
                    task = tasks.create_task(self._answer(question))
                    task.add_done_callback(lambda _: room.release())

    async def _check_models(self) -> None:
        """The resolver's key is tried before any sample or score is paid for."""
        needed = {call.role for call in self._account.missing()}
        if PRIMARY in needed:
            needed.add(RESOLVER)
        if not self._account.output_tokens[ESCALATION]:
            needed.add(ESCALATION)
        async with asyncio.TaskGroup() as tasks:
            for name, role in self._account.roles.items():
                if name in needed and not role.pinned:
                    tasks.create_task(self._api.check(role))

    async def _answer(self, question: PlannedQuestion) -> None:
        account = self._account
        calls = [call for call in account.due(question) if call.role != RESOLVER]
        resolving = False

        async def resolve_if_disputed() -> None:
            nonlocal resolving
            if not resolving and account.disputed(calls):
                resolving = True
                del self._unresolved[question.clip][question.question_id]
                (call,) = account.roles[RESOLVER].calls(question)
                if account.expect(call):
                    await self._obtain(call, question)

        first_sample_back = asyncio.Event()

        async def ask(call: Call) -> None:
            if self._repeats_first_sample(call):
                await first_sample_back.wait()
            if call.key not in account.stored_at_first:
                await self._obtain(call, question)
            if call.role == PRIMARY:
                first_sample_back.set()
                account.note_samples(calls)
            await resolve_if_disputed()

        async with asyncio.TaskGroup() as tasks:
            for call in calls:
                tasks.create_task(ask(call))
        self._unresolved[question.clip].pop(question.question_id, None)
        self._open_questions[question.clip] -= 1
        if not self._open_questions[question.clip]:
            self._api.close(question.clip)

    def _repeats_first_sample(self, call: Call) -> bool:
        """Sent after its twin's reply, a request is read from the provider's cache at a tenth."""
        role = self._account.roles[call.role]
        first = next(iter(role.slots))
        twin = call.slot != first and role.slots[call.slot] == role.slots[first]
        return twin and call.role == PRIMARY and not role.pinned

    async def _obtain(self, call: Call, question: PlannedQuestion) -> None:
        account = self._account
        if call.key in self._making:
            await self._making[call.key].wait()
        if account.is_settled(call):
            account.shared(call)
            return
        self._making[call.key] = asyncio.Event()
        try:
            await self._make(call, question)
        except VideoError as error:
            account.failed(call, str(error))
        except GaveUpError as error:
            account.failed(call, str(error))
            self._count_failure(call.role, error)
        else:
            self._failures_in_a_row[call.role] = 0
        self._making.pop(call.key).set()

    async def _make(self, call: Call, question: PlannedQuestion) -> None:
        role, video = self._account.roles[call.role], self._prepared.videos[question.video]
        if role.pinned:
            await self._local.make(call, video)
            return
        await self._api.make(call, video, others_may_follow=self._others_may_follow(call))

    def _others_may_follow(self, call: Call) -> bool:
        """Whether more calls on these frames are likely enough to pay for caching them."""
        account = self._account
        if call.role == RESOLVER:
            others = self._unresolved[call.clip].values()
            return len(others) >= _UNDECIDED_WORTH_A_CACHE or any(
                account.disputed(account.due(other)) for other in others
            )
        slots = account.roles[call.role].slots.values()
        alike = sum(slot.sampling == call.sampling for slot in slots)
        return alike > 1 or self._open_questions[call.clip] > 1

    def _count_failure(self, role: str, error: GaveUpError) -> None:
        self._failures_in_a_row[role] += 1
        share = self._account.calls[role].failed / self._account.most_calls(role)
        hopeless = share > self._prepared.plan.failure_limit(role)[1]
        if hopeless and self._failures_in_a_row[role] >= _MAX_FAILURES_IN_A_ROW:
            raise ProviderUnavailableError(f"calls keep failing; stored replies are kept. {error}")


def _gravest(errors: ExceptionGroup[Exception]) -> Exception:
    leaves = [e if not isinstance(e, ExceptionGroup) else _gravest(e) for e in errors.exceptions]
    return min(leaves, key=lambda error: isinstance(error, PausedError))
