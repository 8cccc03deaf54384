"""Label files: a user's, and the two sealed ones that are made from it."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from reelcheck.datasets.answers import Gold, read_answers
from reelcheck.errors import InputError, raise_problems
from reelcheck.spec import AnswerFormat
from reelcheck.store import parquet
from reelcheck.store.backends import Store
from reelcheck.store.documents import read_sealed
from reelcheck.tables import RowError, Table

_SCHEMA = pa.schema([("question_id", pa.string()), ("answer", pa.string())])


@dataclass(frozen=True)
class Labels:
    answers: dict[str, str]
    categories: dict[str, str]
    unmatched: list[str]  # labelled ids that have no response
    warnings: list[str]


def read_labels(
    location: str, option_counts: Mapping[str, int], answer_format: AnswerFormat = "auto"
) -> Labels:
    table = Table(location, ("question_id", "answer"))
    places: dict[str, str] = {}
    golds: dict[str, Gold] = {}
    categories: dict[str, str] = {}
    unmatched = []
    for row in table:
        with table.reporting(row.place):
            question_id, answer = row.required_text("question_id"), row.text("answer")
            if places.setdefault(question_id, row.place) != row.place:
                raise RowError(f"question_id {question_id!r} is also on {places[question_id]}")
            if category := row.text("category"):
                categories[question_id] = category
            if answer and question_id in option_counts:
                golds[question_id] = Gold(row.place, answer, [""] * option_counts[question_id])
            elif answer:
                unmatched.append(question_id)
    letters = read_answers(list(golds.values()), answer_format, table.report)
    raise_problems(table.problems)
    if unmatched and not golds:
        raise InputError(
            f"{location}: no question_id matches the responses; here is {unmatched[0]!r}, "
            f"there {min(option_counts)!r}"
        )
    answers = {key: letter for key, letter in zip(golds, letters, strict=True) if letter}
    return Labels(
        answers, categories, sorted(unmatched), table.unused_columns(["category"], "labels")
    )


def labels_to_bytes(answers: Mapping[str, str]) -> bytes:
    ids = sorted(answers)
    return parquet.to_bytes(pa.table([ids, [answers[key] for key in ids]], schema=_SCHEMA))


def open_labels(store: Store, key: str, checksum: str | None) -> dict[str, str]:
    columns = parquet.from_bytes(
        read_sealed(store, key, checksum), f"{store.uri}/{key}"
    ).to_pydict()
    return dict(zip(columns["question_id"], columns["answer"], strict=True))
