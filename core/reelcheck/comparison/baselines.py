"""Finding a run's baseline in the store, where it outlives its Evaluation."""

from collections.abc import Iterator
from datetime import UTC, datetime

from reelcheck.comparison.compare import compare, pair, shared_questions, watched_models
from reelcheck.comparison.marks import Marked, read_marked
from reelcheck.comparison.schema import Comparison
from reelcheck.errors import InputError, IntegrityError
from reelcheck.finished import Results
from reelcheck.planning.plan import PinnedRun, read_plan
from reelcheck.schema import Document
from reelcheck.spec import ROUTED, SAMPLE1, EvaluationSpec, named_models
from reelcheck.spec_analysis import Regression
from reelcheck.store.layout import History, Namespace

MAX_RUNS_FOR_BEST = 400


def pin_baseline(spec: EvaluationSpec, namespace: Namespace, name: str) -> PinnedRun | None:
    """A baseline that cannot be used is refused before anything is paid for."""
    settings = spec.regression
    if settings is None or settings.baseline in ("previous", "best"):
        return None
    if settings.baseline == name:
        raise InputError(f"{name} would always mean this very run; give {name}@DIGEST")
    run = namespace.find_run(settings.baseline)
    pinned, plan = (
        PinnedRun(reference=run.reference, manifest=run.require_finished()),
        read_plan(run),
    )
    theirs = [*named_models(plan.panel, None), *([SAMPLE1, ROUTED] if plan.routing else [])]
    ours = [*named_models(spec.panel, None), *([ROUTED] if spec.routing else [])]
    if set(settings.models) - set(theirs) or not set(ours) & set(theirs):
        raise InputError(
            f"models are paired by name, and {run.reference} has {', '.join(theirs)}, "
            f"not {', '.join(settings.models or ours)}"
        )
    return pinned


def note_finished(series: History, run: PinnedRun) -> None:
    """The names alone hold the list, so that it takes one request to read."""
    if finished_runs(series)[:1] != [run]:
        key = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}_{run.reference}_{run.manifest}.json"
        series.finished.put(key, Document().to_bytes())


def compare_with_baseline(
    run: Marked, settings: Regression, pinned: PinnedRun | None, namespace: Namespace, series: str
) -> Comparison:
    candidates = [pinned] if pinned else _earlier(namespace.history(series), run.name)
    models, notes = watched_models(run, settings), []

    def readable() -> Iterator[Marked]:
        for candidate in candidates[:MAX_RUNS_FOR_BEST]:
            try:
                results = Results.of(namespace.find_run(candidate.reference), candidate.manifest)
                yield read_marked(results, results.report())
            except (InputError, IntegrityError) as error:
                notes.append(f"The earlier run {candidate.reference} was passed over: {error}.")

    if settings.baseline == "best":
        baselines = _best(readable(), run, settings)
    else:
        baselines = dict.fromkeys(models, first) if (first := next(readable(), None)) else {}
    comparison = compare(baselines, run, settings)
    return comparison.model_copy(update={"notes": [*notes, *comparison.notes]})


def _best(candidates: Iterator[Marked], run: Marked, settings: Regression) -> dict[str, Marked]:
    """For each model, the run that leads it by most on the questions that the two share."""
    best: dict[str, tuple[float, Marked]] = {}
    for before in candidates:
        for model in watched_models(run, settings):
            keys = shared_questions(before, run, model, settings.metric)
            # On a few shared questions, any run could lead by chance.
            if keys and 2 * len(keys) >= len(shared_questions(run, run, model, settings.metric)):
                lead = -pair(before, run, model, settings.metric, keys).improvement
                if model not in best or lead > best[model][0]:
                    best[model] = lead, before
    return {model: before for model, (_, before) in best.items()}


def _earlier(series: History, own: str) -> list[PinnedRun]:
    newest: dict[str, PinnedRun] = {}
    for run in finished_runs(series):
        newest.setdefault(run.reference, run)
    return [run for run in newest.values() if run.reference != own]


def finished_runs(series: History) -> list[PinnedRun]:
    """The newest first."""
    names = (key.removesuffix(".json").split("_") for key in reversed(series.finished.list()))
    return [PinnedRun(reference=n[1], manifest=n[2]) for n in names if len(n) == 3]
