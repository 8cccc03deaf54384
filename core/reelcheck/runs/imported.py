"""The two files that an imported result rests on, as a run's rests on its records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from reelcheck.base import Document
from reelcheck.datasets.imports.matching import Asked
from reelcheck.files.csv_output import csv_text
from reelcheck.models.types import Prompt
from reelcheck.reliability.responses import BASE_VIEW
from reelcheck.results.imported import Imported, ImportedFile, ParserDifferences
from reelcheck.runs.answers import Row, from_rows
from reelcheck.runs.questions import Clip, PlannedQuestion
from reelcheck.store import parquet
from reelcheck.store.backends import Store
from reelcheck.store.documents import find_document
from reelcheck.video.types import Window

SOURCES = "import.json"
ROWS = "imported.parquet"
DIFFERENCES = "parser-differences.csv"

_TEXTS = ("question_id", "benchmark_id", "video", "category", "question", "gold", "model", "reply")
_SCHEMA = pa.schema(
    {
        **dict.fromkeys(_TEXTS, pa.string()),
        "options": pa.list_(pa.string()),
        "tool_letter": pa.string(),  # empty if the tool read none, and null if it logs none
        "tool_right": pa.bool_(),
        "failed": pa.bool_(),
        "our_letter": pa.string(),
    }
)


class Sources(Document):
    """The content of import.json."""

    dataset: str | None
    files: list[ImportedFile]
    not_asked: int = 0
    is_named: bool = False


@dataclass(frozen=True)
class ImportedAnswers:
    """A row for each model and question, with the tool's reading of the reply and our own."""

    sources: Sources
    rows: list[Row]

    def files(self) -> dict[str, bytes]:
        headings = ("model", "question_id", "gold", "tool_letter", "tool_right", "our_letter")
        listed = ([*(row[name] for name in headings), row["reply"]] for row in self.differences)
        return {
            SOURCES: self.sources.to_bytes(),
            ROWS: parquet.to_bytes(pa.Table.from_pylist(self.rows, _SCHEMA)),
            DIFFERENCES: csv_text([(*headings, "reply"), *listed]).encode("utf-8-sig"),
        }

    @cached_property
    def _questions(self) -> list[Row]:
        return list({row["question_id"]: row for row in self.rows}.values())

    @property
    def models(self) -> list[str]:
        return sorted({row["model"] for row in self.rows})

    @property
    def labels(self) -> dict[str, str]:
        return {row["question_id"]: row["gold"] for row in self._questions if row["gold"]}

    @property
    def ungrouped(self) -> set[str]:
        return {row["question_id"] for row in self._questions if not row["video"]}

    @property
    def asked(self) -> list[Asked]:
        names = ("question_id", "question", "options", "video", "benchmark_id")
        return [Asked(*(row[name] for name in names)) for row in self._questions]

    @property
    def questions(self) -> list[PlannedQuestion]:
        """The questions, as far as the files tell. No score is learned, so none is in a pilot."""
        return [
            PlannedQuestion(
                question_id=row["question_id"],
                video=row["video"] or "",
                clip=Clip("", Window()),
                prompt=Prompt(row["question"], tuple(row["options"])),
                group_id=row["video"] or f"question {row['question_id']}",
                split="test" if row["gold"] else "unlabelled",
                category=row["category"],
                collection=None,
            )
            for row in self._questions
        ]

    @property
    def calls(self) -> pa.Table:
        return from_rows(map(_call, self.rows))

    @cached_property
    def differences(self) -> list[Row]:
        """The rows whose reply our parser reads otherwise than the tool did."""
        return [row for row in _read_by_both(self.rows) if final_letter(row) != row["our_letter"]]

    def summary(self) -> Imported:
        replies = Counter(row["model"] for row in _read_by_both(self.rows))
        parser = {}
        for model in sorted(replies):
            own = [row for row in self.differences if row["model"] == model]
            parser[model] = ParserDifferences(
                replies=replies[model],
                different=len(own),
                gained=sum(row["our_letter"] == row["gold"] for row in own),
                lost=sum(final_letter(row) == row["gold"] for row in own),
            )
        return Imported(
            dataset=self.sources.dataset,
            is_named=self.sources.is_named,
            files=self.sources.files,
            not_asked=self.sources.not_asked,
            questions=len(self._questions),
            ungrouped=len(self.ungrouped),
            parser=parser,
        )


def find_imported(folder: Store) -> ImportedAnswers | None:
    """Read the answers of an imported result, or return None for any other result."""
    if (sources := find_document(folder, SOURCES, Sources)) is None:
        return None
    return ImportedAnswers(sources, parquet.read(folder, ROWS).to_pylist())


def is_judged(row: Row) -> bool:
    return row["tool_right"] is not None or row["tool_letter"] is not None


def final_letter(row: Row) -> str | None:
    """The letter that counts, which is the gold exactly if the tool called the answer right.

    Some tools log no letter. A wrong answer then gets the one that our parser reads, unless that
    is the gold.
    """
    letter: str | None = row["our_letter"] if row["tool_letter"] is None else row["tool_letter"]
    if row["gold"] and row["tool_right"] is not None:
        letter = row["gold"] if row["tool_right"] else None if letter == row["gold"] else letter
    return None if row["failed"] else letter or None


def _read_by_both(rows: Iterable[Row]) -> Iterator[Row]:
    return (r for r in rows if r["gold"] and is_judged(r) and r["reply"] and not r["failed"])


def _call(row: Row) -> Row:
    letter, reply = final_letter(row), row["reply"] or ""
    why = "failed" if row["failed"] else "unparseable" if reply.strip() else "empty"
    about = {"question_id": row["question_id"], "model": row["model"], "view": BASE_VIEW}
    return about | {"letter": letter, "outcome": "answered" if letter else why, "text": reply}
