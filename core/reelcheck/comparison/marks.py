"""One result as a comparison needs it: each model's marked answers, and what was run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from reelcheck.results.report import RunMetadata
from reelcheck.routing.routed import routed_from_table
from reelcheck.runs.output import Results
from reelcheck.runs.plan import Plan, PlannedQuestion
from reelcheck.runs.sealing import open_decision
from reelcheck.spec.evaluation import ROUTED, SAMPLE1
from reelcheck.store import layout

# What was measured, and so is no difference between two runs.
_NO_SETTING = {"median_letter_mass", "calls_with_absent_letters", "calls", "seconds", "cost_usd"}


@dataclass(frozen=True, slots=True)
class GradedAnswer:
    group_id: str
    split: str
    answer: str | None
    correct: bool
    original_score: float | None = None
    score: float | None = None


@dataclass(frozen=True)
class GradedRun:
    name: str
    labels: Mapping[str, str]
    models: dict[str, dict[str, GradedAnswer]] = field(default_factory=dict)
    questions: Mapping[str, PlannedQuestion] = field(default_factory=dict)  # none for a check
    settings: Mapping[str, str] = field(default_factory=dict)


def read_graded(results: Results, origin: RunMetadata) -> GradedRun:
    plan, labels = results.plan(origin), results.labels(origin)
    marked = GradedRun(
        origin.run or results.folder.uri,
        labels,
        questions={question.question_id: question for question in results.questions(plan)},
        settings=dict(
            _flattened(_settings(plan, origin) if plan else _settings_of_check(results, origin))
        ),
    )

    def add(model: str, row: Mapping[str, Any], answer: str | None, *scores: float) -> None:
        marks, key = marked.models.setdefault(model, {}), row["question_id"]
        if key in labels:
            marks[key] = GradedAnswer(
                row["group_id"], row["split"], answer, answer == labels[key], *scores
            )

    if plan is None or plan.panel:
        for row in results.table(layout.PREDICTIONS).to_pylist():
            add(row["model"], row, row["answer"], row["original_score"], row["score"])
    if origin.routing:
        table = results.table(layout.ROUTING)
        for row, routed in zip(table.to_pylist(), routed_from_table(table), strict=True):
            add(SAMPLE1, row, routed.variants()["sample1"])
            add(ROUTED, row, routed.answer)
    if origin.escalation:
        for row in results.table(layout.ESCALATION).to_pylist():
            add(ROUTED, row, row["answer"])
    return marked


def _settings(plan: Plan, origin: RunMetadata) -> dict[str, Any]:
    return {
        "reelcheck": origin.reelcheck_version,
        "panel": {
            name: model.model_dump(exclude=_NO_SETTING) for name, model in origin.panel.items()
        },
        "views": origin.views,
        "answeredBy": {name: list(stage.model_versions) for name, stage in origin.stages.items()},
        "datasetCommits": list(origin.dataset_commits.values()),
        **plan.model_dump(include={"dataset", "routing", "target_check"}),
    }


def _settings_of_check(results: Results, origin: RunMetadata) -> dict[str, Any]:
    responses, outcome = open_decision(results.folder)
    check = outcome.decision.settings.model_dump()
    return {
        "reelcheck": origin.reelcheck_version,
        "panel": {
            model: {"views": list(views), **{v: setup.model_dump() for v, setup in views.items()}}
            for model, views in responses.given_setups().items()
        },
        "targetCheck": check | {"development": [use.name for use in outcome.decision.development]},
    }


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None and value != []:
            yield prefix + name, ", ".join(value) if isinstance(value, list) else str(value)
