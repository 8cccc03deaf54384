"""STAR, whose questions are on windows of Charades videos."""

from reelcheck.datasets.cells import gold_text, options_of, window_of
from reelcheck.datasets.format import Format, accuracy, mean_over_categories
from reelcheck.datasets.reading import Reading, shaped
from reelcheck.datasets.types import Copy, Question
from reelcheck.files.tables import Row


def _read(reading: Reading) -> None:
    required = ("question_id", "question", "video_id", "start", "end", "choices")
    reading.take(reading.table(*required), _question)


def _question(row: Row) -> tuple[Question, str | None]:
    key, video_id = row.required_text("question_id"), row.required_text("video_id")
    choices = shaped(row.cells.get("choices"), list, "choices")
    options = options_of(shaped(choice, dict, "each choice").get("choice") for choice in choices)
    question = Question(
        question_id=key,
        video=f"{video_id}.mp4",
        question=row.required_text("question"),
        options=options,
        window=window_of(row, required=True),
        category=key.partition("_")[0],
        group_id=video_id,
        video_id=video_id,
        copies=(Copy(f"Charades_v1_480/{video_id}.mp4"),),
    )
    return question, gold_text(row, "answer", options)


FORMAT = Format(
    "STAR", _read, metrics={"Mean over categories": mean_over_categories, "Accuracy": accuracy}
)
