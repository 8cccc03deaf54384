"""`reelcheck compare`."""

from typing import Annotated, Literal

import typer

from reelcheck.errors import InputError
from reelcheck.store.backends import open_store
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.options import DEFAULT_STORE, NamespaceName, StoreUri, open_results

REGRESSED = 3
NOT_BETTER = 4

_BEFORE = "The baseline: a run's name or an output folder."
_METRIC = "Accuracy, or the AURC of the selected score or of the model's own confidence."
_MODEL = "Compare only this model. May be given several times."
_MIN_DROP = "The smallest drop, in points, that counts as a regression."
_BETTER = "Exit with 4 unless some model is better."
_OUTPUT = "A folder to write the comparison to, as JSON and CSV."

Metric = Literal["accuracy", "aurc", "aurcOriginal"]


def compare(
    before: Annotated[str, typer.Argument(metavar="A", help=_BEFORE)],
    after: Annotated[str, typer.Argument(metavar="B", help="The run or folder to compare with A.")],
    metric: Annotated[Metric, typer.Option(help=_METRIC)] = "accuracy",
    model: Annotated[list[str] | None, typer.Option(help=_MODEL)] = None,
    min_drop: Annotated[float, typer.Option(help=_MIN_DROP)] = 0,
    require_better: Annotated[bool, typer.Option("--require-better", help=_BETTER)] = False,
    output: Annotated[str | None, typer.Option(help=_OUTPUT)] = None,
    store: StoreUri = DEFAULT_STORE,
    namespace: NamespaceName = "default",
) -> None:
    """Say whether B is better or worse than A. Exits with 3 if a model has regressed."""

    with waiting("Comparing the runs"):
        from reelcheck.comparison.compare import compare as compare_runs
        from reelcheck.comparison.grading import read_graded
        from reelcheck.report.tables import comparison_tables
        from reelcheck.spec.analysis import Regression
        from reelcheck.spec.validation import parse_setting
        from reelcheck_cli.display.results import show_comparison

        fields = {"metric": metric, "models": model or [], "minDrop": min_drop}
        settings = parse_setting(Regression, fields, "the options")
        baseline = read_graded(open_results(before, store, namespace))
        run = read_graded(open_results(after, store, namespace))
        comparison = compare_runs(dict.fromkeys(run.models, baseline), run, settings)
    if not comparison.models or set(settings.models) - set(comparison.models):
        raise InputError(
            f"cannot compare {metric}: models are paired by name, and questions by id. "
            f"{baseline.name} has {', '.join(baseline.models)}, and {run.name} has "
            f"{', '.join(run.models)}. {' '.join(comparison.notes)}"
        )
    if output:
        folder = open_store(output)
        folder.put("comparison.json", comparison.to_bytes())
        for table in comparison_tables(comparison):
            folder.put(f"{table.name}.csv", table.csv)
    show_comparison(comparison)
    if comparison.regressed:
        raise typer.Exit(REGRESSED)
    if require_better and "better" not in (change.verdict for change in comparison.models.values()):
        raise typer.Exit(NOT_BETTER)
