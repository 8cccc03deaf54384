"""The report's list of single questions, from the final answers and the calls.

Mistakes come first. Each kind of content has a share of the page, and is kept for as many of the
first questions as fit in it. templates/questions.js reads what is packed here.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.files.csv_output import csv_of_columns, csv_text
from reelcheck.report.packing import Block, pack
from reelcheck.report.question_details import Details, previewed
from reelcheck.report.question_order import QuestionOrder
from reelcheck.runs import imported
from reelcheck.runs.answers import Row, where
from reelcheck.runs.columns import among, distinct, filtered, places_in, rows_for, taken, tuples_in
from reelcheck.runs.output import ResultData
from reelcheck.spec.evaluation import ROUTED, SAMPLE1
from reelcheck.stats.aurc import Ints
from reelcheck.store import layout

MAX_IN_TABLE = 20_000

MAX_BYTES = 13_000_000  # of the whole list; the frames get what the other three leave
ROW_BYTES = 5_500_000
TEXT_BYTES = 3_000_000
DETAIL_BYTES = 2_000_000
_PER_PIECE = {"answers": 30_000, "texts": 500, "details": 50}

_TABLE_COLUMNS = (
    *("question_id", "group_id", "split", "task", "question", "gold"),
    *("model", "answer", "correct", "confidence", "score"),
)


@dataclass(frozen=True)
class QuestionList:
    """The list's content. `ids` has every question, and the blocks only the first of them."""

    data: ResultData
    ids: pa.Array
    final: pa.Table
    mistakes: int  # how many questions some model got wrong
    models: list[str]
    slices: list[str]
    rows: Block
    texts: Block
    details: Block
    frames: Block

    @property
    def total(self) -> int:
        return len(self.ids)

    @property
    def has_confidence(self) -> bool:
        return bool(self.final["original_score"].null_count < len(self.final))

    @property
    def files(self) -> list[str]:
        """The result's files that have these things for every question."""
        plan = self.data.plan
        held = {
            layout.ANSWERS: True,
            layout.PREDICTIONS: self.has_confidence,
            layout.RESPONSES: self.has_confidence,
            layout.QUESTIONS: plan,
            layout.GENERATED: plan and plan.generating,
            imported.ROWS: self.data.questions and not plan,
        }
        return [name for name, is_there in held.items() if is_there]

    @property
    def content(self) -> Row:
        """What the page's script reads."""
        blocks = {name: getattr(self, name) for name in ("rows", "texts", "details", "frames")}
        return {"total": self.total, "models": self.models, "slices": self.slices} | {
            name: {"pieces": block.pieces, "perPiece": block.per_piece, "count": block.count}
            for name, block in blocks.items()
        }

    def table_files(self) -> dict[str, bytes]:
        """The CSV and JSON of each model's answer to each of the first `MAX_IN_TABLE` questions."""
        place = places_in(self.final["question_id"], self.ids[:MAX_IN_TABLE])
        is_kept = (place >= 0) & ~among(self.final["model"], [SAMPLE1])
        kept = taken(filtered(self.final, is_kept), np.argsort(place[is_kept], kind="stable"))
        names = {"category": "task", "letter": "answer", "original_score": "confidence"}
        texts = self.data.questions.table.select(["question_id", "question"])
        texts = rows_for(kept["question_id"], texts)["question"]
        kept = kept.rename_columns(names).append_column("question", texts)
        if not len(kept):
            return {}
        columns = kept.select(_TABLE_COLUMNS).to_pydict()
        records = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        text = csv_text([_TABLE_COLUMNS]) + csv_of_columns(columns.values())
        return {
            "questions.csv": text.encode("utf-8-sig"),
            "questions.json": json.dumps(records).encode() + b"\n",
        }


def list_questions(order: QuestionOrder, previews: pa.Table | None) -> QuestionList:
    """List the questions within `MAX_BYTES`. `previews` is details.parquet, if there is one."""
    data, final, ids = order.data, order.final, order.ids
    models, questions = distinct(final["model"]), data.questions.table
    asked = places_in(ids, questions["question_id"])
    # A piece has about as many answers whatever the number of models.
    per_piece = max(1, _PER_PIECE["answers"] // max(3, len(models)))
    columns = _Columns(order, models, asked, previews)
    rows = pack(len(ids), columns, per_piece, ROW_BYTES)
    worded = (pc.utf8_length(questions["question"]), pc.list_value_length(questions["options"]))
    has_texts = any(pc.max(lengths).as_py() for lengths in worded)
    texts_of = partial(_texts, questions.select(["question", "options"]), asked[: rows.count])
    texts = pack(rows.count * has_texts, texts_of, _PER_PIECE["texts"], TEXT_BYTES)
    shown = _with_content(previews)
    details_of = Details(data, ids[: rows.count], asked, shown)
    details = pack(rows.count, details_of, _PER_PIECE["details"], DETAIL_BYTES)
    with_frames = {key for key, row in shown.items() if row["thumbnail"] or row.get("calls")}
    in_order = (shown[key] for key in order.for_frames() if key in with_frames)
    framed = list(islice(in_order, len(with_frames)))
    room = MAX_BYTES - rows.size - texts.size - details.size
    frames = pack(len(framed), lambda part: previewed(framed[part]), 1, room)
    blocks = rows, texts, details, frames
    return QuestionList(data, ids, final, order.mistakes, models, columns.slice_names, *blocks)


def _with_content(previews: pa.Table | None) -> dict[str, Row]:
    """Return the few previews that have more than slices, by question id."""
    if previews is None:
        return {}
    names = {"thumbnail", "replies", "calls"}.intersection(previews.column_names)
    has_any = np.any([previews[name].is_valid() for name in names], axis=0)
    return {row["question_id"]: row for row in filtered(previews, has_any).to_pylist()}


class _Columns:
    """Makes the closed rows of a stretch of the questions, as columns, which compress best."""

    def __init__(
        self, order: QuestionOrder, models: Sequence[str], asked: Ints, previews: pa.Table | None
    ) -> None:
        def found(rows: pa.Table) -> tuple[pa.Table, Ints]:
            return rows, places_in(order.ids, rows["question_id"])

        suspects = where(order.labels, suspect=True)
        ranks = pa.array(np.arange(len(suspects)) + 1)
        # Each is a table, and the row in it of every question.
        self._suspects = found(suspects.append_column("rank", ranks))
        self._answers = {model: found(where(order.final, model=model)) for model in models}
        self._videos = order.data.questions.table.select(["video"]), asked
        self._slices, self.slice_names = None, list[str]()
        if (
            previews
            and "slices" in previews.column_names
            and (first := previews["slices"][0].as_py())
        ):
            self._slices = found(previews.select(["question_id", "slices"]))
            self.slice_names = [name for name, _ in first]

    def __call__(self, part: slice) -> Row:
        def rows_of(table: pa.Table, places: Ints) -> pa.Table:
            return taken(table, places[part])

        answers = {model: rows_of(*own) for model, own in self._answers.items()}
        about = next(iter(answers.values()))  # every model has a row for every question
        videos = pc.coalesce(rows_of(*self._videos)["video"], about["group_id"])
        slices = rows_of(*self._slices)["slices"] if self._slices else None
        routed = answers.get(ROUTED)
        return {
            "id": about["question_id"].to_pylist(),
            "video": _coded(pc.if_else(pc.equal(videos, ""), None, videos)),
            **{name: _coded(about[name]) for name in ("category", "split", "gold")},
            "sent": _coded(pa.nulls(len(about)) if routed is None else routed["sent"]),
            "suspect": _suspect_columns(rows_of(*self._suspects)),
            "slices": [_coded(pc.map_lookup(slices, name, "first")) for name in self.slice_names],
            "answers": [_answer_columns(own) for own in answers.values()],
        }


def _suspect_columns(labels: pa.Table) -> Row:
    """The evidence against the suspect labels. Every other question has nulls."""
    return {
        "rank": _coded(labels["rank"]),
        "suggested": _coded(labels["suggested"]),
        "agreeing": _coded(labels["answers_for_suggested"]),
        "answers": _coded(labels["answers"]),
        "goldSupport": _thousandths(labels["gold_support"]),
        "support": _thousandths(labels["suggested_support"]),
    }


def _answer_columns(answers: pa.Table) -> Row:
    return {
        **{name: _coded(answers[name]) for name in ("letter", "outcome", "accepted", "sure")},
        "confidence": _thousandths(answers["original_score"]),
        "score": _thousandths(answers["score"]),
    }


def _coded(column: Any) -> Row:
    """A column as its distinct values, and each row's place among them if there are several."""
    values = pc.unique(column)
    if len(values) == 1:
        return {"values": values.to_pylist()}
    return {"values": values.to_pylist(), "codes": pc.index_in(column, values).to_pylist()}


def _thousandths(column: Any) -> list[int | None] | Row:
    if column.null_count == len(column):
        return {"values": [None]}
    return list(pc.round(pc.multiply(column, 1000)).cast(pa.int64()).to_pylist())


def _texts(questions: pa.Table, asked: Ints, part: slice) -> list[Any]:
    found = tuples_in(taken(questions, asked[part]), "question", "options")
    return [None if options is None else [text, *options] for text, options in found]
