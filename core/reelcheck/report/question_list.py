"""The report's list of single questions, from the stored tables."""

from base64 import b64encode
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from reelcheck.reliability.responses import Responses
from reelcheck.report.data_table import DataTable
from reelcheck.results.report import Report
from reelcheck.runs.output import Results
from reelcheck.spec.evaluation import ROUTED
from reelcheck.store import layout

MAX_LISTED = 20_000
CONFIDENT = 0.8

_COLUMNS = (
    *("question_id", "group_id", "split", "task", "question", "gold"),
    *("model", "answer", "correct", "confidence", "score"),
)


@dataclass(frozen=True)
class QuestionList:
    total: int
    models: tuple[str, ...]
    views: tuple[str, ...]
    questions: list[dict[str, Any]]

    @property
    def table(self) -> DataTable:
        blank = dict.fromkeys(_COLUMNS)
        rows = [blank | item | answer for item in self.questions for answer in item["answers"]]
        return DataTable("questions", [(key, key) for key in _COLUMNS], rows)


def second_opinions(results: Results, report: Report) -> dict[str, dict[str, Any]]:
    """By question, under either trigger. `first` are the letters that came before the resolver."""
    if report.routing:
        rows = results.table(layout.ROUTING).to_pylist()
        return {r["question_id"]: r | {"sent": r["disagree"], "first": r["samples"]} for r in rows}
    rows = results.table(layout.ESCALATION).to_pylist() if report.escalation else []
    return {row["question_id"]: row | {"first": [row["own"]]} for row in rows}


def confidently_wrong(results: Results, report: Report) -> list[str]:
    """The most confident first. Samples that all agree count as just confident."""
    worst: dict[str, float] = {}
    if report.routing:
        rows = second_opinions(results, report).items()
        worst = {key: CONFIDENT for key, row in rows if row["correct"] is False and not row["sent"]}
    for row in results.table(layout.PREDICTIONS).to_pylist() if report.reliability else ():
        if row["correct"] is False and row["original_score"] >= CONFIDENT:
            worst[row["question_id"]] = max(worst.get(row["question_id"], 0), row["original_score"])
    return sorted(worst, key=lambda key: (-worst[key], key))


def list_questions(results: Results, report: Report) -> QuestionList:
    items: dict[str, dict[str, Any]] = defaultdict(lambda: {"answers": []})

    def add(row: dict[str, Any], **answer: Any) -> None:
        item = items[row["question_id"]]
        item |= {key: row[key] for key in ("question_id", "group_id", "split")}
        item["task"] = row.get("category", item.get("task"))
        item["answers"].append({"answer": row["answer"], "correct": row["correct"], **answer})

    for row in results.table(layout.PREDICTIONS).to_pylist() if report.reliability else ():
        scores = {"confidence": row["original_score"], "score": row["score"]}
        add(row, model=row["model"], accepted=row["accepted"], **scores)
    for key, row in second_opinions(results, report).items():
        add(row, model=ROUTED)
        items[key]["routing"] = {name: row[name] for name in ("sent", "first", "resolver")}
    sure = dict.fromkeys(confidently_wrong(results, report), True)
    listed = {key: items[key] for key in list(sure | dict.fromkeys(sorted(items)))[:MAX_LISTED]}
    labels = results.labels(report)
    for key, item in listed.items():
        item |= {"gold": labels.get(key), "confidently_wrong": key in sure}
    if report.run:
        _add_texts(listed, results, report)
    if not report.reliability:
        return QuestionList(len(items), (), (), list(listed.values()))
    responses = Responses.from_table(results.table(layout.RESPONSES))
    _add_probabilities(listed, responses)
    return QuestionList(len(items), responses.models, responses.views, list(listed.values()))


def _add_texts(listed: dict[str, dict[str, Any]], results: Results, report: Report) -> None:
    for question in results.questions(results.plan(report)):
        if item := listed.get(question.question_id):
            prompt = question.prompt
            item |= {
                "question": prompt.question,
                "options": prompt.options,
                "video": question.video,
            }
    for row in results.table(layout.DETAILS).to_pylist():
        if item := listed.get(row["question_id"]):
            item["replies"] = row["replies"]
            item["thumbnail"] = row["thumbnail"] and b64encode(row["thumbnail"]).decode()


def _add_probabilities(listed: dict[str, dict[str, Any]], responses: Responses) -> None:
    """In thousandths, by model, view and option. A missing response has -1."""
    rounded = np.nan_to_num(np.rint(1000 * responses.probabilities), nan=-1).astype(int)
    for subject, lists in zip(responses.subjects, rounded, strict=True):
        if item := listed.get(subject.question_id):
            item["probabilities"] = lists[..., : subject.option_count].tolist()
