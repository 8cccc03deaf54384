"""Options that bring their own letters, such as `(A) red`. The prompt adds letters, so these go."""

import re
from collections.abc import Sequence

from reelcheck.datasets.types import LETTERS
from reelcheck.files.tables import RowError

# `(A)`, `[A]`, `A)`, `A:`, `Option A:`, `A -` or `A.`, but not the start of `A.D.` or `A - B`.
_LETTERED = re.compile(
    r"(?i:option |choice )?(?P<bracket>[(\[（])?(?P<letter>[A-Za-z])"  # noqa: RUF001
    r"(?(bracket)[)\]）]|(?:[):、：．]|\.(?![A-Za-z]\.)|(?<=[A-Z]) [-–—] (?![A-Z]\b(?! [a-z]))))"  # noqa: RUF001
    r"\s*(?P<text>\S.*)",
    re.DOTALL,
)
_IN_PLACE = [re.compile(rf"{letter}[.)] |\({letter}\) ") for letter in LETTERS]
# A line with the start that all those forms share. Most options need no closer look.
_LIKE_A_LABEL = re.compile(r"\n(?:\W?[A-Za-z]\W|(?i:option |choice ))")
_NAMES_A_LETTER = re.compile(r"\b[A-Za-z][)\]]|\b[A-Z](?:,| and| or| &) [A-Z]\b")
# With wider gaps, the letters are taken for initials, as in `A. Lincoln` and `G. Washington`.
_MOST_SKIPPED = 3


class Relettered(tuple[str, ...]):
    """Options whose letters in the file are not those of their positions."""

    letters: str  # each option's letter in the file
    written: Sequence[str]  # each option as the file has it


def with_letters(
    options: Sequence[str], letters: str, written: Sequence[str] = ()
) -> tuple[str, ...]:
    """These options, which remember their `letters` unless those simply go from A."""
    if LETTERS.startswith(letters):
        return tuple(options)
    if naming := next(filter(_NAMES_A_LETTER.search, options), None):
        raise RowError(
            f"its options are lettered {', '.join(letters)}, and the prompt's letters go from A "
            f"with no gap, so {naming!r} could name other options; letter them that way"
        )
    relettered = Relettered(options)
    relettered.letters, relettered.written = letters, written or options
    return relettered


def letters_of(options: Sequence[str]) -> str:
    """The letters by which a file's gold answer names these options."""
    return options.letters if isinstance(options, Relettered) else LETTERS[: len(options)]


def as_written(options: Sequence[str]) -> Sequence[str]:
    """The texts by which a file's gold answer may also name these options."""
    return options.written if isinstance(options, Relettered) else options


def describe_letters(options: Sequence[str]) -> str:
    """The options' letters for a message, such as `A to D` or `A, B, D`."""
    return name_letters(letters_of(options))


def name_letters(letters: str) -> str:
    return f"A to {letters[-1]}" if LETTERS.startswith(letters) else ", ".join(letters)


def without_own_letters(options: Sequence[str]) -> tuple[str, ...]:
    """Drop the letter in front of each option, if they all have one."""
    if not _LIKE_A_LABEL.search("\n" + "\n".join(options)):
        return tuple(options)
    starts = list(map(re.Pattern.match, _IN_PLACE, options))
    if all(starts):
        return tuple(start.string[start.end() :].strip() for start in starts if start)
    found = {i: match for i, option in enumerate(options) if (match := _LETTERED.fullmatch(option))}
    letters = "".join(match["letter"] for match in found.values()).upper()
    in_place = all(LETTERS[i] == letter for i, letter in zip(found, letters, strict=True))
    if in_place or not _are_labels(list(found.values()), letters, len(options)):
        return tuple(options)
    if len(found) < len(options) or len(set(letters)) < len(letters):
        raise RowError(
            f"its options are lettered {', '.join(letters)}, so a letter could name the wrong "
            "one; give each option a letter of its own, or none"
        )
    return with_letters([match["text"] for match in found.values()], letters, options)


def _are_labels(found: Sequence[re.Match[str]], letters: str, option_count: int) -> bool:
    """Whether the letters label the options, and are not initials or an order like `(b) (a)`."""
    naming_others = sum(bool(_NAMES_A_LETTER.search(match["text"])) for match in found)
    if 2 * len(set(letters)) <= option_count or 2 * naming_others > len(found):
        return False
    if all(match["bracket"] for match in found):
        return True
    skipped = LETTERS.index(max(letters)) + 1 - option_count
    return skipped <= _MOST_SKIPPED and ("A" in letters or letters[0] == min(letters) == "B")
