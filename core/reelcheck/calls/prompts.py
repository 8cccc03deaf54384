"""What the primary and the resolver are asked, and how a sample is perturbed."""

import re
from collections.abc import Sequence

from reelcheck.datasets.types import LETTERS
from reelcheck.models.types import Prompt

# "None of the above" and "Both A and C" mean something else in another place.
_REFERS_TO_OTHERS = re.compile(
    r"""(?i: \b(?:all|none|both|neither|any|either|each|same|(?:option|choice|answer)s?)
             (?:\ (?:of|as|the|these|those|two|three|four|listed|given|mentioned|statements))*
             \ (?:above|below|previous|preceding|following)\b
           | \babove\ (?:option|choice|answer)
           | (?<!\w)\([a-z]\)
           | (?:^|\b(?:both|either|neither|only)\ ) [a-z]\ (?:and|or|nor|&)\ [a-z]\b
           | \bsame\ as\ [a-z]\W*$ )
    | \b[A-Z]\)? (?:,|\ and|\ or|\ nor|\ &) \ \(?[A-Z]\b
    | (?i:\b(?:(?:option|choice|answer)s?|same\ as|only|except)) \ \(?[A-Z]\b""",
    re.VERBOSE,
)
_INSTRUCTIONS = """\
Reply briefly, in this order:
1. Evidence: what the video shows that bears on the question.
2. Options: your judgement of each option.
3. Implicit cues: anything that is implied, or that happens off screen.
End with a line of its own in the form "Answer: X", where X is the letter of the one best option."""


def reasoning_text(prompt: Prompt, frames: int | None) -> str:
    shown = (
        "this video"
        if frames is None
        else f"the video of which these are {frames} frames, in order"
    )
    choices = "\n".join(map("{}. {}".format, LETTERS, prompt.options))
    return (
        f"Answer a question about {shown}.\n\n"
        f"Question: {prompt.question}\nOptions:\n{choices}\n\n{_INSTRUCTIONS}"
    )


def option_order(options: Sequence[str], rotation: int) -> tuple[int, ...]:
    """For each place that a model sees, the original place of the option in it."""
    if rotation and any(map(_REFERS_TO_OTHERS.search, options)):
        rotation = 0
    return tuple((place + rotation) % len(options) for place in range(len(options)))
