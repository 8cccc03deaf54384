"""Noticing calls that keep failing. A probe may not end the run, so it must not hold it up."""

from collections import Counter
from collections.abc import Hashable


class FailureStreaks:
    """Counts the failures in a row of each kind of call, and keeps the last one's cause."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._in_a_row: Counter[Hashable] = Counter()
        self._causes: dict[Hashable, str] = {}

    def failed(self, kind: Hashable, cause: str) -> None:
        self._in_a_row[kind] += 1
        self._causes[kind] = cause

    def succeeded(self, kind: Hashable) -> None:
        self._in_a_row[kind] = 0

    def keeps_failing(self, kind: Hashable) -> bool:
        return self._in_a_row[kind] >= self._limit

    def refusal(self, kind: Hashable) -> str | None:
        """Why no more probe calls of this kind are made in this attempt, or None if they are."""
        if not self.keeps_failing(kind):
            return None
        return f"not asked, as this probe kept failing: {self._causes[kind]}"
