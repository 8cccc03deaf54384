"""Which of a served model's answers are stored replies, and from when."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Self

from reelcheck.base import Schema

_ADVICE = (
    "If the model behind a server has changed since, give it a new revision, or run with --fresh."
)


class ReusedReplies(Schema):
    """The calls of one served model for which its server was not asked."""

    reused: int
    calls: int
    """All of the model's calls."""
    oldest: datetime
    newest: datetime

    @classmethod
    def of(cls, times: Sequence[datetime], calls: int) -> Self:
        return cls(reused=len(times), calls=calls, oldest=min(times), newest=max(times))


def reuse_notes(models: Mapping[str, ReusedReplies], *, planned: bool = False) -> list[str]:
    """Return a sentence on each server that a run did not ask, or that a planned one will not."""
    notes, verb = [], "will not be" if planned else "was not"
    for name, use in models.items():
        when = " to ".join(dict.fromkeys(map(moment, (use.oldest, use.newest))))
        subject = f"The server of {name} {verb} asked"
        if use.reused == use.calls:
            notes.append(f"{subject}: all its answers are stored replies from {when}.")
        else:
            share = f"{use.reused} of {'up to ' * planned}{use.calls} calls"
            notes.append(f"{subject} for {share}: those answers are stored replies from {when}.")
    return [*notes, _ADVICE] if notes else []


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
