"""EgoSchema, from its authors' questions.json or from the Hub."""

from collections.abc import Mapping, Sequence

from reelcheck.datasets.cells import gold_index, listed_options, options_of
from reelcheck.datasets.format import Format, Graded, json_text
from reelcheck.datasets.reading import Reading, shaped
from reelcheck.datasets.types import Copy, Question
from reelcheck.files.csv_output import csv_text
from reelcheck.files.tables import Row, RowError

_ANSWERS = "subset_answers.json"
_OPTIONS = ("option_0", "option_1", "option_2", "option_3", "option_4")


def _read(reading: Reading) -> None:
    answers = reading.lookup([_ANSWERS], lambda row: gold_index(row, "value", _OPTIONS))
    sources = reading.lookup(["uid_to_ego4d.json"], _source)
    table = reading.table(
        "q_uid", "question", any_of=("option", "option_0"), aliases={"video_idx": "q_uid"}
    )
    reading.take(table, lambda row: _question(row, answers, sources))
    if not reading.found.answers:
        reading.found.warnings.append(f"{_ANSWERS} was not found, so no answer is judged.")
    if ungrouped := sum(q.question_id not in sources for q in reading.found.questions):
        reading.found.warnings.append(
            f"Clips with no entry in a uid_to_ego4d.json: {ungrouped:,}. Two that were cut from "
            "one Ego4D video may be in different halves."
        )


def _source(row: Row) -> str:
    return Row(row.place, shaped(row.cells["value"], dict, "it")).required_text("video_uid")


def _question(
    row: Row, answers: Mapping[str, str | None], sources: Mapping[str, str]
) -> tuple[Question, str | None]:
    key = row.required_text("q_uid")
    if "option" in row.cells:
        options = listed_options(row, "option")
    else:
        options = options_of(map(row.cells.get, _OPTIONS))
    own, listed = gold_index(row, "answer", options), answers.get(key)
    if own and listed and own != listed:
        raise RowError(f"the answer is option {own} here, but {listed} in {_ANSWERS}")
    question = Question(
        question_id=key,
        video=f"{key}.mp4",
        question=row.required_text("question"),
        options=options,
        group_id=sources.get(key, key),
        video_id=key,
        copies=(Copy(f"videos/{key}.mp4"),),
    )
    return question, own or listed


def _submission(_model: str, questions: Sequence[Graded]) -> dict[str, str]:
    indices = {question.question_id: question.index for question in questions if question.answer}
    return {
        "submission.json": json_text(indices),
        "kaggle.csv": csv_text([("q_uid", "answer"), *indices.items()]),
    }


FORMAT = Format("EgoSchema", _read, breakdowns=(), submission=_submission)
