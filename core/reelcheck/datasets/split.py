"""Dividing source videos between the pilot and test splits, without looking at any answer."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from reelcheck import digests
from reelcheck.datasets.types import Side
from reelcheck.errors import raise_problems
from reelcheck.files.tables import Row, RowError

_SIDES: dict[str, Side] = {"pilot": "pilot", "calibration": "pilot", "test": "test"}


@dataclass(frozen=True, slots=True)
class Member:
    """What the split may know of a labelled question: its source video and any given split."""

    group_id: str
    collection: str | None = None
    side: Side | None = None


def read_side(row: Row, column: str = "split", or_else: str = "rename the column") -> Side | None:
    """The split that a row names, or None if it names neither pilot nor test."""
    value = (row.text(column) or "unlabelled").lower()
    if value != "unlabelled" and value not in _SIDES:
        raise RowError(f"{column} is {value!r}; use pilot or test, or {or_else}")
    return _SIDES.get(value)


def assign_sides(
    members: Iterable[Member],
    *,
    salt: str,
    pilot_fraction: float,
    source: str,
    earlier: Mapping[str, Side] | None = None,
) -> dict[str, Side]:
    """Each group's split: the one that the table gives, or its `earlier` one, or one by its hash.

    The hash puts `pilot_fraction` of each collection in the pilot. `source` names the table in
    errors.
    """
    given: dict[str, set[Side]] = defaultdict(set)
    collection_of: dict[str, str] = {}
    for member in members:
        group, collection = member.group_id, member.collection or ""
        collection_of[group] = min(collection_of.get(group, collection), collection)
        if member.side:
            given[group].add(member.side)
    if given:
        return _given_sides(given, collection_of, source)

    collections: dict[str, list[str]] = defaultdict(list)
    for group in sorted(collection_of, key=lambda group: digests.of_values(salt, group)):
        collections[collection_of[group]].append(group)
    sizes = {name: len(groups) for name, groups in collections.items()}
    sides = {group: side for group, side in (earlier or {}).items() if group in collection_of}
    for name, quota in _largest_remainder(sizes, pilot_fraction).items():
        room = quota - sum(sides.get(group) == "pilot" for group in collections[name])
        for rank, group in enumerate([group for group in collections[name] if group not in sides]):
            sides[group] = "pilot" if rank < room else "test"
    return sides


def _given_sides(
    given: Mapping[str, set[Side]], groups: Iterable[str], source: str
) -> dict[str, Side]:
    """The splits that the table gives. Every group must have exactly one."""
    problems = []
    for group in sorted(groups):
        if group not in given:
            problems.append(f"{source}: video {group!r} has answers but no split, unlike others")
        elif len(given[group]) > 1:
            problems.append(f"{source}: video {group!r} is in both the pilot and the test split")
    raise_problems(problems)
    return {group: min(sides) for group, sides in given.items()}


def _largest_remainder(sizes: Mapping[str, int], fraction: float) -> dict[str, int]:
    """That fraction of each size as whole numbers, whose sum is that of the total, rounded down."""
    exact = {name: size * Fraction(str(fraction)) for name, size in sizes.items()}
    quotas = {name: math.floor(share) for name, share in exact.items()}
    spare = math.floor(sum(exact.values())) - sum(quotas.values())
    for name in sorted(exact, key=lambda name: (quotas[name] - exact[name], name))[:spare]:
        quotas[name] += 1
    return quotas
