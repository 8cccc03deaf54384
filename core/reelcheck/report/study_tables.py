"""The studies' tables."""

from collections.abc import Iterator

from reelcheck.report.data_table import Column, DataTable
from reelcheck.results import formatting as f
from reelcheck.results.studies import Studies

_COLUMNS: dict[str, list[Column]] = {
    "unanimity": [
        ("view", "View"),
        ("task", "Task"),
        ("questions", "Questions", f.whole),
        ("unanimous", "Unanimous", f.fraction_estimate),
        ("unanimous_and_wrong", "Unanimous and wrong", f.fraction_estimate),
        ("error_when_unanimous", "Wrong, of the unanimous", f.fraction_estimate),
        ("confidence_when_wrong", "Their confidence", f.fraction_estimate),
    ],
    "pilot-size": [
        ("share", "Pilot's share of videos", f.fraction),
        ("videos", "Videos", f.whole),
        ("decisions", "Decisions", f.whole),
        ("accepted", "Chose a learned score", f.whole),
        ("harmful", "Harmful", f.whole),
        ("gain", "Mean gain", f.percent),
    ],
    "panel-budget": [
        ("models", "Models"),
        ("views", "Views"),
        ("calls", "Calls per question", f.whole),
        ("frames", "Frames per question", f.whole),
        ("accepted", "Models with a learned score", f.whole),
        ("gain", "Mean gain", f.percent),
        ("unchecked_gain", "Gain of pilot-logistic, unchecked", f.percent),
    ],
    "leave-one-out": [
        ("dataset", "Left out"),
        ("questions", "Questions", f.whole),
        ("gain", "Mean gain", f.percent),
        ("gain_without_peers", "With copies for peers", f.percent),
        ("gain_with_shuffled_views", "With shuffled views", f.percent),
    ],
    "per-group": [
        ("task", "Task"),
        ("model", "Model"),
        ("pilot_videos", "Pilot videos", f.whole),
        ("selected", "Score chosen for the task"),
        ("questions", "Test questions", f.whole),
        ("gain", "Gain", f.percent),
        ("gain_of_sealed_score", "Gain of the run's score", f.percent),
    ],
}


def study_tables(studies: Studies) -> Iterator[DataTable]:
    baselines = studies.baselines or []
    models = list(baselines[0].models) if baselines else []
    yield DataTable(
        "baselines",
        [
            ("name", "Score"),
            ("gain", "Mean gain", f.percent_estimate),
            ("selected_lead", "The selected score's lead", f.percent_estimate),
            *((f"gain:{model}", model, f.percent) for model in models),
        ],
        [dict(row) | {f"gain:{m}": gain for m, gain in row.models.items()} for row in baselines],
    )
    for name, columns in _COLUMNS.items():
        rows = getattr(studies, name.replace("-", "_")) or []
        yield DataTable(name, columns, list(map(dict, rows)))
