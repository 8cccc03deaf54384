"""Ids for a table that has none. Runs are compared by id, so no id may depend on a row's place."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from reelcheck import digests
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.resaved import composed
from reelcheck.datasets.types import Question
from reelcheck.files.tables import Row, Table

# This text is stored in the plan, so changing it renames every run that it applies to.
REPEATED_ROW = "Another row asks the same of the same clip. Each of the rows is counted."


class MadeIds:
    """Gathers the rows that have no id, and names each by its video, window, text and options.

    Workers see ids, so the gold answer plays no part. Nor do the prompt and the category, so that
    runs which differ in those can be compared.
    """

    def __init__(self) -> None:
        self._alike: dict[str, list[tuple[Row, Question]]] = defaultdict(list)
        self._in_order: list[tuple[Row, str]] = []

    def __bool__(self) -> bool:
        return bool(self._in_order)

    def add(self, row: Row, question: Question) -> None:
        window = question.window
        texts = (
            " ".join(composed(text).split()) for text in (question.question, *question.options)
        )
        clip = (window.start, window.end, window.end_frame)
        digest = digests.of_values(composed(question.video), *texts, *clip)
        key = f"q-{digests.short(digest)}"
        self._alike[key].append((row, question))
        self._in_order.append((row, key))

    def named(self) -> Iterator[tuple[Row, Question]]:
        """Yield the rows in the file's order. The ids of repeats end in `-2`, `-3` and so on."""
        named = {}
        for key, alike in self._alike.items():
            if len(alike) > 1:
                alike.sort(key=lambda pair: repr(pair[1]))
            for name, (row, question) in zip(self._ids(key), alike, strict=True):
                named[row.place] = question.but(question_id=name)
        return ((row, named[row.place]) for row, _ in self._in_order)

    def check_repeats(self, reading: Reading, table: Table, answers: Mapping[str, str]) -> None:
        """Count the rows that repeat each other, and report those whose answers differ."""
        bad = {getattr(problem, "place", None) for problem in table.problems}
        for key, alike in self._alike.items():
            rows = zip(self._ids(key), (row.place for row, _ in alike), strict=True)
            places = {name: place for name, place in rows if place not in bad}
            if len({answers.get(name) for name in places}) > 1:
                for place in places.values():
                    table.report(place, "another row asks the same, but has another answer")
            elif len(places) > 1:
                for name in places:
                    reading.note_quirk(REPEATED_ROW, name)

    def _ids(self, key: str) -> list[str]:
        return [key, *(f"{key}-{number}" for number in range(2, len(self._alike[key]) + 1))]
