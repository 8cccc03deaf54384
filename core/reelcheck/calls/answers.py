"""Reading the answer in a reply, and combining the answers of several samples."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from reelcheck.calls import parser, parser_v1
from reelcheck.calls.logprobs import Opening, opening_of
from reelcheck.calls.served_by import ServedBy
from reelcheck.datasets.types import LETTERS
from reelcheck.providers.endings import ReplyFault, fault_in
from reelcheck.providers.types import Reply, Usage
from reelcheck.spec.models import Tier
from reelcheck.store import replies
from reelcheck.store.spend import Metered

Outcome = Literal["answered", "refused", "truncated", "malformed", "empty", "unparseable", "failed"]
_PARSERS = {1: parser_v1.parse_answer, 2: parser.parse_answer}


@dataclass(frozen=True, slots=True)
class Answer:
    """How a call ended, and which option its reply chose."""

    outcome: Outcome
    place: int | None = None  # among the options as the model saw them
    usage: Usage | None = None
    model_version: str | None = None

    def letter(self, order: Sequence[int]) -> str | None:
        """The chosen option's letter in the original question, given the call's `order`."""
        return None if self.place is None else LETTERS[order[self.place]]


def read_answer(reply: Reply, options: Sequence[str], parser_version: int) -> Answer:
    """The answer in a reply. Cut-off text is not read, as the model might have changed its mind."""
    outcome: Outcome
    letter = None
    if reply.ending != "complete":
        outcome = reply.ending
    elif not reply.text.strip():
        outcome = "empty"
    else:
        letter = _PARSERS[parser_version](reply.text, options)
        outcome = "answered" if letter else "unparseable"
    place = LETTERS.index(letter) if letter else None
    return Answer(outcome, place, reply.usage, reply.model_version)


def holds_under(cap: int, asked_with: int, *, truncated: bool, tokens: int | None) -> bool:
    """Whether a reply that was asked for with one output cap would end the same under `cap`."""
    if truncated:
        return cap <= asked_with
    return cap >= asked_with or (tokens is not None and tokens <= cap)


def disagree(replied: Iterable[str | None]) -> bool:
    """Whether replies differ. One with no letter disagrees; leave failed calls out."""
    letters = set(replied)
    return None in letters or len(letters) > 1


def first_letter(letters: Iterable[str | None]) -> str | None:
    return next(filter(None, letters), None)


def vote(letters: Iterable[str | None]) -> str | None:
    """The commonest letter. A tie goes to the earliest."""
    counts = Counter(filter(None, letters))
    return max(counts, key=counts.__getitem__, default=None)


def majority(letters: Sequence[str | None]) -> str | None:
    winner = vote(letters)
    return winner if 2 * letters.count(winner) > len(letters) else None


@dataclass(frozen=True, slots=True)
class ReplySummary:
    """What the driver keeps of a stored reply."""

    object: str
    answer: Answer
    fault: ReplyFault | None
    opening: Opening | None
    server: str | None
    reservation: str | None
    cost_usd: float | None
    metered: Metered | None
    tier: Tier
    worst_case_usd: float | None
    latency_seconds: float
    created_at: datetime

    @property
    def origin(self) -> ServedBy:
        return ServedBy(self.answer.model_version, self.server)

    @classmethod
    def of(cls, name: str, stored: replies.StoredReply, parser_version: int) -> "ReplySummary":
        return cls(
            object=name,
            answer=read_answer(stored.reply, stored.options, parser_version),
            fault=fault_in(stored.provider, stored.reply),
            opening=opening_of(stored.reply.first_token, len(stored.options)),
            server=stored.server,
            reservation=stored.reservation,
            cost_usd=stored.cost_usd,
            metered=stored.metered,
            tier=stored.reply.tier,
            worst_case_usd=stored.worst_case_usd,
            latency_seconds=stored.latency_seconds,
            created_at=stored.created_at,
        )
