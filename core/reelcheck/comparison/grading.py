"""A result as a comparison needs it: each model's graded answers, and the run's settings."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.calls.stated_protocol import protocol_of
from reelcheck.comparison.origins import ORIGIN, origins_of
from reelcheck.datasets.imports.matching import Asked
from reelcheck.results.corrections import Corrections
from reelcheck.results.protocol import Protocol
from reelcheck.results.report import Report
from reelcheck.runs.answers import NO_ANSWERS
from reelcheck.runs.columns import (
    among,
    distinct,
    filtered,
    in_schema,
    looked_up,
    places_in,
    release_memory,
)
from reelcheck.runs.final_answers import MISSING, UNREADABLE
from reelcheck.runs.imported import ImportedAnswers, find_imported
from reelcheck.runs.output import ResultData, Results
from reelcheck.runs.plan import Plan
from reelcheck.runs.questions import QUESTION_COLUMNS
from reelcheck.runs.sealing import open_decision
from reelcheck.spec.evaluation import named_models

# These describe a model's calls. They are measurements, not settings in which two runs differ.
_MEASURED = {"median_letter_mass", "calls_with_absent_letters", "calls", "seconds", "cost_usd"}
_LOST = {MISSING, UNREADABLE, "failed"}

# One model's final answers to the labelled questions. Routing's answers have no scores.
GRADED = pa.schema(
    {
        **dict.fromkeys(("question_id", "group_id", "split", "letter"), pa.string()),
        **dict.fromkeys(("original_score", "score"), pa.float64()),
        "correct": pa.bool_(),
        # The model was never heard, so nothing shows whether it would have been right.
        "is_lost": pa.bool_(),
        **ORIGIN,
    }
)
NONE_GRADED = GRADED.empty_table()
_QUESTIONS = pa.schema(
    [
        *QUESTION_COLUMNS,
        *(("prompt", pa.string()), ("subtitle_checksum", pa.string())),
        ("subtitle_offset", pa.float64()),
    ]
)


@dataclass(frozen=True)
class GradedRun:
    """One side of a comparison."""

    name: str
    labels: Mapping[str, str]
    models: dict[str, pa.Table]  # of `GRADED`, and all with the same questions
    questions: pa.Table  # as in questions.parquet, and empty for `reelcheck check`
    settings: Mapping[str, str]
    old_names: Mapping[str, str] = field(default_factory=dict)  # of models that were renamed
    is_repeat: bool = False  # an earlier attempt finished it, and this one made no call
    protocol: Protocol | None = None  # unknown for `reelcheck check`
    rows_left_out: int = 0
    corrections: Corrections | None = None  # only if they change a label
    # An import has no `questions`, only what its files tell of the labelled ones.
    asked: Sequence[Asked] = ()
    ungrouped: Set[str] = frozenset()  # the labelled questions whose video is unknown

    @property
    def imported(self) -> bool:
        return bool(self.asked)

    def answers_of(self, model: str) -> pa.Table:
        """Return the model's graded answers, which are none if the run has no such model."""
        return self.models.get(model, NONE_GRADED)

    def protocol_behind(self, model: str) -> Protocol | None:
        return self.protocol.of_model(self.old_names.get(model, model)) if self.protocol else None


def read_graded(results: Results) -> GradedRun:
    """Read a finished result and grade it."""
    report = results.report()
    return grade(results, report, results.data(report, NO_ANSWERS))


def grade(results: Results, report: Report, data: ResultData) -> GradedRun:
    """Grade every model's final answers against the labels."""
    models = _graded_answers(results, data)
    name = report.run or results.folder.uri
    if imported := None if data.plan else find_imported(results.folder):
        return GradedRun(
            name,
            data.labels,
            models,
            _QUESTIONS.empty_table(),
            dict(_flattened(_settings_of_import(imported))),
            asked=[one for one in imported.asked if one.question_id in data.labels],
            ungrouped=imported.ungrouped & data.labels.keys(),
        )
    settings = _settings(data.plan, report) if data.plan else _settings_of_check(results, report)
    corrections = data.plan.corrections if data.plan else None
    return GradedRun(
        name,
        data.labels,
        models,
        in_schema(_QUESTIONS, data.questions.table),
        dict(_flattened(settings)),
        protocol=protocol_of(data.plan) if data.plan else None,
        rows_left_out=report.rows_left_out,
        corrections=corrections if corrections and corrections.changes_labels else None,
    )


def _graded_answers(results: Results, data: ResultData) -> dict[str, pa.Table]:
    """Return each model's table of `GRADED`. They share the columns that describe a question."""
    final, names, models = data.answers, distinct(data.answers["model"]), {}
    first = filtered(final, among(final["model"], names[:1]))  # every model has every question
    gold = looked_up(first["question_id"], data.labels)
    about = first.select(["question_id", "group_id", "split"]).filter(gold.is_valid())
    ids, gold = about["question_id"], gold.drop_null()
    release_memory()
    origins = origins_of(data.plan, results.manifest(), names, ids) if data.plan else {}
    for model in names:
        own = filtered(final, among(final["model"], [model]))
        places = places_in(ids, own["question_id"])
        own = own.select(["letter", "outcome", "original_score", "score"]).take(places)
        models[model] = in_schema(
            GRADED,
            about,
            **{name: own[name] for name in ("letter", "original_score", "score")},
            correct=pc.fill_null(pc.equal(own["letter"], gold), False),
            is_lost=among(own["outcome"], _LOST),
            **origins.get(model, {}),
        )
    return models


def _settings(plan: Plan, report: Report) -> dict[str, Any]:
    panel = {name: model.model_dump(exclude=_MEASURED) for name, model in report.panel.items()}
    for name, settings in panel.items():  # from the plan, as release 0.1's reports lack them
        settings["requestSettings"] = plan.sources[name].request_settings
    protocol = protocol_of(plan)
    seen = protocol.of_model(*named_models(plan.panel, None)).frames.values()
    views = {view: one.count or one for own in seen for view, one in own.items() if not one.clip}
    return {
        "reelcheck": report.reelcheck_version,
        "panel": panel,
        "views": views,
        "promptColumn": protocol.prompt_column,
        "answeredBy": {name: list(stage.model_versions) for name, stage in report.stages.items()},
        "datasetCommits": list(report.dataset_commits.values()),
        **plan.model_dump(include={"routing", "target_check"}),
        "dataset": plan.dataset.model_dump(exclude={"views"}),  # they are in `views`
    }


def _settings_of_check(results: Results, report: Report) -> dict[str, Any]:
    responses, outcome = open_decision(results.folder)
    check = outcome.decision.settings.model_dump()
    return {
        "reelcheck": report.reelcheck_version,
        "panel": {
            model: {"views": list(views), **{v: setup.model_dump() for v, setup in views.items()}}
            for model, views in responses.given_setups().items()
        },
        "targetCheck": check | {"development": [use.name for use in outcome.decision.development]},
    }


def _settings_of_import(imported: ImportedAnswers) -> dict[str, Any]:
    return {"imported": {file.tool: file.settings for file in imported.sources.files}}


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None and value != []:
            yield prefix + name, ", ".join(map(str, value if isinstance(value, list) else [value]))
