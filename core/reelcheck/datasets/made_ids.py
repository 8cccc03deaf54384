"""Ids for a table that has none. Runs are compared by id, so no id may depend on a row's place."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from reelcheck import digests
from reelcheck.datasets.own_letters import Relettered
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.resaved import composed
from reelcheck.datasets.types import Question, Questions
from reelcheck.files.tables import Row, Table

# This text is stored in the plan, so changing it renames every run that it applies to.
REPEATED_ROW = "Another row asks the same of the same clip. Each of the rows is counted."


class MadeIds:
    """Gathers the rows that have no id, and names each by its video, window, text and options.

    Workers see ids, so the gold answer plays no part. Nor do the prompt and the category, so that
    runs which differ in those can be compared.
    """

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._questions = Questions()
        self._relettered: dict[int, Relettered] = {}  # by position; packing would lose the letters
        self._alike: dict[str, list[int]] = defaultdict(list)  # positions, by their shared id

    def __bool__(self) -> bool:
        return bool(self.rows)

    def add(self, row: Row, question: Question) -> None:
        window = question.window
        texts = (
            " ".join(composed(text).split()) for text in (question.question, *question.options)
        )
        clip = (window.start, window.end, window.end_frame)
        digest = digests.of_values(composed(question.video), *texts, *clip)
        self._alike[f"q-{digests.short(digest)}"].append(len(self.rows))
        if isinstance(question.options, Relettered):
            self._relettered[len(self.rows)] = question.options
        self.rows.append(row)
        self._questions.append(question)

    def named(self) -> Iterator[tuple[Row, Question]]:
        """Yield the rows in the file's order. The ids of repeats end in `-2`, `-3` and so on."""
        repeats = {at for alike in self._alike.values() if len(alike) > 1 for at in alike}
        looks = {
            at: repr(q) for at, q in enumerate(self._questions if repeats else ()) if at in repeats
        }
        names = [""] * len(self.rows)
        for key, alike in self._alike.items():
            alike.sort(key=lambda at: looks.get(at, ""))
            for name, at in zip(self._ids(key), alike, strict=True):
                names[at] = name
        for at, question in enumerate(self._questions):
            options = self._relettered.get(at, question.options)
            yield self.rows[at], question.but(question_id=names[at], options=options)

    def check_repeats(self, reading: Reading, table: Table, answers: Mapping[str, str]) -> None:
        """Count the rows that repeat each other, and report those whose answers differ."""
        bad = {getattr(problem, "place", None) for problem in table.problems}
        for key, alike in self._alike.items():
            if len(alike) == 1:
                continue
            rows = zip(self._ids(key), (self.rows[at].place for at in alike), strict=True)
            places = {name: place for name, place in rows if place not in bad}
            if len({answers.get(name) for name in places}) > 1:
                for place in places.values():
                    table.report(place, "another row asks the same, but has another answer")
            elif len(places) > 1:
                for name in places:
                    reading.note_quirk(REPEATED_ROW, name)

    def _ids(self, key: str) -> list[str]:
        return [key, *(f"{key}-{number}" for number in range(2, len(self._alike[key]) + 1))]
