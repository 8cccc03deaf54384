"""The report's list of single questions, from the answers table."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.reliability.responses import BASE_VIEW
from reelcheck.report.data_table import DataTable
from reelcheck.runs.answers import Row, end_of, having, rows_of, where
from reelcheck.runs.output import ResultData
from reelcheck.spec.evaluation import ESCALATION, PRIMARY, RESOLVER, ROUTED, SAMPLE1

MAX_LISTED = 20_000
CONFIDENT = 0.8

_COLUMNS = (
    *("question_id", "group_id", "split", "task", "question", "gold"),
    *("model", "answer", "correct", "confidence", "score"),
)


@dataclass(frozen=True)
class QuestionList:
    """The questions as the page's script reads them. `total` counts the unlisted ones too."""

    total: int
    models: list[str]
    views: list[str]
    questions: list[Row]

    @property
    def table(self) -> DataTable:
        blank = dict.fromkeys(_COLUMNS)
        rows = [blank | item | answer for item in self.questions for answer in item["answers"]]
        return DataTable("questions", [(key, key) for key in _COLUMNS], rows)


def confidently_wrong(data: ResultData) -> list[str]:
    """Return the questions with a confident wrong answer, the most confident first.

    When the primary's samples all agree, their answer counts as just confident.
    """
    worst: dict[str, float] = {}
    sampled = bool(data.plan and not data.plan.trigger)
    for row in rows_of(where(data.answers, view=None), "letter", "original_score", "sent"):
        key, agreed = row["question_id"], sampled and row["sent"] is False and row["letter"]
        confidence = CONFIDENT if agreed else row["original_score"] or 0
        if confidence >= CONFIDENT and key in data.labels and row["letter"] != data.labels[key]:
            worst[key] = max(worst.get(key, 0), confidence)
    return sorted(worst, key=lambda key: (-worst[key], key))


def list_questions(data: ResultData, previews: Sequence[Row]) -> QuestionList:
    """List at most `MAX_LISTED` questions, the confidently wrong ones first."""
    wrong = dict.fromkeys(confidently_wrong(data))
    everything = sorted(where(data.answers, view=None)["question_id"].unique().to_pylist())
    listed: dict[str, Row] = {
        key: {"gold": data.labels.get(key), "confidently_wrong": key in wrong, "answers": []}
        for key in list(wrong | dict.fromkeys(everything))[:MAX_LISTED]
    }
    answers = data.answers.filter(pc.is_in(data.answers["question_id"], pa.array(list(listed))))
    _add_final_answers(listed, answers)
    _add_texts(listed, having(where(answers, view=BASE_VIEW), "text"))
    trigger = data.plan.trigger if data.plan else None
    _add_routing(listed, answers, trigger.model if trigger else "")
    for question in data.questions:
        if item := listed.get(question.question_id):
            item |= {"question": question.prompt.question, "options": question.prompt.options}
            item["video"] = question.video
    for row in previews:
        if item := listed.get(row["question_id"]):
            item["replies"] = row["replies"]
            item["thumbnail"] = row["thumbnail"] and b64encode(row["thumbnail"]).decode()
    models, views = _add_probabilities(listed, having(answers, "probabilities"))
    return QuestionList(len(everything), models, views, list(listed.values()))


def _add_final_answers(listed: dict[str, Row], answers: pa.Table) -> None:
    columns = ("group_id", "split", "category", "model", "letter", "original_score", "score")
    for row in rows_of(where(answers, view=None), *columns, "accepted"):
        item = listed[row["question_id"]]
        item |= {key: row[key] for key in ("question_id", "group_id", "split")}
        item["task"] = item.get("task") or row["category"]
        correct = item["gold"] and row["letter"] == item["gold"]
        answer = {"model": row["model"], "answer": row["letter"], "correct": correct}
        if row["score"] is not None:
            answer |= {"confidence": row["original_score"], "score": row["score"]}
            answer["accepted"] = row["accepted"]
        if row["model"] != SAMPLE1:
            item["answers"].append(answer)


def _add_texts(listed: dict[str, Row], calls: pa.Table) -> None:
    """Add the end of what each generating model wrote, and how its reply ended, to its answer."""
    for row in rows_of(calls, "model", "outcome", "text", "thinking"):
        for answer in listed[row["question_id"]]["answers"]:
            if answer["model"] == row["model"]:
                answer |= {"outcome": row["outcome"], "text": end_of(row["text"])}
                answer |= {"thinking": row["thinking"]} if row["thinking"] else {}


def _add_routing(listed: dict[str, Row], answers: pa.Table, routed_model: str) -> None:
    """Add what came before the resolver (the samples, or a model's answer), and what it said."""
    first, second = defaultdict(list), {}
    samples = sorted(rows_of(where(answers, model=PRIMARY), "letter", "view"), key=_sample_number)
    for row in samples + rows_of(where(answers, model=routed_model, view=None), "letter"):
        first[row["question_id"]].append(row["letter"])
    for model in (RESOLVER, ESCALATION):
        for row in rows_of(where(answers, model=model), "letter"):
            second[row["question_id"]] = row["letter"]
    for row in rows_of(where(answers, model=ROUTED), "sent"):
        key, sent = row["question_id"], row["sent"]
        listed[key]["routing"] = {"sent": sent, "first": first[key], "resolver": second.get(key)}


def _sample_number(row: Row) -> int:
    return int(row["view"].removeprefix("sample"))


def _add_probabilities(listed: dict[str, Row], calls: pa.Table) -> tuple[list[str], list[str]]:
    """Add the probabilities in thousandths, by model, view and option, with -1 for a missing call.

    Returns the models and the views, in that order.
    """
    models = sorted(calls["model"].unique().to_pylist())
    views = [BASE_VIEW, *sorted(set(calls["view"].unique().to_pylist()) - {BASE_VIEW})]
    for row in rows_of(calls, "model", "view", "probabilities"):
        item, given = listed[row["question_id"]], [round(1000 * p) for p in row["probabilities"]]
        if "probabilities" not in item:
            item["probabilities"] = [[[-1] * len(given)] * len(views) for _ in models]
        item["probabilities"][models.index(row["model"])][views.index(row["view"])] = given
    return models, views
