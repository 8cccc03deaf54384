"""TempCompass's multiple-choice questions, nested by video or one to a row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from reelcheck.datasets.cells import lettered_lines
from reelcheck.datasets.format import Format
from reelcheck.datasets.reading import Reading, shaped
from reelcheck.datasets.types import LETTERS, Copy, Question
from reelcheck.files.tables import Row, RowError

_EDIT = re.compile(r"(\d+)(?:_reverse|_concat_\d+|_(\d+)_\d+)")
_ANSWER = re.compile(r"([A-Z])(?:\.\s*(.*))?", re.DOTALL)


def _read(reading: Reading) -> None:
    asked: Counter[str] = Counter()
    table = reading.table("video_id", "dim", "question", unnest=_flat)
    reading.take(table, lambda row: _question(row, asked))
    questions = reading.found.questions
    groups = _groups(str(question.video_id) for question in questions)
    questions[:] = [replace(q, group_id=groups[str(q.video_id)]) for q in questions]


def _flat(videos: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the place and fields of each question in the authors' nested file."""
    for video_id, dimensions in videos.items():
        for dimension, items in shaped(dimensions, dict, video_id).items():
            for number, item in enumerate(shaped(items, list, f"{video_id}'s {dimension}"), 1):
                place = f"{video_id}, {dimension} {number}"
                yield place, shaped(item, dict, place) | {"video_id": video_id, "dim": dimension}


def _question(row: Row, asked: Counter[str]) -> tuple[Question, str | None]:
    video_id, dimension = row.required_text("video_id"), row.required_text("dim")
    asked[prefix := f"{video_id}_{dimension}"] += 1
    text, options = lettered_lines(row.required_text("question"))
    question = Question(
        question_id=f"{prefix}_{asked[prefix] - 1}",
        video=f"{video_id}.mp4",
        question=text,
        options=options,
        category=dimension,
        video_id=video_id,
        copies=(Copy(f"videos/{video_id}.mp4"),),
    )
    if (answer := row.text("answer")) is None:
        return question, None
    match, by_letter = _ANSWER.fullmatch(answer), dict(zip(LETTERS, options, strict=False))
    if not match or match[1] not in by_letter or match[2] not in (None, by_letter[match[1]]):
        raise RowError(f"answer {answer!r} is not the line of an option")
    return question, match[1]


def _groups(video_ids: Iterable[str]) -> dict[str, str]:
    """Each video's group. An edit is grouped with the one or two videos that it was made from."""
    joined: dict[str, str] = {}

    def root(name: str) -> str:
        while (above := joined.setdefault(name, name)) != name:
            joined[name], name = joined[above], above
        return name

    footage = {}
    for video_id in video_ids:
        edit = _EDIT.fullmatch(video_id)
        roots = [root(name) for name in (edit.groups() if edit else [video_id]) if name]
        joined |= dict.fromkeys(roots, min(roots))
        footage[video_id] = roots[0]
    return {video_id: root(name) for video_id, name in footage.items()}


FORMAT = Format("TempCompass", _read, caveat="Only the multiple-choice task is run.")
