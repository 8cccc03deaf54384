"""The part of report.json that says how the replies of the generating models ended."""

from collections.abc import Sequence

from reelcheck.base import Schema


class ReplyOutcomes(Schema):
    """One model's questions, labelled or not, by how its reply ended."""

    answered: int = 0
    """An option was read from the reply."""
    truncated: int = 0
    """The output cap, or the model's context, cut the reply off."""
    refused: int = 0
    """The vendor or server marked the reply as a refusal, or filtered it."""
    unparseable: int = 0
    """The reply is complete, but no option could be read from it."""
    empty: int = 0
    """The reply is complete, but has nothing beyond its thinking."""
    failed: int = 0
    """There is no reply. The next attempt asks again."""


def left_out_note(generating: Sequence[str], *, has_check: bool) -> str:
    """Return the sentence that says why the target check leaves these models out, if any."""
    if not generating:
        return ""
    lead = "The target check leaves out" if has_check else "There is no target check for"
    verb = "give" if generating[1:] else "gives"
    return f"{lead} {', '.join(generating)}, which {verb} text and no probabilities."
