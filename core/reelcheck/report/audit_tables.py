"""The audit's tables: those of report.json's figures, and the ranking of all labels."""

import io
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.audit.wording import FAULT_NAMES, NEED_NAMES, PROBE_NAMES
from reelcheck.datasets.types import LETTERS
from reelcheck.files.csv_output import csv_of_columns, csv_text
from reelcheck.report.data_table import Column, DataTable
from reelcheck.results import formatting as f
from reelcheck.results.audit import Audit, Part
from reelcheck.runs.answers import Row
from reelcheck.runs.columns import places_in, taken
from reelcheck.runs.output import ResultData
from reelcheck.spec.probes import ROTATIONS

_ALL_MODELS = "(mean of the models)"
_ROWS_AT_ONCE = 10_000
_DIGITS = 6

_MODEL: Column = ("model", "Model")
_QUESTIONS: Column = ("questions", "Questions", f.whole)
_CHANCE: Column = ("chance", "Chance", f.fraction)
_COVER: list[Column] = [
    _QUESTIONS,
    ("left_out", "Left out", f.whole),
    ("unanswered", "No letter", f.whole),
]
_COLUMNS: dict[str, list[Column]] = {
    "shares": [
        _MODEL,
        ("known_from", "Known from"),
        ("share", "Share of the questions", f.fraction_estimate),
        _QUESTIONS,
    ],
    "probes": [
        _MODEL,
        ("given", "Given"),
        ("accuracy", "Accuracy", f.fraction_estimate),
        _CHANCE,
        ("base", "With the video", f.fraction),
        ("added", "The video adds, points", f.difference),
        *_COVER,
    ],
    "needs-video": [
        _MODEL,
        ("questions", "Need the video", f.whole),
        ("judged", "Of", f.whole),
        ("accuracy", "Accuracy on those", f.fraction_estimate),
        _CHANCE,
        ("accuracy_on_all", "Accuracy on all", f.fraction),
    ],
    "rotations": [
        _MODEL,
        ("base", "In the given order", f.fraction),
        ("accuracy", "In every order", f.fraction_estimate),
        _CHANCE,
        ("added", "Lost, points", f.difference),
        *_COVER,
    ],
    "letters": [
        _MODEL,
        ("letter", "Letter"),
        ("golds", "Times the gold", f.whole),
        ("answers", "Times its answer", f.whole),
        ("accuracy", "Accuracy where it is the gold", f.fraction_estimate),
    ],
}
_RANKING: list[Column] = [
    ("ahead", "Model"),
    ("behind", "Against"),
    ("lead", "Lead on all, points", f.points),
    _QUESTIONS,
    ("points", "Lead on those, points", f.points),
    ("interval", "95% interval", f.points_interval),
    ("p_value", "p, corrected", f.p_value),
]
_FAULTS: list[Column] = [
    ("fault", "Fault"),
    ("category", "Category"),
    ("letter", "Letter"),
    _QUESTIONS,
    ("of", "Of", f.whole),
    _CHANCE,
    ("affecting_gold", "Gold affected", f.whole),
    ("examples", "Such as"),
]


def audit_tables(audit: Audit) -> Iterator[DataTable]:
    """Yield each table for all questions, and again by category."""
    builders: dict[str, Callable[[Part], Iterator[Row]]] = {
        "shares": _shares,
        "probes": lambda part: (row for row in _effects(part) if row["name"] != ROTATIONS),
        "needs-video": _needs_video,
        "rotations": lambda part: (row for row in _effects(part) if row["name"] == ROTATIONS),
        "letters": _letters,
    }
    for name, rows_of in builders.items():
        yield DataTable(f"audit-{name}", _COLUMNS[name], list(rows_of(audit)))
        parts = audit.by_category.items()
        rows = [row | {"category": category} for category, part in parts for row in rows_of(part)]
        columns: list[Column] = [("category", "Category"), *_COLUMNS[name]]
        yield DataTable(f"audit-{name}-by-category", columns, rows)
    pairs = [dict(pair) | dict(pair.change) for pair in audit.ranking if pair.change]
    yield DataTable("audit-ranking", _RANKING, pairs)
    faults = [
        dict(fault, fault=FAULT_NAMES[fault.kind].capitalize(), examples=list(fault.examples))
        for fault in audit.faults
    ]
    yield DataTable("audit-faults", _FAULTS, faults)


def suspects_csv(ranked: pa.Table, data: ResultData) -> bytes:
    """Return every labelled question with its evidence, and an empty column for a correction."""
    questions = data.questions.table.select(["question_id", "video", "question", "options"])
    numbers = ["gold_support", "suggested_support", "answers_for_gold", "answers_for_suggested"]
    keys = ["question_id", "gold", "suggested", "suspect", *numbers, "answers", "category", "video"]
    keys += ["question", "gold_option", "suggested_option"] if data.questions else []
    places, content = places_in(ranked["question_id"], questions["question_id"]), io.BytesIO()
    content.write(csv_text([[*keys, "correction"]]).encode("utf-8-sig"))
    for start in range(0, len(ranked), _ROWS_AT_ONCE):
        part = ranked.slice(start, _ROWS_AT_ONCE)
        asked = taken(questions, places[start : start + _ROWS_AT_ONCE])
        columns = {name: part[name] for name in part.column_names} | {
            **{name: pc.round(part[name], _DIGITS) for name in numbers[:2]},
            **{f"{name}_option": _options_at(asked, part[name]) for name in ("gold", "suggested")},
            "video": pc.coalesce(asked["video"], part["group_id"]),
            "question": asked["question"],
            "correction": pa.nulls(len(part)),
        }
        cells = (columns[key].to_pylist() for key in (*keys, "correction"))
        content.write(csv_of_columns(cells).encode())
    return content.getvalue()


def _options_at(questions: pa.Table, letters: pa.ChunkedArray) -> pa.Array:
    """Return the option that each question has under its letter, or a null if it has none."""
    options, place = questions["options"].combine_chunks(), places_in(letters, LETTERS)
    starts = np.asarray(options.offsets)
    is_absent = (place < 0) | (place >= np.diff(starts))
    return options.values.take(pa.array(starts[:-1] + place, mask=is_absent))


def _shares(part: Part) -> Iterator[Row]:
    own = {name: model.shares for name, model in part.models.items() if model.shares}
    for name, shares in [*[(_ALL_MODELS, part.shares)] * (len(own) > 1), *own.items()]:
        for need, share in shares.items():
            yield dict(share, model=name, known_from=NEED_NAMES[need])


def _effects(part: Part) -> Iterator[Row]:
    for name, model in part.models.items():
        for probe, effect in model.probes.items():
            named = {"model": name, "name": probe, "given": PROBE_NAMES[probe]}
            yield dict(effect, accuracy=effect.probe) | named


def _needs_video(part: Part) -> Iterator[Row]:
    return (dict(m.needs_video, model=name) for name, m in part.models.items() if m.needs_video)


def _letters(part: Part) -> Iterator[Row]:
    for name, model in part.models.items():
        yield from (dict(use, model=name, letter=letter) for letter, use in model.letters.items())
