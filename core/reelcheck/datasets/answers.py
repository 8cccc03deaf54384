"""Turning a column of gold answers into letters, without guessing.

A column may hold letters, the options' text, or indices from 0 or 1. The whole column is tried each
way, and is accepted when the ways that fit every row agree on every row. So `0..3` over four
options is an index from 0, but a column of only `1` and `2` is refused until the user says which it
is.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress
from typing import NamedTuple

from reelcheck.datasets.own_letters import as_written, letters_of, name_letters
from reelcheck.datasets.resaved import composed
from reelcheck.datasets.types import LETTERS
from reelcheck.files.tables import Table
from reelcheck.spec.dataset import AnswerFormat

_LETTER = re.compile(r"\(?([A-Za-z])[.):]?")
_BARE_LETTERS = frozenset(LETTERS + LETTERS.lower())
_LETTER_AND_TEXT = re.compile(r"\(?([A-Za-z])[.):]\s+(.+)", re.DOTALL)
_INDEX = re.compile(r"(\d{1,3})([.,]0+)?", re.ASCII)
_NUMBER = re.compile(r"-?\d+(\.\d+|,\d{1,2})?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Gold:
    """A gold answer as its row gives it, with the row's place and options."""

    place: str
    value: str
    options: Sequence[str]


class _Answer(NamedTuple):
    """All that decides what a gold answer may mean. Most of a column's rows share a few."""

    value: str
    letters: str  # those that the file gives its options
    as_text: int | None  # the position of the one option whose text it is


def _as_letter(answer: _Answer) -> int | None:
    match = _LETTER.fullmatch(answer.value)
    return _lettered(match[1], answer.letters) if match else None


def _lettered(letter: str, letters: str) -> int | None:
    """The position of the option that the file gives this letter."""
    return _in_range(letters.find(letter.upper()), letters)


def _as_number(text: str) -> Decimal | str:
    """The number in a text, if any. Spreadsheets and pandas save 4 as 4.0, and 1.50 as 1.5."""
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


_TEXT_FOLDS: Sequence[Callable[[str], object]] = (str, composed, str.casefold)
_NUMBER_FOLDS = (*_TEXT_FOLDS, _as_number)


def _as_text(value: str, options: Sequence[str]) -> int | None:
    if value in _BARE_LETTERS and 1 not in map(len, options):  # as in most tables
        return None
    written = as_written(options)
    for fold in _NUMBER_FOLDS if _NUMBER.fullmatch(value) else _TEXT_FOLDS:
        wanted = fold(value)
        for texts in (options,) if written is options else (written, options):
            if wanted in map(fold, texts):
                folded = list(map(fold, texts))
                return folded.index(wanted) if folded.count(wanted) == 1 else None
    if match := _LETTER_AND_TEXT.fullmatch(value):
        index = _lettered(match[1], letters_of(options))
        return index if index is not None and options[index] == match[2] else None
    return None


def _as_index(answer: _Answer, first: int) -> int | None:
    if not LETTERS.startswith(answer.letters):
        return None  # it could count the options that are left, or the letters
    match = _INDEX.fullmatch(answer.value)
    return _in_range(int(match[1]) - first, answer.letters) if match else None


def _as_letter_or_text(answer: _Answer) -> int | None:
    if _INDEX.fullmatch(answer.value):  # among letters, a bare number may well be a position
        return None
    found = {_as_letter(answer), answer.as_text} - {None}
    return found.pop() if len(found) == 1 else None


def _in_range(index: int, letters: str) -> int | None:
    return index if 0 <= index < len(letters) else None


_FORMATS: dict[str, tuple[Callable[[_Answer], int | None], str]] = {
    "letter": (_as_letter, "the letter of an option"),
    "text": (lambda answer: answer.as_text, "the text of exactly one option"),
    "index0": (lambda answer: _as_index(answer, 0), "an option's index from 0"),
    "index1": (lambda answer: _as_index(answer, 1), "an option's index from 1"),
    "mixed": (_as_letter_or_text, "plainly one option's letter or text"),
}


def option_named(gold: Gold) -> int | None:
    """The position of the first option whose text this answer is."""
    alone = (_as_text(gold.value, [option]) for option in gold.options)
    return next((index for index, found in enumerate(alone) if found is not None), None)


class GoldColumn:
    """A table's gold answers. It keeps no row's options, and reads each distinct answer once."""

    def __init__(self, answer_format: AnswerFormat) -> None:
        self._format = answer_format
        self._distinct: dict[tuple[str, str, int | None], _Answer] = {}
        self._keys: list[str] = []
        self._places: list[str] = []
        self._answers: list[_Answer] = []

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, key: str, place: str, value: str, options: Sequence[str]) -> None:
        """Add the answer of the question with the id `key`."""
        parts = (value, letters_of(options), _as_text(value, options))
        if (answer := self._distinct.get(parts)) is None:
            answer = self._distinct[parts] = _Answer(*parts)
        self._keys.append(key)
        self._places.append(place)
        self._answers.append(answer)

    def drop(self, places: Collection[str]) -> None:
        kept = [row for row, place in enumerate(self._places) if place not in places]
        self._keys = [self._keys[row] for row in kept]
        self._places = [self._places[row] for row in kept]
        self._answers = [self._answers[row] for row in kept]

    def may_be_texts(self) -> bool:
        """Whether the column may hold texts, and not only letters or indices."""
        if self._format != "auto":
            return self._format == "text"
        counts = Counter(self._answers)
        fits = {
            name: sum(count for answer, count in counts.items() if read(answer) is not None)
            for name, (read, _) in _FORMATS.items()
        }
        by_position = max(fits["letter"], fits["index0"], fits["index1"])
        return fits["text"] >= by_position or fits["mixed"] > by_position

    def letters(self, table: Table, to_hide: str, skipping: bool = False) -> dict[str, str]:
        """The gold letters by question id. Each bad row is reported to the table.

        `to_hide` says how to mark a hidden answer. With `skipping`, the bad rows will be left out,
        so the format must be clear without them.
        """
        counts = Counter(self._answers)
        formats = _FORMATS if self._format == "auto" else [self._format]
        read = {name: list(map(_FORMATS[name][0], counts)) for name in formats}
        rows = list(counts.values())
        best = min(read, key=lambda name: sum(compress(rows, (i is None for i in read[name]))))
        letters, index_of = {}, dict(zip(counts, read[best], strict=True))
        for key, place, answer in zip(self._keys, self._places, self._answers, strict=True):
            if (index := index_of[answer]) is not None:
                letters[key] = LETTERS[index]
                continue
            options = name_letters(answer.letters)
            problem = f"answer {answer.value!r} is not {_FORMATS[best][1]} ({options})"
            if not _LETTER.fullmatch(answer.value):
                hint = to_hide.format(repr(answer.value))
                problem += f"; if it stands for a hidden answer, {hint}"
            table.report(place, problem)
        if doubt := _first_doubt(counts, read, best, skipping):
            answer, other = doubt
            table.report(
                self._places[self._answers.index(answer)],
                f"answer {answer.value!r} could be {_FORMATS[best][1]} or {_FORMATS[other][1]}; "
                f"set dataset.answerFormat or --answer-format to {best} or {other}",
                affects_others=True,
            )
        return letters


def _first_doubt(
    counts: Counter[_Answer], read: Mapping[str, list[int | None]], best: str, skipping: bool
) -> tuple[_Answer, str] | None:
    """The first answer that another fitting format reads otherwise, and that format."""
    total = counts.total()
    for other, indices in read.items():
        pairs = list(zip(counts, read[best], indices, strict=True))
        misfits = sum(counts[g] for g, a, b in pairs if b is None and not (skipping and a is None))
        # One typing error among numeric texts must not turn the whole column into indices.
        allowed_misfits = total // 2 if other == "text" and best.startswith("index") else 0
        if skipping and best.startswith("index") and other.startswith("index"):
            # Nor may a majority decide between 0 and 1, when each fits rows that the other cannot.
            allowed_misfits = total * any(a is None and b is not None for _, a, b in pairs)
        differing = [g for g, a, b in pairs if b is not None and a != b]
        if differing and misfits <= allowed_misfits:
            return differing[0], other
    return None


def read_answers(
    golds: Mapping[str, Gold],
    answer_format: AnswerFormat,
    table: Table,
    to_hide: str,
    skipping: bool = False,
) -> dict[str, str]:
    """`GoldColumn.letters`, for answers that are already gathered by question id."""
    column = GoldColumn(answer_format)
    for key, gold in golds.items():
        column.add(key, gold.place, gold.value, gold.options)
    return column.letters(table, to_hide, skipping)
