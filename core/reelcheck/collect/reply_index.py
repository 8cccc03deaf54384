"""The account of the calls whose results are replies: which are stored, and which failed."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import datetime

from reelcheck.calls.answers import ReplySummary, disagree
from reelcheck.calls.roles import Call, roles_of
from reelcheck.calls.served_by import ServedBy
from reelcheck.errors import IntegrityError
from reelcheck.job.latency import Latencies
from reelcheck.job.progress import Disagreement
from reelcheck.results.report import Calls
from reelcheck.runs.plan import Plan, PlannedQuestion
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER
from reelcheck.store import replies
from reelcheck.store.backends import Store
from reelcheck.store.manifest import Entry


class ReplyIndex:
    def __init__(
        self, plan: Plan, questions: list[PlannedQuestion], store: Store, *, escalated: bool = False
    ) -> None:
        """`escalated` questions go to the resolver, and are owed no other call."""
        self.roles = roles_of(plan)
        self._always = [
            role
            for name, role in self.roles.items()
            if name != RESOLVER and (name == ESCALATION) == escalated
        ]
        self.receipts: dict[str, ReplySummary] = {}
        self.stored_at_first: set[str] = set()
        self.failures: dict[str, str] = {}
        self.damaged: list[str] = []
        # What each stored reply of this name cost, whether or not this plan still needs it.
        self.paid: dict[str, float] = {}
        self.output_tokens: dict[str, list[int]] = defaultdict(list)
        # For each role that has had one, the most times its worst case that a reply cost.
        self.overruns: dict[str, float] = {}
        self.origins_reused: dict[str, set[ServedBy]] = {role: set() for role in self.roles}
        self.origins_made: dict[str, set[ServedBy]] = {role: set() for role in self.roles}
        self._questions = questions
        self._store = store
        self._tally: dict[str, Counter[str]] = {role: Counter() for role in self.roles}
        self.planned: Counter[str] = Counter()
        self.unfinished: list[PlannedQuestion] = []
        self._disputed_at_first: set[str] = set()
        self._sampled: set[str] = set()
        self.disagreement = Disagreement(answered=0, disputed=0) if PRIMARY in self.roles else None
        self.latencies = Latencies()
        if not self.roles:
            return

        self._adopt(store.list())
        self.stored_at_first.update(self.receipts)
        for question in questions if self._always else ():
            calls = self.due(question)
            self.planned.update(call.role for call in calls)
            self.note_samples(calls)
            if calls[-1].role == RESOLVER:
                self._disputed_at_first.add(question.question_id)
            for call in calls:
                if call.key in self.receipts:
                    self.shared(call)
            if any(call.key not in self.receipts for call in calls):
                self.unfinished.append(question)

    @property
    def calls(self) -> dict[str, Calls]:
        return {role: Calls(**tally) for role, tally in self._tally.items()}

    def stored_entries(self, questions: Iterable[PlannedQuestion]) -> list[Entry]:
        """For other questions than its own, the replies that happen to be stored."""
        own = {question.question_id for question in self._questions}
        return [
            Entry(call.question_id, call.role, call.slot, call.key, receipt.object, None)
            for question in questions
            for call in (self.due(question) if question.question_id not in own else ())
            if (receipt := self.receipts.get(call.key))
        ]

    def due(self, question: PlannedQuestion) -> list[Call]:
        """The question's calls, as far as its replies so far tell."""
        calls = [call for role in self._always for call in role.calls(question)]
        return calls + self.roles[RESOLVER].calls(question) if self.disputed(calls) else calls

    def disputed(self, calls: Iterable[Call]) -> bool:
        return disagree(
            self.receipts[call.key].answer.letter(call.order)
            for call in calls
            if call.role == PRIMARY and call.key in self.receipts
        )

    def note_samples(self, calls: Sequence[Call]) -> None:
        """Count the question of these calls in `disagreement`, once all its samples are settled."""
        so_far, question_id = self.disagreement, calls[0].question_id
        if so_far is None or question_id in self._sampled:
            return
        if all(self.is_settled(call) for call in calls if call.role == PRIMARY):
            self._sampled.add(question_id)
            self.disagreement = Disagreement(
                answered=so_far.answered + 1, disputed=so_far.disputed + self.disputed(calls)
            )

    def is_settled(self, call: Call) -> bool:
        return call.key in self.receipts or call.key in self.failures

    def missing(self) -> Iterator[Call]:
        seen = set(self.receipts)
        for question in self.unfinished:
            for call in self.due(question):
                if call.key not in seen:
                    seen.add(call.key)
                    yield call

    def most_calls(self, role: str) -> int:
        """Any question that still lacks a sample may yet go to the resolver."""
        undecided = len(self._questions) - len(self._sampled) if role == RESOLVER else 0
        return self.planned[role] + undecided

    def expect(self, resolution: Call) -> bool:
        """Count a resolution that has become due. False if it was counted as stored already."""
        if resolution.question_id not in self._disputed_at_first:
            self.planned[RESOLVER] += 1
            return True
        return resolution.key not in self.stored_at_first

    def made(self, call: Call, receipt: ReplySummary) -> None:
        self.receipts[call.key] = receipt
        self._tally[call.role]["made"] += 1
        self.latencies.add(call.role, receipt.latency_seconds)
        self.origins_made[call.role].add(receipt.origin)
        self._note_overrun(call.role, receipt)

    def failed(self, call: Call, cause: str) -> None:
        self.failures[call.key] = cause
        self._tally[call.role]["failed"] += 1

    def shared(self, call: Call) -> None:
        """For a call that another with the same key has settled."""
        self._tally[call.role]["reused" if call.key in self.receipts else "failed"] += 1
        if call.key in self.stored_at_first:
            self.origins_reused[call.role].add(self.receipts[call.key].origin)

    def recover(self, call: Call) -> ReplySummary | None:
        """What a worker may have stored just before it died."""
        names = [f"{call.key}/{name}" for name in self._store.at(call.key).list()]
        found = replies.read_replies(self._store, names)
        sound = [
            ReplySummary.of(n, reply) for n, reply in found if not isinstance(reply, Exception)
        ]
        return min(sound, key=_age, default=None)

    def entries(self) -> list[Entry]:
        return [
            Entry(
                question_id=question.question_id,
                model=call.role,
                view=call.slot,
                key=call.key,
                object=self.receipts[call.key].object if call.key in self.receipts else None,
                failure=None if call.key in self.receipts else self.failures[call.key],
            )
            for question in self._questions
            for call in self.due(question)
        ]

    def _adopt(self, names: Iterable[str]) -> None:
        for name, stored in replies.read_replies(self._store, names):
            if isinstance(stored, IntegrityError):
                self.damaged.append(name)
                continue
            receipt = ReplySummary.of(name, stored)
            self.receipts[stored.key] = min(
                receipt, self.receipts.get(stored.key, receipt), key=_age
            )
            if stored.reply.usage:
                self.output_tokens[stored.role].append(stored.reply.usage.output)
            cost, role = stored.cost_usd, self.roles.get(stored.role)
            if cost is None and role and role.tariff and stored.reply.usage:
                cost = role.tariff.cost(stored.reply.usage)  # it had no price at the time
            if stored.reservation and cost is not None:
                self.paid[stored.reservation] = cost
            if role and role.model.model == stored.model:
                self._note_overrun(stored.role, receipt)

    def _note_overrun(self, role: str, receipt: ReplySummary) -> None:
        cost, worst_case = receipt.cost_usd, receipt.worst_case_usd
        if cost and worst_case and cost > worst_case:
            self.overruns[role] = max(cost / worst_case, self.overruns.get(role, 1))


def _age(receipt: ReplySummary) -> tuple[datetime, str]:
    return receipt.created_at, receipt.object


def account_of(
    plan: Plan, questions: list[PlannedQuestion], store: Store, escalated: Container[str] | None
) -> ReplyIndex:
    """Of the calls before the decision, or of those for the questions that it `escalated`."""
    if escalated is None:
        return ReplyIndex(plan, questions, store)
    questions = [question for question in questions if question.question_id in escalated]
    return ReplyIndex(plan, questions, store, escalated=True)
