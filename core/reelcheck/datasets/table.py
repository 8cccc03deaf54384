"""The `table` format: one row for each question."""

import re
from collections.abc import Container
from typing import Any

from reelcheck.datasets.answers import Gold, read_answers
from reelcheck.datasets.option_lists import as_list
from reelcheck.datasets.split import read_side
from reelcheck.datasets.types import LETTERS, Question, QuestionSet
from reelcheck.errors import InputError
from reelcheck.spec import AnswerFormat
from reelcheck.tables import Row, RowError, Table, as_text
from reelcheck.video.types import Window

MAX_QUESTIONS = 5_000_000
MAX_PROMPT_CHARACTERS = 50_000

_REQUIRED = ("question_id", "video", "question")
_OPTIONAL = ("options", "answer", "category", "collection", "group_id", "start", "end", "split")
_LETTER_COLUMNS = tuple(LETTERS.lower())
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]\d(?:[.,]\d+)?)", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_table(location: str, answer_format: AnswerFormat = "auto") -> QuestionSet:
    table = Table(location, _REQUIRED)
    questions: list[Question] = []
    places: dict[str, str] = {}
    videos: dict[str, str] = {}
    golds: dict[str, Gold] = {}
    for row in table:
        if len(places) == MAX_QUESTIONS:
            raise InputError(f"{location}: more than the limit of {MAX_QUESTIONS:,} questions")
        with table.reporting(row.place):
            video = row.required_text("video").replace("\\", "/")
            videos.setdefault(video, row.place)
            question_id = row.required_text("question_id")
            if places.setdefault(question_id, row.place) != row.place:
                raise RowError(f"question_id {question_id!r} is also on {places[question_id]}")
            question = _read_question(row, question_id, video)
            if (answer := row.text("answer")) is not None:
                golds[question_id] = Gold(row.place, answer, question.options)
            questions.append(question)

    if table.columns and not table.columns & {"options", "a"}:
        raise InputError(f"{location}: no column named options, and no columns A, B, ...")
    letters = read_answers(list(golds.values()), answer_format, table.report)
    answers = {key: letter for key, letter in zip(golds, letters, strict=True) if letter}
    warnings = table.unused_columns((*_OPTIONAL, *_LETTER_COLUMNS), "questions")
    return QuestionSet(questions, answers, videos, table.problems, warnings)


def as_row(question: Question, answer: str | None) -> dict[str, Any]:
    """A question under the table's own field names, so that it reads back the same."""
    return {
        "question_id": question.question_id,
        "video": question.video,
        "question": question.question,
        "options": list(question.options),
        "answer": answer,
        "category": question.category,
        "collection": question.collection,
        "group_id": question.group_id,
        "start": question.window.start or None,
        "end": question.window.end,
        "split": question.side,
    }


def _read_question(row: Row, question_id: str, video: str) -> Question:
    text, options = row.required_text("question"), _read_options(row)
    if len(text) + sum(map(len, options)) > MAX_PROMPT_CHARACTERS:
        raise RowError(f"question and options pass the limit of {MAX_PROMPT_CHARACTERS} characters")
    return Question(
        question_id=question_id,
        video=video,
        question=text,
        options=options,
        window=_read_window(row),
        category=row.text("category"),
        collection=row.text("collection"),
        group_id=row.text("group_id"),
        side=read_side(row),
    )


def _letter_columns(columns: Container[str]) -> list[str]:
    return [column for column in _LETTER_COLUMNS if column in columns]


def _read_options(row: Row) -> tuple[str, ...]:
    filled = {column: text for column in _letter_columns(row.cells) if (text := row.text(column))}
    listed = row.cells.get("options")
    options: list[str | None]
    if listed in (None, ""):
        count = _LETTER_COLUMNS.index(max(filled)) + 1 if filled else 0
        options = [filled.get(column) for column in _LETTER_COLUMNS[:count]]
    elif "a" in filled:
        raise RowError("has both an options list and columns A, B, ...; keep one")
    else:
        options = [as_text(item, "each option") for item in as_list(listed)]
    if not 2 <= len(options) <= len(LETTERS):
        raise RowError(f"has {len(options)} options; a question needs 2 to {len(LETTERS)}")
    if None in options:
        raise RowError(f"option {LETTERS[options.index(None)]} is empty")
    return _without_own_letters([option for option in options if option])


def _without_own_letters(options: list[str]) -> tuple[str, ...]:
    """Drop `A. `, `B. `, ... when every option starts with its own, as the prompt adds them."""
    bare = []
    for letter, option in zip(LETTERS, options, strict=False):
        starts = (f"{letter}. ", f"{letter}) ", f"({letter}) ")
        start = next(filter(option.startswith, starts), None)
        if start is None:
            return tuple(options)
        bare.append(option.removeprefix(start).strip())
    return tuple(bare)


def _read_window(row: Row) -> Window:
    start, end = _read_seconds(row, "start") or 0.0, _read_seconds(row, "end")
    if start < 0:
        raise RowError(f"start is {start:g}, before the video begins")
    if end is not None and end <= start:
        raise RowError(f"end ({end:g}) must be after start ({start:g})")
    return Window(start, end)


def _read_seconds(row: Row, column: str) -> float | None:
    text = row.text(column) or ""
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = clock.groups("0")
        return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
    if _THOUSANDS.fullmatch(text):
        readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise RowError(
            f"{column} is {text!r}, which could be {readings} seconds; write one of those"
        )
    return row.number(column)
