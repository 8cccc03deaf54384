"""The index of the calls whose results are replies: routing's, and a served panel member's."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import product

from reelcheck.calls.answers import ReplySummary, disagree
from reelcheck.calls.call import Call, calls_of
from reelcheck.calls.served_by import ServedBy
from reelcheck.collect.batches import Batch, StoredBatch
from reelcheck.collect.index import CallIndex
from reelcheck.collect.stored_replies import StoredReplies, age, planned_caps
from reelcheck.errors import IntegrityError
from reelcheck.job.progress import Disagreement
from reelcheck.planning.prepare import PreparedRun
from reelcheck.results.reuse import ReusedReplies
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER
from reelcheck.store.layout import RunHistory
from reelcheck.store.manifest import Entry
from reelcheck.store.replies import names_in, read_replies

# Each faulty reply is paid for. A call gets this many in one run, and over all runs as many as the
# model's `maxAttempts` and this many more.
_FAULTY_REPLIES_IN_A_RUN, _FAULTY_REPLIES_BEYOND_ATTEMPTS = 3, 6


class ReplyIndex(CallIndex):
    """Reads every stored reply of the Evaluation's name, and works out which calls are due.

    Calls become due in rounds. The first has every question's samples and views, and a call to the
    resolver wherever samples disagree. With a trigger, `escalate` starts a second.
    """

    def __init__(
        self,
        prepared: PreparedRun,
        history: RunHistory,
        sibling: "ReplyIndex | None" = None,
        collected: Iterable[str] = (),
        begun: datetime | None = None,
    ) -> None:
        """`sibling` is of another dataset of the suite. The two then know of the same replies.

        `collected` has the keys whose replies have just come back in a vendor's batch. For the
        replies since `begun`, the run itself asked the server, in an earlier attempt.
        """
        super().__init__(prepared, of_records=False)
        self.replies: dict[str, ReplySummary] = {}  # the reply that answers each key
        self.objects: dict[str, str] = {}  # and its name in the store
        self.failures: dict[str, str] = {}  # the cause, for each key whose call failed
        self.unreadable: set[str] = set()  # those of them whose video could not be read
        self.at_full_price: Counter[str] = Counter()  # new replies, of roles on a cheaper tier
        self.earlier_at_full_price: Counter[str] = Counter()  # and those since `begun`
        self.origins_reused: dict[str, set[ServedBy]] = defaultdict(set)
        self.origins_made: dict[str, set[ServedBy]] = defaultdict(set)
        self.disagreement = Disagreement(answered=0, disputed=0) if PRIMARY in self.roles else None
        self._store, self._parser = history.replies, prepared.plan.parser_version
        self._reused_from: dict[str, list[datetime]] = defaultdict(list)
        self._begun = begun
        self._disputed_at_first: set[str] = set()
        self._sampled: set[str] = set()
        self._escalated: Container[str] = ()
        if sibling and sibling._parser == self._parser:
            self.stored: StoredReplies = sibling.stored
        else:
            self.stored = StoredReplies()
            self.stored.collected.update(collected)
            if self.roles:
                self._read_stored(history.owner)
        self._adopt()
        self.stored_at_first = set(self.replies)
        self._first_round = [name for name in self.roles if name not in (RESOLVER, ESCALATION)]
        self._start_round(self._first_round, prepared.questions)

    @property
    def output_tokens(self) -> Mapping[str, Sequence[int]]:
        """The length of each stored reply, by role."""
        return self.stored.output_tokens

    def escalate(self, question_ids: Container[str]) -> None:
        """Start the round that asks the resolver the questions that a trigger chose."""
        earlier, self._escalated = self._escalated, question_ids
        chosen = (q for q in self.prepared.questions if q.question_id in question_ids)
        self._start_round([ESCALATION], (q for q in chosen if q.question_id not in earlier))

    def catch_up(self) -> None:
        """Take the replies that the suite's other datasets have got since this index was made."""
        for key in self.stored.answers.keys() - self.replies.keys() - self.failures.keys():
            reply = self.replies[key] = self.stored.answers[key]
            self.objects[key] = reply.object

    def due(self, question: PlannedQuestion, roles: Sequence[str] | None = None) -> list[Call]:
        """The question's calls in this round, as far as its replies so far tell."""
        names = self._round if roles is None else roles
        calls = [call for name in names for call in calls_of(self.roles[name], question)]
        return calls + calls_of(self.roles[RESOLVER], question) if self.disputed(calls) else calls

    def missing(self) -> Iterator[Call]:
        """The due calls that are still to be asked, each key once."""
        seen = {*self.replies, *self.failures}
        for question in self.unfinished:
            for call in self.due(question):
                if call.key not in seen:
                    seen.add(call.key)
                    yield call

    def roles_to_call(self) -> set[str]:
        """The roles that this round or a later one may call."""
        needed = {call.role for call in self.missing()}
        if PRIMARY in needed:
            needed.add(RESOLVER)
        if ESCALATION in self.roles and not any(self._stored_escalations(self.prepared.questions)):
            needed.add(ESCALATION)
        return needed

    def disputed(self, calls: Iterable[Call]) -> bool:
        """Whether the primary's replies so far disagree."""
        return disagree(
            self.replies[call.key].answer.letter(call.order)
            for call in calls
            if call.role == PRIMARY and call.key in self.replies
        )

    def note_samples(self, calls: Sequence[Call]) -> None:
        """Count the question of these calls in `disagreement`, once all its samples have ended."""
        so_far, question_id = self.disagreement, calls[0].question_id
        if so_far is None or question_id in self._sampled:
            return
        if all(self.has_ended(call) for call in calls if call.role == PRIMARY):
            self._sampled.add(question_id)
            self.disagreement = Disagreement(
                answered=so_far.answered + 1, disputed=so_far.disputed + self.disputed(calls)
            )

    def has_ended(self, call: Call) -> bool:
        return call.key in self.replies or call.key in self.failures

    def most_calls(self, role: str) -> int:
        """The most calls that a role can need: an unanswered question may go to the resolver."""
        undecided = len(self.prepared.questions) - len(self._sampled) if role == RESOLVER else 0
        return self.planned[role] + undecided

    def expect(self, resolution: Call) -> bool:
        """Count a resolver's call that has become due. False if it is counted as reused already."""
        if resolution.question_id not in self._disputed_at_first:
            self.planned[RESOLVER] += 1
            return True
        return resolution.key not in self.stored_at_first

    def made(self, call: Call, reply: ReplySummary) -> None:
        self.replies[call.key], self.objects[call.key] = reply, reply.object
        self.stored.add(reply)
        self._counts[call.role]["made"] += 1
        self.latencies.add(call.role, reply.latency_seconds)
        self.origins_made[call.role].add(reply.origin)
        self._note_overrun(call.role, reply)
        if self._lacks_its_tier(call, reply):
            self.at_full_price[call.role] += 1

    def faulted(self, call: Call, reply: ReplySummary) -> None:
        """Note a reply that was paid for and stored, but is no answer."""
        self.stored.add(reply)
        self._note_overrun(call.role, reply)

    def faulty_replies_allowed(self, call: Call) -> int:
        """How many more faulty replies to this call the run may pay for."""
        limit = self.roles[call.role].model.max_attempts + _FAULTY_REPLIES_BEYOND_ATTEMPTS
        left = limit - len(self.stored.faults.get(call.key, ()))
        return max(0, min(left, _FAULTY_REPLIES_IN_A_RUN))

    def failed(self, call: Call, cause: str) -> None:
        self.failures[call.key] = cause
        self._counts[call.role]["failed"] += 1
        self.failed_probes[call.role] += call.view.is_probe

    def shared(self, call: Call) -> None:
        """Count a call that takes the outcome of an earlier one with the same key."""
        if call.key in self.stored.collected and call.key in self.replies:
            self.stored.collected.remove(call.key)
            self.made(call, self.replies[call.key])
            return
        self._counts[call.role]["reused" if call.key in self.replies else "failed"] += 1
        self.failed_probes[call.role] += call.view.is_probe and call.key not in self.replies
        if call.key in self.stored_at_first:
            reply = self.replies[call.key]
            self.origins_reused[call.role].add(reply.origin)
            if not self._begun or reply.created_at < self._begun:
                self._reused_from[call.role].append(reply.created_at)
            elif self._lacks_its_tier(call, reply):
                self.earlier_at_full_price[call.role] += 1

    def reused(
        self, calls: Mapping[str, int], *, planned: bool = False
    ) -> dict[str, ReusedReplies]:
        """The served models with reused replies, given each role's number of calls.

        A trigger has not chosen its questions when a run is only `planned`, so all of them count.
        """
        times = dict(self._reused_from)
        if planned and ESCALATION in self.roles:
            stored = self._stored_escalations(self.prepared.questions)
            times[ESCALATION] = [self.replies[call.key].created_at for call in stored]
        return {
            name: ReusedReplies.of(times[name], calls[name])
            for name, role in self.roles.items()
            if times.get(name) and not role.pinned
        }

    def recover(self, call: Call) -> ReplySummary | None:
        """The reply that a worker may have stored just before it died."""
        names = [f"{call.key}/{name}" for name in names_in(self._store.at(call.key))]
        found = read_replies(self._store, set(names) - self.stored.names)
        sound = [
            ReplySummary.of(n, reply, self._parser)
            for n, reply in found
            if not isinstance(reply, Exception)
        ]
        return min(sound, key=age, default=None)

    def missing_part(self, batch: Batch) -> Batch | None:
        calls = [call for call in batch.calls if call.key not in self.objects]
        return replace(batch, calls=calls) if calls else None

    def batch_stored(self, batch: Batch, stored: StoredBatch) -> None:
        for call, reply in zip(batch.calls, stored.replies, strict=True):
            self.made(call, reply)

    def batch_failed(self, batch: Batch, cause: str) -> None:
        for call in batch.calls:
            self.failed(call, cause)

    def batch_unreadable(self, batch: Batch, cause: str) -> None:
        self.batch_failed(batch, cause)
        self.unreadable.update(call.key for call in batch.calls)

    def recover_batch(self, batch: Batch) -> None:
        for call in batch.calls:
            if reply := self.recover(call):
                self.made(call, reply)

    def entries(self) -> list[Entry]:
        """The manifest's rows, by round and question."""
        questions = self.prepared.questions if self.roles else []
        calls = [call for question in questions for call in self.due(question, self._first_round)]
        for question in questions:
            if question.question_id in self._escalated:
                calls += self.due(question, [ESCALATION])
        return list(map(self._entry, calls))

    def spare_entries(self) -> list[Entry]:
        """Rows for the resolver's stored replies to questions that the trigger did not choose."""
        others = (q for q in self.prepared.questions if q.question_id not in self._escalated)
        return list(map(self._entry, self._stored_escalations(others)))

    def _stored_escalations(self, questions: Iterable[PlannedQuestion]) -> Iterator[Call]:
        calls = (call for question in questions for call in self.due(question, [ESCALATION]))
        return (call for call in calls if call.key in self.replies)

    def _entry(self, call: Call) -> Entry:
        row = call.question_id, call.role, call.view.name, call.key
        if name := self.objects.get(call.key):
            return Entry(*row, name, None)
        fault = "video" if call.key in self.unreadable else None
        return Entry(*row, None, self.failures[call.key], fault)

    def _start_round(self, roles: Sequence[str], questions: Iterable[PlannedQuestion]) -> None:
        self._round = roles
        self.unfinished: list[PlannedQuestion] = []
        for question in questions if roles else ():
            calls = self.due(question)
            self.planned.update(call.role for call in calls)
            self.planned_probes.update(call.role for call in calls if call.view.is_probe)
            self.note_samples(calls)
            if calls[-1].role == RESOLVER:
                self._disputed_at_first.add(question.question_id)
            for call in calls:
                if call.key in self.stored_at_first:
                    self.shared(call)
            if any(call.key not in self.stored_at_first for call in calls):
                self.unfinished.append(question)

    def _read_stored(self, history: RunHistory) -> None:
        caps = self.stored.caps
        for name, stored in read_replies(self._store, names_in(self._store)):
            if isinstance(stored, IntegrityError):
                self.damaged.add(name)
                continue
            reply = ReplySummary.of(name, stored, self._parser)
            self.stored.add(reply)
            caps.add(stored.output_cap)
            # A scored call's one token says nothing of what the same model would write.
            if stored.reply.usage and not reply.fault and stored.reply.first_token is None:
                self.stored.output_tokens[stored.role].append(stored.reply.usage.output)
            cost, role = stored.cost_usd, self.roles.get(stored.role)
            if cost is None and role and role.tariff:
                cost = role.tariff.cost_of(stored.reply)  # it had no price at the time
            if stored.reservation and cost is not None:
                self.stored.paid[stored.reservation] = cost
            if stored.reservation and reply.metered:
                self.stored.metered[stored.reservation] = reply.metered
            if role and role.model.model == stored.model:
                self._note_overrun(stored.role, reply)
        if None in caps and any(role.output_cap for role in self.roles.values()):
            caps |= planned_caps(history)

    def _adopt(self) -> None:
        caps = self.stored.caps
        self.replies |= self.stored.answers
        for role in self.roles.values():
            questions = self.prepared.questions
            self.replies.update(self.stored.under_other_caps(role, filter(None, caps), questions))
        self.objects |= {key: reply.object for key, reply in self.replies.items()}
        self._give_up_on_hopeless_calls()

    def _give_up_on_hopeless_calls(self) -> None:
        """Count the calls that have had all the faulty replies that are paid for as failed."""
        faults = {k: found for k, found in self.stored.faults.items() if k not in self.replies}
        for role, question in product(
            self.roles.values(), self.prepared.questions if faults else ()
        ):
            for call in calls_of(role, question):
                if (found := faults.get(call.key)) and not self.faulty_replies_allowed(call):
                    last = max(found, key=age).fault
                    assert last
                    self.failures[call.key] = (
                        f"{role.name}: not asked again after {len(found)} faulty replies (the last "
                        f"time, {last.problem}). To ask again, raise its maxAttempts."
                    )

    def _lacks_its_tier(self, call: Call, reply: ReplySummary) -> bool:
        # A prompt that a filter blocks has no counts, and so states no tier.
        is_counted = bool(reply.answer.usage) or reply.answer.outcome != "refused"
        return is_counted and reply.tier == "standard" != self.roles[call.role].model.tier

    def _note_overrun(self, role: str, reply: ReplySummary) -> None:
        cost, worst_case = reply.cost_usd, reply.worst_case_usd
        if cost and worst_case and cost > worst_case:
            self.stored.overruns[role] = max(cost / worst_case, self.stored.overruns.get(role, 1))
