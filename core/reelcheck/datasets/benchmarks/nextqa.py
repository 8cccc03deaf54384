"""NExT-QA, with its answers as indices or as text."""

from collections.abc import Mapping, Sequence

from reelcheck.datasets.cells import gold_index, gold_text, options_of
from reelcheck.datasets.format import Format, Graded, json_text
from reelcheck.datasets.reading import Reading
from reelcheck.datasets.resaved import read_numeric_id
from reelcheck.datasets.types import LETTERS, Copy, Question
from reelcheck.files.tables import Row

_OPTIONS = ("a0", "a1", "a2", "a3", "a4")
_KINDS = {"C": "causal", "T": "temporal", "D": "descriptive"}


def _read(reading: Reading) -> None:
    paths = reading.lookup(["map_vid_vidorID.json"], lambda row: row.required_text("value"))
    table = reading.table("qid", "question", *_OPTIONS, any_of=("video", "video_id"))
    reading.take(table, lambda row: _question(row, paths))


def _question(row: Row, paths: Mapping[str, str]) -> tuple[Question, str | None]:
    # Both repositories have both layouts, so only the header tells what an answer is.
    column, gold = ("video_id", gold_text) if "video_id" in row.cells else ("video", gold_index)
    video_id, category = read_numeric_id(row, column), row.text("type")
    kind = category and _KINDS.get(category[0])
    options = options_of(map(row.cells.get, _OPTIONS))
    names = [f"{name}.mp4" for name in dict.fromkeys([paths.get(video_id, video_id), video_id])]
    question = Question(
        question_id=f"{video_id}_{read_numeric_id(row, 'qid')}",
        video=names[0],
        question=row.required_text("question"),
        options=options,
        category=category,
        group_id=video_id,
        video_id=video_id,
        copies=tuple(map(Copy, [*names[1:], *(f"NExTVideo/{name}" for name in names)])),
        # The authors' scorer counts "before" with "after".
        details={"type": "TN" if category == "TP" else category, "kind": kind},
    )
    return question, gold(row, "answer", options)


def _submission(_model: str, questions: Sequence[Graded]) -> dict[str, str]:
    rows = {
        q.question_id: {"prediction": q.index, "answer": q.gold and LETTERS.index(q.gold)}
        for q in questions
        if q.answer
    }
    return {"submission.json": json_text(rows)}


FORMAT = Format("NExT-QA", _read, breakdowns=("kind", "type"), submission=_submission)
