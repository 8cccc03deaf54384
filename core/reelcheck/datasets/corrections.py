"""Laying a table of corrected and withdrawn labels over a dataset."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from reelcheck.datasets.reading import Reading
from reelcheck.datasets.resaved import GAPS, as_resaved, read_id
from reelcheck.datasets.types import LETTERS, QuestionSet
from reelcheck.errors import InputError
from reelcheck.files import locations
from reelcheck.files.tables import Row, RowError
from reelcheck.results.corrections import Corrections

WITHDRAWN = "withdrawn"
_LETTER = re.compile(r"\(?([A-Z])[.):]?")
_DECIMAL = re.compile(r"(\d++)[.,](\d+)")

NewLabels = Mapping[str, str | None]  # by question id; None withdraws the label


def read_corrections(reading: Reading, location: str) -> NewLabels:
    """The new labels in a table, for any of the dataset's questions. Bad rows become problems."""
    found, table = reading.found, reading.table("question_id", "correction", location=location)
    counts = map(len, found.questions.column("options"))
    option_counts = dict(zip(found.questions.column("question_id"), counts, strict=True))
    ids, listed, rows = _Ids(option_counts), Counter[str](), []
    for row in table:
        with table.reporting(row.place):
            listed[str(row.cells.get("question_id"))] += 1
            if (text := row.text("correction")) and text not in GAPS:
                rows.append(row)
    labels: dict[str, str | None] = {}
    places: dict[str, str] = {}
    unknown = []
    for row in rows:
        with table.reporting(row.place):
            given = read_id(row, "question_id")
            key = ids.find(given, is_repeated=listed[str(row.cells["question_id"])] > 1)
            if key is None and found.rows_left_out:  # it may be one of those
                unknown.append(f"{given!r} on {row.place}")
            elif key is None:
                raise RowError(f"the dataset has no question with the id {given!r}")
            elif places.setdefault(key, row.place) != row.place:
                raise RowError(f"question_id {key!r} also has a correction on {places[key]}")
            else:
                labels[key] = _new_label(row, key, option_counts[key], found.answers.get(key))
    if unknown:
        found.warnings.append(
            f"Corrections that match no usable question, and change nothing: {len(unknown):,}, "
            f"such as {unknown[0]}."
        )
    return labels


def apply_corrections(found: QuestionSet, labels: NewLabels, location: str) -> None:
    """Give the selected questions their new labels, and note what changed."""
    changed = {key: new for key, new in labels.items() if found.answers.get(key, new) != new}
    found.withdrawn = {key for key, new in changed.items() if new is None}
    found.answers = {
        key: new for key, old in found.answers.items() if (new := changed.get(key, old))
    }
    if found.withdrawn and not found.answers:
        raise InputError(f"{location}: it withdraws every label, which leaves nothing to grade")
    found.corrections = Corrections(
        location=location,
        checksum=locations.checksum(location),
        corrected=len(changed) - len(found.withdrawn),
        withdrawn=len(found.withdrawn),
    )


def _new_label(row: Row, key: str, option_count: int, label: str | None) -> str | None:
    text, letters = row.required_text("correction"), LETTERS[:option_count]
    new = _letter_in(text)
    if text.lower() != WITHDRAWN and not (new and new in letters):
        raise RowError(
            f"correction is {text!r}; question {key!r} takes a letter from A to {letters[-1]}, "
            f"or {WITHDRAWN}"
        )
    if len(letters) == 1:
        raise RowError(f"question {key!r} has one option, so its label cannot change")
    if label is None and new:
        # A new label would bring its video into the split, and could move others.
        raise RowError(f"question {key!r} has no label to correct; give it one in the dataset")
    if label and (gold := row.text("gold")) and _letter_in(gold) != label and label != new:
        raise RowError(
            f"gold is {gold!r}, but the dataset gives {label} for question {key!r}. If the "
            "correction is for this version of the dataset, empty that cell"
        )
    return new


def _letter_in(text: str) -> str | None:
    return match[1] if (match := _LETTER.fullmatch(text.upper())) else None


def _as_saved(key: str) -> str:
    """`as_resaved`, which is also the same for `1.10`, `1.1` and `1,1`."""
    if (match := _DECIMAL.fullmatch(key)) and (fraction := match[2].rstrip("0")):
        return f"{as_resaved(match[1])}.{fraction}"
    return as_resaved(key)


class _Ids:
    """Finds the id that a cell stands for, after a spreadsheet has opened and saved it."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._alike: dict[str, list[str]] = defaultdict(list)
        for key in ids:
            self._alike[_as_saved(key)].append(key)

    def find(self, given: str, *, is_repeated: bool) -> str | None:
        """The id, or None. One that the table repeats may be two ids that were saved alike."""
        # Our CSV files put an apostrophe before what a spreadsheet would run as a formula.
        for text in (given, given.removeprefix("'")):
            match self._alike.get(_as_saved(text), []):
                case [key]:
                    return key
                case [first, second, *others]:
                    if text in (first, second, *others) and not is_repeated:
                        return text
                    raise RowError(
                        f"question_id {given!r} could be {first!r} or {second!r}; import that "
                        "column as text"
                    )
        return None
