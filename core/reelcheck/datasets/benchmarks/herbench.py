"""HERBench, from Parquet, JSON, or a task file of its first layout."""

from reelcheck.datasets.cells import gold_letter, listed_options
from reelcheck.datasets.format import Format
from reelcheck.datasets.reading import Reading, shaped
from reelcheck.datasets.types import Copy, Question
from reelcheck.files.tables import Row, as_text


def _read(reading: Reading) -> None:
    required = ("question_id", "video_path", "question", "choices")
    reading.take(reading.table(*required, aliases={"candidates": "choices"}), _question)


def _question(row: Row) -> tuple[Question, str | None]:
    video, options = row.required_text("video_path"), listed_options(row, "choices")
    metadata = shaped(row.cells.get("metadata") or {}, dict, "metadata")
    source = row.cells.get("source_dataset") or metadata.get("source_dataset")
    question = Question(
        question_id=row.required_text("question_id"),
        video=video,
        question=row.required_text("question"),
        options=options,
        category=row.text("task_type"),
        collection=as_text(source, "source_dataset"),
        group_id=row.text("video_id"),
        video_id=row.text("video_id"),
        copies=(Copy(video.removeprefix("videos/")),),
    )
    column = "answer_choice" if "answer_choice" in row.cells else "answer"
    return question, gold_letter(row, column, options)


FORMAT = Format("HERBench", _read)
