"""Listing the problems of an input, so that a fault of many rows is named once, with a count."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Self

# Up to this many problems that differ in their values are each printed.
_MOST_ALIKE = 5
_LISTED_PLACES = 40
_VALUE = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|-?\d+(?:\.\d+)?""")


class RowProblem(str):
    """The message about one row of a file. Problems of one `kind` are listed together."""

    source: str
    place: str
    cause: str
    kind: str

    @classmethod
    def at(cls, source: str, place: str, cause: str, kind: str = "") -> Self:
        problem = cls(f"{source}, {place}: {cause}")
        problem.source, problem.place, problem.cause, problem.kind = source, place, cause, kind
        return problem


def summarise(problems: Iterable[str]) -> list[str]:
    """The problems as lines, with one line for those that differ only in their row and values."""
    groups: dict[Hashable, list[str]] = defaultdict(list)
    for problem in problems:
        if isinstance(problem, RowProblem):
            groups[problem.source, problem.kind or _VALUE.sub("", problem.cause)].append(problem)
        else:
            groups[_VALUE.sub("", problem)].append(problem)
    return [line for group in groups.values() for line in _lines(group)]


def first_few(names: Sequence[str], most: int) -> str:
    """Up to `most` names and a count of the rest, such as `a, b and 3 more`."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def _lines(group: list[str]) -> list[str]:
    rows = [problem for problem in group if isinstance(problem, RowProblem)]
    identical = len(rows) > 1 and len({row.cause for row in rows}) == 1
    if len(group) <= _MOST_ALIKE and not identical:
        return group
    if not rows:
        return [f"{group[0]} (the first of {len(group):,} like it)"]
    places = _in_ranges([row.place for row in rows])
    return [f"{group[0]} ({len(rows):,} rows have this fault: {places})"]


def _in_ranges(places: Sequence[str]) -> str:
    """Places for a message, such as `line 2 to 9, 14`."""
    ranges: list[str] = []
    unit, first, last = None, "", ""
    for place in places:
        name, _, number = place.rpartition(" ")
        if name == unit and last.isdecimal() and number == str(int(last) + 1):
            ranges[-1] = f"{first} to {number}"
        else:
            ranges.append(first := number if name == unit else place)
        unit, last = name, number
    return ", ".join(ranges[:_LISTED_PLACES]) + (" and more" if ranges[_LISTED_PLACES:] else "")
