"""ImplicitQA, also called VRR-QA."""

from collections.abc import Sequence

from reelcheck.datasets.cells import gold_letter, options_of, window_of
from reelcheck.datasets.format import Format, Graded, accuracy, json_text, mean_over_categories
from reelcheck.datasets.reading import Reading, shaped
from reelcheck.datasets.types import LETTERS, Copy, Question
from reelcheck.files.tables import Row, RowError

# A `video_id` is a YouTube id and a suffix. It is cut by length, since the YouTube id may itself
# hold an underscore. Some of the dataset's URLs get this wrong.
_YOUTUBE_ID_LENGTH = 11
_TIMES = ("question_start_time", "question_stop_time")


def _read(reading: Reading) -> None:
    required = ("question_id", "video_id", "question_text", "options", *_TIMES)
    reading.take(reading.table(*required), _question)


def _question(row: Row) -> tuple[Question, str | None]:
    key, video_id = row.required_text("question_id"), row.required_text("video_id")
    youtube_id, options = video_id[:_YOUTUBE_ID_LENGTH], _options(row)
    question = Question(
        question_id=key,
        video=f"{video_id}.mp4",
        question=row.required_text("question_text"),
        options=options,
        window=window_of(row, *_TIMES, required=True),
        category=row.text("category"),
        group_id=youtube_id,
        video_id=video_id,
        copies=(Copy(f"{youtube_id}.mp4"), Copy(f"{key}.mp4", trimmed=True)),
    )
    return question, gold_letter(row, "answer_choice", options)


def _options(row: Row) -> tuple[str, ...]:
    by_letter = shaped(row.cells.get("options"), dict, "options")
    # The Hub's library gives every row all the letters that any row has.
    given = {letter: text for letter, text in by_letter.items() if text is not None}
    if sorted(given) != list(LETTERS[: len(given)]):
        raise RowError(f"options has {', '.join(given)}, and must go from A with no gap")
    return options_of(given[letter] for letter in sorted(given))


def _submission(_model: str, questions: Sequence[Graded]) -> dict[str, str]:
    rows = [
        {"question_id": q.question_id, "answer_choice": q.answer} for q in questions if q.answer
    ]
    return {"submission.json": json_text(rows)}


FORMAT = Format(
    "ImplicitQA",
    _read,
    metrics={"Accuracy": accuracy, "Mean over categories": mean_over_categories},
    submission=_submission,
)
