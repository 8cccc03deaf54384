"""Finding a run's baseline in the store, where it outlives its Evaluation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from reelcheck.comparison.compare import compare
from reelcheck.comparison.grading import GradedRun, read_graded
from reelcheck.comparison.pairing import Pairing, counted, watched_models
from reelcheck.comparison.wording import passed_over
from reelcheck.errors import InputError, IntegrityError
from reelcheck.results.comparison import Comparison
from reelcheck.runs.answers import NO_ANSWERS
from reelcheck.runs.history import finished_runs
from reelcheck.runs.output import Results
from reelcheck.runs.plan import PinnedRun, read_plan
from reelcheck.spec.analysis import Regression
from reelcheck.spec.evaluation import ROUTED, SAMPLE1, EvaluationSpec, named_models
from reelcheck.store.layout import Namespace, RunHistory

MAX_RUNS_FOR_BEST = 400


def pin_baseline(spec: EvaluationSpec, namespace: Namespace, name: str) -> PinnedRun | None:
    """Return the run that the spec names as its baseline, if it names one.

    This is part of planning, so that an unusable baseline is refused before anything is paid for.
    """
    settings = spec.regression
    if settings is None or settings.baseline in ("previous", "best"):
        return None
    if settings.baseline == name:
        raise InputError(f"{name} would always mean this very run; give {name}@DIGEST")
    run = namespace.find_run(settings.baseline)
    pinned = PinnedRun(reference=run.reference, manifest=run.require_finished())
    # Reading raises if it is damaged. Grading it would take the driver far more memory.
    results = Results.of(run, pinned.manifest)
    results.data(results.report(), NO_ANSWERS)
    results.manifest()
    plan = read_plan(run)
    theirs = [*named_models(plan.panel, None), *([SAMPLE1, ROUTED] if plan.routing else [])]
    ours = [*named_models(spec.panel, None), *([ROUTED] if spec.routing else [])]
    if set(settings.models) - set(theirs) or not set(ours) & set(theirs):
        raise InputError(
            f"models are paired by name, and {run.reference} has {', '.join(theirs)}, "
            f"not {', '.join(settings.models or ours)}"
        )
    return pinned


def compare_with_baseline(
    run: GradedRun,
    settings: Regression,
    pinned: PinnedRun | None,
    namespace: Namespace,
    series: str,
) -> Comparison:
    """Compare a run with the pinned baseline, or with the previous or best run of its series."""
    candidates = [pinned] if pinned else _earlier(namespace.history(series), run.name)
    notes, damaged = [], []

    def readable() -> Iterator[GradedRun]:
        for candidate in candidates[:MAX_RUNS_FOR_BEST]:
            try:
                earlier = namespace.find_run(candidate.reference)
                yield _sharing_questions(read_graded(Results.of(earlier, candidate.manifest)), run)
            except InputError as error:  # it was removed
                notes.append(passed_over(candidate.reference, error))
            except IntegrityError as error:
                damaged.append(passed_over(candidate.reference, error))

    runs, best = readable(), None
    if (newest := next(runs, None)) and settings.baseline == "best":
        best = _best(chain([newest], runs), run, settings)
    return compare(newest, run, settings, best, notes, damaged)


def _sharing_questions(before: GradedRun, run: GradedRun) -> GradedRun:
    """Return `before` without second copies of the questions and labels, which seldom change."""
    if before.questions.equals(run.questions):
        before = replace(before, questions=run.questions)
    return replace(before, labels=run.labels) if before.labels == run.labels else before


def _best(
    candidates: Iterable[GradedRun], run: GradedRun, settings: Regression
) -> dict[str, GradedRun]:
    """Return each model's best earlier run, judged on the questions that it shares with `run`."""
    best: dict[str, tuple[float, GradedRun]] = {}
    for model, lead, before in chain.from_iterable(map(partial(_leads, run, settings), candidates)):
        if model not in best or lead > best[model][0]:
            best[model] = lead, before
    return {model: before for model, (_, before) in best.items()}


def _leads(
    run: GradedRun, settings: Regression, before: GradedRun
) -> Iterator[tuple[str, float, GradedRun]]:
    """Yield each model, its lead over `run`, and `before` with only that model's answers.

    Each model's best may be in another run, and that many whole runs might not fit in memory.
    """
    for model in watched_models(run, settings):
        pairing = Pairing(before, run, model, settings.metric)
        # On a few shared questions, any run could lead by chance.
        if 2 * pairing.compared >= counted(run, model, settings.metric).sum() > 0:
            own = replace(before, models={model: before.models[model]})
            yield model, -pairing.pairs.improvement, own


def _earlier(series: RunHistory, own: str) -> list[PinnedRun]:
    newest: dict[str, PinnedRun] = {}
    for run in finished_runs(series):
        newest.setdefault(run.reference, run)
    return [run for run in newest.values() if run.reference != own]
