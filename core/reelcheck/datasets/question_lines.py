"""Finding the options that a question holds as lettered lines, without guessing."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from reelcheck.datasets.cells import options_of
from reelcheck.datasets.types import LETTERS
from reelcheck.files.tables import RowError
from reelcheck.problems import first_few

# `(A)`, `[A]`, `A)`, `A:` or `A.`, but not the start of `A.D.`
_LETTERED = re.compile(
    r"(?P<open>[(\[（]?)(?P<letter>[A-Za-z])(?P<close>[)\]）:：、．]|\.(?![A-Za-z]\.))"  # noqa: RUF001
)
_HEADING = re.compile(r"(?:(?:answer|possible) )?(?:options|choices|candidates):", re.IGNORECASE)
_REQUEST = (
    r"(?:Please|Answer|Select|Choose|Pick|Respond|Reply|Provide|Give|Output|Return|Only)\b"
    r"[^.?]{0,200}\b(?:answer|option|letter|choice|solution|question)"
)
_INSTRUCTION_AFTER_TEXT = re.compile(rf"\s{_REQUEST}")
_ANSWER_LABEL = re.compile(
    r"(?i:\b(?:answer|(?:best|correct) (?:option|choice))(?: is)?) ?[:：]"  # noqa: RUF001
    r"|(?i:\banswer is) \(?[A-Z]\b"
)
_SEVERAL_ANSWERS = re.compile(
    r"\b(?:all that apply|one or more|all (?:the )?correct"
    r"|(?:correct|right|best) (?:option|choice|letter|answer)s)\b"
)
# An instruction that has only these can say how to reply, but cannot change what is asked.
_PLAIN_PHRASES = re.compile(
    r"\b[A-Z](?:(?:,? or |, |/)[A-Z]\b)+|(?i:based on the video|multiple.choice|final answer"
    r"|most appropriate|step.by.step|nothing else|(?:no|without) explanation)"
)
_PLAIN_WORDS = re.compile(
    r"a|(?i:please|answer|select|choose|pick|respond|reply|provide|give|output|return|only|just"
    r"|directly|the|an|one|single|your|me|this|is|with|from|of|to|and|as|using|best|correct|right"
    r"|option(?:s|['’]s)?|letters?|choices?|given|provided|listed|above|corresponding|question"  # noqa: RUF001
    r"|full|detailed|solution)"
)
_NAMES_THE_REPLY = re.compile(r"answer|option|letter|choice|solution", re.IGNORECASE)
_QUOTED_LINES = 3
_WAY_OUT = "put its options in a column"


@dataclass(frozen=True, slots=True)
class Parts:
    """The text before the options, the options, and the instructions that followed them."""

    question: str
    options: tuple[str, ...]
    dropped: tuple[str, ...]


def has_option_lines(text: str) -> bool:
    """Whether at least two lines of a text start with a letter, as options do."""
    return len(_marks(_lines(text))) >= 2


def split_question(text: str) -> Parts:
    """Split a text that `has_option_lines`. Raises `RowError` if there are two ways to do so."""
    lines = _lines(text)
    marks = _option_marks(_marks(lines))
    starts = list(marks)
    last = marks[starts[-1]]
    stem = text.split("\n")[: starts[0]]
    if stem and _HEADING.fullmatch(stem[-1].strip()):
        stem.pop()
    if not (question := "\n".join(stem).strip()):
        raise RowError(f"question has nothing before its lettered lines; {_WAY_OUT}")
    options = [
        "\n".join(lines[start:end])[marks[start].end() :]
        for start, end in pairwise([*starts, starts[-1] + 1])
    ]
    later = (f"{last['open']}{chr(ord(last['letter']) + step)}{last['close']}" for step in (1, 2))
    if re.search(rf"\s(?:{'|'.join(map(re.escape, later))})\s*\S", options[-1]):
        raise RowError("question seems to have two options on one line; give each its own line")
    if _INSTRUCTION_AFTER_TEXT.search(options[-1].lstrip()):
        raise RowError(f"question's last option seems to run into an instruction; {_WAY_OUT}")
    if labelled := next(filter(_ANSWER_LABEL.search, options), None):
        raise RowError(
            f"question's option {labelled.strip()[-80:]!r} seems to run into an answer, or a "
            f"request for one; {_WAY_OUT}"
        )
    after = tuple(filter(None, lines[starts[-1] + 1 :]))
    for line in after:
        if _SEVERAL_ANSWERS.search(line.lower()):
            raise RowError(f"question asks for several answers: {line[:80]!r}")
        if not _is_plain_instruction(line):
            raise RowError(
                f"question ends in {line[:80]!r}, which may or may not belong to its last "
                f"option or to what is asked; move it before the options, or {_WAY_OUT}"
            )
    return Parts(question, options_of(options, fewest=2), after)


def dropped_warnings(dropped: Sequence[tuple[str, ...]]) -> list[str]:
    """A warning that quotes the instructions that were dropped, given those of each row."""
    lines = Counter(line for own in dropped for line in own)
    if not lines:
        return []
    quoted = first_few([repr(line[:200]) for line, _ in lines.most_common()], _QUOTED_LINES)
    return [
        f"Dropped the instruction after the options of {sum(map(bool, dropped)):,} of the rows: "
        f"{quoted}. To give the models one, set dataset.prompt."
    ]


def _is_plain_instruction(line: str) -> bool:
    """Whether a line only says in what form to answer."""
    words = re.findall(r"\w+(?:['’]s)?", _PLAIN_PHRASES.sub(" ", line))  # noqa: RUF001
    return bool(_NAMES_THE_REPLY.search(line)) and all(map(_PLAIN_WORDS.fullmatch, words))


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n")]


def _marks(lines: list[str]) -> dict[int, re.Match[str]]:
    """The letter at the start of each line that has one, by the line's index."""
    return {index: mark for index, line in enumerate(lines) if (mark := _LETTERED.match(line))}


def _option_marks(marks: dict[int, re.Match[str]]) -> dict[int, re.Match[str]]:
    """The marks of the options: those from the first `A` on, which must go A, B, C in one style.

    Before them, a question may have a list in lower case, or a line such as `Q:` or `I.`
    """
    letters = "".join(mark["letter"] for mark in marks.values())
    alphabet = LETTERS if "A" in letters else LETTERS.lower()
    first = max(letters.find(alphabet[0]), 0)
    options = dict(list(marks.items())[first:])
    strays = set(letters[:first]) & set(alphabet[: len(options) + first])
    styles = {(mark["open"], mark["close"]) for mark in options.values()}
    if strays or len(options) < 2 or not alphabet.startswith(letters[first:]):
        raise RowError(
            f"question has lines that are lettered {', '.join(letters[:52])}, and not once each "
            f"from A; {_WAY_OUT}"
        )
    if len(styles) > 1:
        raise RowError(f"question has lines that are lettered in several styles; {_WAY_OUT}")
    return options
