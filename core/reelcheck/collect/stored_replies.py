"""Choosing, among the stored replies of a name, the one that answers each call."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from reelcheck.calls.answers import ReplySummary, holds_under
from reelcheck.calls.call import calls_of
from reelcheck.calls.roles import Role, roles_of
from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.runs.plan import read_plan
from reelcheck.runs.questions import PlannedQuestion
from reelcheck.store.layout import RunHistory
from reelcheck.store.replies import key_of
from reelcheck.store.spend import Metered


class StoredReplies:
    """Every sound reply of a name by its key, with the faulty ones apart from the answers."""

    def __init__(self) -> None:
        self.answers: dict[str, ReplySummary] = {}  # the oldest of each key
        self.faults: dict[str, list[ReplySummary]] = defaultdict(list)
        self.names: set[str] = set()
        # The keys that this attempt has collected from batches, until a call counts each as made.
        self.collected: set[str] = set()
        # For a key whose replies under lower caps were all truncated, the highest of those caps.
        self.truncated_at: dict[str, int] = {}
        self.caps: set[int | None] = set()  # the output caps that the replies were asked with
        # What each reply cost, by its reservation, whether or not a plan still needs it.
        self.paid: dict[str, float] = {}
        self.metered: dict[str, Metered] = {}
        self.output_tokens: dict[str, list[int]] = defaultdict(list)  # by role
        # For a role whose replies have cost more than their worst case, the largest ratio.
        self.overruns: dict[str, float] = {}

    def add(self, reply: ReplySummary) -> None:
        key = key_of(reply.object)
        self.names.add(reply.object)
        if reply.fault is None:
            self.answers[key] = min(reply, self.answers.get(key, reply), key=age)
        elif not reply.fault.of_account:  # which says nothing about this call
            self.faults[key].append(reply)

    def under_other_caps(
        self, role: Role, caps: Iterable[int], questions: Sequence[PlannedQuestion]
    ) -> Iterator[tuple[str, ReplySummary]]:
        """Yield each key with no reply of its own, and a reply that its cap would not have changed.

        A key holds the output cap, so the same call is looked up under each of the other `caps`.
        """
        own = role.output_cap
        if own is None or not (others := {cap: role.with_cap(cap) for cap in set(caps) - {own}}):
            return
        for question in questions:
            keys = [call.key for call in calls_of(role, question)]
            if all(key in self.answers for key in keys):
                continue
            usable = defaultdict(list)
            for cap, other in sorted(others.items()):
                for key, call in zip(keys, calls_of(other, question), strict=True):
                    if key in self.answers or not (reply := self.answers.get(call.key)):
                        continue
                    if _holds_under(own, reply, cap):
                        usable[key].append(reply)
                    elif cap < own:
                        self.truncated_at[key] = cap
            yield from ((key, min(replies, key=age)) for key, replies in usable.items())


def planned_caps(history: RunHistory) -> set[int]:
    """The output caps in the name's plans. Release 0.1's replies do not state theirs."""
    caps: set[int] = set()
    for run in [*history.runs(), *history.removed_runs()]:
        with suppress(IntegrityError, NewerFormatError):
            caps.update(filter(None, (r.output_cap for r in roles_of(read_plan(run)).values())))
    return caps


def age(reply: ReplySummary) -> tuple[datetime, str]:
    return reply.created_at, reply.object


def _holds_under(cap: int, reply: ReplySummary, asked_with: int) -> bool:
    """Whether a reply that was asked for with another cap would have ended the same under `cap`."""
    answer = reply.answer
    if answer.usage is None and answer.outcome == "refused":
        return True  # a prompt that a filter blocks has no counts
    tokens = answer.usage.output if answer.usage else None
    return holds_under(cap, asked_with, truncated=answer.outcome == "truncated", tokens=tokens)
