"""Every table of a report, by name."""

from collections.abc import Iterator, Mapping
from typing import Any

from reelcheck.report.data_table import Column, DataTable
from reelcheck.report.routing_tables import escalation_tables, routing_tables
from reelcheck.report.study_tables import study_tables
from reelcheck.results import formatting as f
from reelcheck.results.benchmark import Benchmark
from reelcheck.results.comparison import Comparison
from reelcheck.results.report import Figures, ModelResult, Reliability, Report

_MODEL: Column = ("model", "Model")
_QUESTIONS: Column = ("questions", "Questions", f.whole)
_BY_SCORE: list[Column] = [
    ("score", "Score"),
    ("aurc", "AURC", f.decimal),
    ("auroc", "AUROC", f.decimal),
    ("risk_at_half", "Risk at 50% coverage", f.fraction),
    ("ece", "ECE", f.decimal),
    ("brier", "Brier", f.decimal),
]
_AURCS_AND_GAIN: list[Column] = [
    ("aurc_original", "AURC, own confidence", f.decimal),
    ("aurc", "AURC, score", f.decimal),
    ("gain", "Gain", f.percent),
]
_BEFORE_AND_AFTER: list[Column] = [("before", "Before"), ("after", "After")]
_CHANGE: list[Column] = [
    ("points", "Change, points", f.points),
    ("interval", "95% interval", f.points_interval),
    ("p_value", "p, corrected", f.p_value),
    ("verdict", "Verdict"),
    ("detectable", "Smallest detectable change", f.size),
]


def tables_of(report: Report) -> dict[str, DataTable]:
    """Return the report's tables that have rows, by name."""
    tables = [
        *(_check_tables(report.reliability) if report.reliability else ()),
        *(comparison_tables(report.regression) if report.regression else ()),
        *(_benchmark_tables(report.benchmark) if report.benchmark else ()),
        *(routing_tables(report.routing) if report.routing else ()),
        *(escalation_tables(report.escalation) if report.escalation else ()),
        *study_tables(report.studies),
        *_run_tables(report),
        DataTable(
            "model-pairs",
            [
                *(("first", "From"), ("second", "To"), _QUESTIONS),
                *(("before", "Accuracy, from", f.fraction), ("after", "Accuracy, to", f.fraction)),
                *_CHANGE,
            ],
            [dict(pair) | dict(pair.change) for pair in report.model_pairs],
        ),
    ]
    return {table.name: table for table in tables if table.rows}


def comparison_tables(comparison: Comparison) -> Iterator[DataTable]:
    level = f.fraction if comparison.metric == "accuracy" else f.decimal
    yield DataTable(
        "regression",
        [
            *(_MODEL, ("baseline", "Baseline"), _QUESTIONS),
            *(("before", "Before", level), ("after", "After", level), *_CHANGE),
            *(("now_right", "Now right", f.whole), ("now_wrong", "Now wrong", f.whole)),
        ],
        _named("model", comparison.models),
    )
    yield DataTable(
        "differences",
        [("baseline", "Baseline"), ("setting", "Setting"), *_BEFORE_AND_AFTER],
        list(map(dict, comparison.differences)),
    )
    yield DataTable(
        "flips",
        [_MODEL, ("question_id", "Question"), *_BEFORE_AND_AFTER, ("now", "Now")],
        [dict(flip) | {"now": "right" if flip.now_right else "wrong"} for flip in comparison.flips],
    )


def _named(key: str, schemas: Mapping[Any, Any]) -> list[dict[str, Any]]:
    return [dict(schema) | {key: name} for name, schema in schemas.items()]


def _check_tables(check: Reliability) -> Iterator[DataTable]:
    models = _named("model", check.models)
    yield DataTable(
        "models",
        [
            *(_MODEL, ("selected", "Score")),
            ("labelled_accuracy", "Accuracy, all labelled", f.fraction),
            ("accuracy", "Accuracy, test", f.fraction),
            *_AURCS_AND_GAIN,
            ("interval", "95% interval", f.interval),
        ],
        [row | {"interval": None} if row["selected"] == "original" else row for row in models],
    )
    yield DataTable(
        "decisions",
        [
            *(_MODEL, ("reason", "Why"), ("pilot_videos", "Pilot videos", f.whole)),
            ("agreeing_folds", "Same choice in 10 reshuffles †", f.whole),
        ],
        models,
    )
    yield DataTable(
        "candidates",
        [
            *(_MODEL, ("candidate", "Candidate"), ("pilot_gain", "Pilot gain", f.percent)),
            ("lower_bound", "Lower bound", f.percent),
            ("required_bound", "Must exceed", f.percent),
        ],
        [
            row | {"model": name}
            for name, model in check.models.items()
            for row in _named("candidate", model.candidates)
        ],
    )
    yield DataTable(
        "thresholds",
        [
            *(_MODEL, ("score", "Accept from", f.score)),
            *(("coverage", "Pilot coverage", f.fraction), ("risk", "Pilot risk", f.fraction)),
            ("bound", "Upper bound on risk", f.fraction),
            ("test_coverage", "Test coverage", f.fraction),
            ("test_risk", "Test risk", f.fraction),
        ],
        [
            dict(model.threshold)
            | {f"test_{key}": getattr(model.accepted, key, None) for key in ("coverage", "risk")}
            | {"model": name}
            for name, model in check.models.items()
            if model.threshold
        ],
    )
    judged = {name: model for name, model in check.models.items() if model.questions}
    yield DataTable(
        "scores",
        [_MODEL, *_BY_SCORE],
        [
            row | {"model": name}
            for name, model in judged.items()
            for row in _by_score(model, model)
        ],
    )
    tasks = sorted((task, name) for name, model in judged.items() for task in model.tasks)
    yield DataTable(
        "tasks",
        [
            *(("task", "Task"), _MODEL, _QUESTIONS, ("accuracy", "Accuracy", f.fraction)),
            *_AURCS_AND_GAIN,
        ],
        [dict(judged[name].tasks[task]) | {"task": task, "model": name} for task, name in tasks],
    )
    yield DataTable(
        "task-scores",
        [("task", "Task"), _MODEL, *_BY_SCORE],
        [
            row | {"task": task, "model": name}
            for task, name in tasks
            for row in _by_score(judged[name], judged[name].tasks[task])
        ],
    )


def _by_score(model: ModelResult, figures: Figures) -> Iterator[dict[str, Any]]:
    suffixes = {"own confidence": "_original"}
    suffixes |= {model.selected: ""} if model.selected != "original" else {}
    suffixes |= {"calibrated": "_calibrated"} if figures.ece_calibrated is not None else {}
    for score, suffix in suffixes.items():
        row = {key: getattr(figures, key + suffix, None) for key, *_ in _BY_SCORE}
        yield row | {"score": score}


def _benchmark_tables(benchmark: Benchmark) -> Iterator[DataTable]:
    first = next(iter(benchmark.models.values()))
    yield DataTable(
        "benchmark",
        [
            *(_MODEL, *((metric, metric, f.exact_fraction) for metric in first.metrics)),
            ("unanswered", "Unanswered", f.whole),
            *([("submission", "Submission")] if first.submission else []),
        ],
        [row | row["metrics"] for row in _named("model", benchmark.models)],
    )
    yield DataTable(
        "benchmark-parts",
        [
            *(("by", "By"), ("part", "Part"), _QUESTIONS),
            *((f"model:{name}", name, f.exact_fraction) for name in benchmark.models),
        ],
        [
            {f"model:{name}": m.breakdowns[by][value].score for name, m in benchmark.models.items()}
            | {"by": by.replace("_", " "), "part": value, "questions": part.questions}
            for by, parts in first.breakdowns.items()
            for value, part in parts.items()
        ],
    )


def _answered_by(stage: Mapping[str, Any]) -> list[str]:
    versions = (f"{version} ({count})" for version, count in stage["model_versions"].items())
    return [*versions, *stage["servers"]]


def _run_tables(report: Report) -> Iterator[DataTable]:
    panel = _named("name", report.panel)
    stages = [row | {"calls": row["replies"]} for row in _named("name", report.stages)]
    yield DataTable(
        "cost",
        [
            *(("name", "Model"), ("calls", "Calls", f.whole), ("seconds", "Time", f.duration)),
            *(("seconds_each", "Time per call", f.duration), ("cost_usd", "API cost", f.price)),
        ],
        [
            row | {"seconds_each": row["seconds"] / row["calls"] if row["calls"] else None}
            for row in (*panel, *stages)
        ],
    )
    yield DataTable(
        "stages",
        [
            *(("name", "Stage"), ("provider", "Provider"), ("model", "Model requested")),
            *(("answered_by", "Answered by"), ("input", "Input tokens", f.whole)),
            *(("cached_input", "Cache read", f.whole), ("cache_write", "Cache written", f.whole)),
            ("output", "Output tokens", f.whole),
        ],
        [row | dict(row["usage"]) | {"answered_by": _answered_by(row)} for row in stages],
    )
    yield DataTable(
        "panel",
        [
            *(("name", "Model"), ("model", "Checkpoint"), ("revision", "Revision")),
            *(("precision", "Precision"), ("frame_size", "Frame size", f.whole)),
            *(("routes", "Route"), ("devices", "Device")),
            ("median_letter_mass", "Median probability on letters", f.fraction),
        ],
        panel,
    )
    yield DataTable(
        "failures",
        [("video", "Video"), ("cause", "Cause"), _QUESTIONS, ("calls", "Calls", f.whole)],
        [dict(item) | {"questions": len(item.question_ids)} for item in report.failures],
    )
    yield DataTable(
        "quirks",
        [("rule", "Rule"), _QUESTIONS, ("examples", "Such as")],
        list(map(dict, report.quirks)),
    )
