"""Perception Test's multiple-choice questions, nested by video or one to a row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from reelcheck.datasets.cells import frame_rate, gold_index, listed_options, whole_number
from reelcheck.datasets.format import Format, Graded, json_text
from reelcheck.datasets.reading import Reading, shaped
from reelcheck.datasets.types import Copy, Question
from reelcheck.files.tables import Row, RowError
from reelcheck.video.types import Window

_NO_CUT = -1
_CUT = "Its video is shown only up to the benchmark's cut-off frame."


def _read(reading: Reading) -> None:
    cuts: dict[str, int | None] = {}
    for name in ("cut_frame_mapping_train.json", "cut_frame_mapping_valid.json"):
        cuts |= reading.lookup([name, f"misc/{name}", f"../misc/{name}", f"../{name}"], _cut)
    uncut = set()

    def convert(row: Row) -> tuple[Question, str | None]:
        question, answer = _question(row, cuts)
        if question.window.end_frame:
            reading.note_quirk(_CUT, question.question_id)
        # The test split, whose labels are hidden, comes already cut.
        if answer and question.video_id not in cuts:
            uncut.add(question.video_id)
        return question, answer

    aliases = {"video_name": "video_id", "question_id": "id"}
    required = ("video_id", "id", "question", "options")
    reading.take(reading.table(*required, aliases=aliases, unnest=_flat), convert)
    if uncut:
        reading.found.warnings.append(
            f"Videos with no entry in a cut_frame_mapping_SPLIT.json: {len(uncut):,}. They are "
            "shown whole, and an ending can give the answer away. Put that file beside the "
            "questions, or in dataset.companions."
        )


def _cut(row: Row) -> int | None:
    frame = whole_number(row, "value", _NO_CUT)
    if not frame:
        raise RowError(f"the cut-off must be a frame after the first, or {_NO_CUT} for none")
    return None if frame == _NO_CUT else frame


def _flat(videos: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the place and fields of each question in the authors' nested file."""
    for video_id, entry in videos.items():
        video = shaped(entry, dict, video_id)
        rate = shaped(video.get("metadata", {}), dict, f"{video_id}'s metadata").get("frame_rate")
        items = shaped(video.get("mc_question", []), list, f"{video_id}'s mc_question")
        for number, item in enumerate(items, start=1):
            place = f"{video_id}, question {number}"
            yield place, shaped(item, dict, place) | {"video_id": video_id, "frame_rate": rate}


def _question(row: Row, cuts: dict[str, int | None]) -> tuple[Question, str | None]:
    video_id, number = row.required_text("video_id"), whole_number(row, "id", 0)
    if number is None:
        raise RowError("id is empty")
    options = listed_options(row, "options")
    question = Question(
        question_id=f"{video_id}_{number}",
        video=f"{video_id}.mp4",
        question=row.required_text("question"),
        options=options,
        window=Window(end_frame=cuts.get(video_id)),
        category=row.text("area"),
        group_id=video_id,
        fps=frame_rate(row, "frame_rate"),
        video_id=video_id,
        copies=(Copy(f"videos/{video_id}.mp4"),),
        details={"id": str(number), "reasoning": row.text("reasoning")},
    )
    return question, gold_index(row, "answer_id", options)


def _submission(_model: str, questions: Sequence[Graded]) -> dict[str, str]:
    videos = defaultdict(list)
    for q in sorted((q for q in questions if q.answer), key=_number):
        entry = {"id": _number(q), "answer_id": q.index, "answer": q.options[q.index]}
        videos[q.video_id].append(entry)
    return {"submission.json": json_text(videos)}


def _number(question: Graded) -> int:
    return int(str(question.details["id"]))


FORMAT = Format(
    "Perception Test", _read, breakdowns=("category", "reasoning"), submission=_submission
)
