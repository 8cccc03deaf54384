"""`run`, `load` and `compare`."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import get_args

from reelcheck.api.driver import ExecutorName, Order, drive
from reelcheck.api.environment import environment_kept
from reelcheck.api.results import Comparison, Result, SuiteComparison, SuiteResult
from reelcheck.api.specs import Spec, evaluation_of
from reelcheck.comparison.compare import compare_runs
from reelcheck.errors import InputError
from reelcheck.results.suite import SuiteDataset, SuiteReport
from reelcheck.runs.output import Results, find_results, holds_result
from reelcheck.runs.suites import find_suite
from reelcheck.spec.analysis import Metric, Regression
from reelcheck.spec.validation import parse_setting
from reelcheck.store import layout
from reelcheck.store.backends import open_store, try_as_folder
from reelcheck.store.documents import find_document
from reelcheck.store.layout import Namespace

Location = str | os.PathLike[str]
Loadable = Location | Result | SuiteResult


@environment_kept()
def run(
    spec: Spec,
    store: Location | None = None,
    output: Location | None = None,
    *,
    name: str | None = None,
    fresh: bool = False,
    executor: ExecutorName | None = None,
    address: str | None = None,
    quiet: bool = False,
    wait: bool = True,
) -> Result | SuiteResult:
    """Run or resume an Evaluation, as `reelcheck run` does, and return its result.

    `spec` is a YAML file's path, a dict or a spec object: a whole Evaluation, or only its spec.
    `name` replaces `metadata.name`, and `quiet` hides the progress. The other arguments are the
    command's options. The run has a process of its own, so it changes nothing in this one.
    With `wait=False`, a run that only waits for a vendor's batch raises `BatchPendingError`.
    """
    evaluation = evaluation_of(spec, name)
    if executor not in (None, *get_args(ExecutorName)):
        raise InputError(f"executor must be 'local' or 'ray', and is {executor!r}")
    namespace = _namespace(store, evaluation.metadata.namespace)
    destination = None if output is None else open_store(_text(output, "output")).uri
    order = Order(evaluation, namespace.root.uri, destination, executor, address, fresh, wait)
    outcome = drive(order, quiet=quiet)
    if outcome.manifest:
        return _stored(namespace, outcome.reference, outcome.manifest)
    return _load(outcome.reference, namespace)


@environment_kept()
def load(
    run: Loadable, store: Location | None = None, *, namespace: str = "default"
) -> Result | SuiteResult:
    """Open a finished result: NAME or NAME@DIGEST in the store, or an output folder."""
    if isinstance(run, Result | SuiteResult):
        return run
    reference = _text(run, "a run or its folder")
    # A path object never means a run's name.
    is_bare = isinstance(run, os.PathLike) and "/" not in reference
    return _load(f"./{reference}" if is_bare else reference, _namespace(store, namespace))


@environment_kept()
def compare(
    a: Loadable,
    b: Loadable,
    store: Location | None = None,
    *,
    namespace: str = "default",
    metric: Metric = "accuracy",
    models: Sequence[str] = (),
    min_drop: float = 0,
    not_worse_than: float | None = None,
    pairs: Mapping[str, str] | None = None,
) -> Comparison | SuiteComparison:
    """Say whether `b` is better or worse than `a`, as `reelcheck compare` does.

    `pairs` maps a model of `a` to the one of `b` that takes its place. A regression raises
    nothing: read `regressed`, or with `not_worse_than` read `passed`.
    """
    fields = {"metric": metric, "minDrop": min_drop, "notWorseThan": not_worse_than}
    watched = [models] if isinstance(models, str) else list(models)
    settings = parse_setting(Regression, fields | {"models": watched}, "the arguments")

    def compared(before: Result, after: Result) -> Comparison:
        paired = list(dict(pairs or {}).items())
        return Comparison(**dict(compare_runs(before._graded(), after._graded(), settings, paired)))

    old, new = (load(one, store, namespace=namespace) for one in (a, b))
    if isinstance(old, Result) and isinstance(new, Result):
        return compared(old, new)
    advice = "Compare one dataset at a time, as SUITE:DATASET or `suite.datasets[NAME]`."
    if isinstance(old, Result) or isinstance(new, Result):
        raise InputError(f"a suite can be compared only with a suite. {advice}")
    shared = old.datasets.keys() & new.datasets.keys()
    if alone := sorted({*old.datasets, *old.problems, *new.datasets, *new.problems} - shared):
        raise InputError(f"not both suites have results for {', '.join(alone)}. {advice}")
    return SuiteComparison({n: compared(old.datasets[n], new.datasets[n]) for n in old.datasets})


def _text(location: object, meaning: str) -> str:
    if not (isinstance(location, str | os.PathLike) and os.fspath(location)):
        raise InputError(f"{meaning} must be given as text or a path, and is {location!r:.80}")
    return str(os.fspath(location))


def _namespace(store: Location | None, name: str) -> Namespace:
    if store is None:
        store = os.environ.get("REELCHECK_STORE") or ".reelcheck"
    return Namespace(open_store(_text(store, "store")), name)


def _stored(namespace: Namespace, reference: str, manifest: str) -> Result:
    return Result(partial(Results.of, namespace.find_run(reference), manifest))


def _load(reference: str, namespace: Namespace) -> Result | SuiteResult:
    folder = try_as_folder(reference)
    if index := find_document(folder, layout.SUITE_JSON, SuiteReport):
        results = {d.name: Result(partial(Results.at, folder.at(d.name))) for d in _finished(index)}
        return _suite(index.name, folder.uri, index, results)
    if holds_result(folder):
        return Result(partial(Results.at, folder))
    if "/" not in reference and (found := find_suite(namespace, reference)):
        reference, index = found
        results = {
            d.name: _stored(namespace, str(d.run), str(d.manifest)) for d in _finished(index)
        }
        place = namespace.history(index.name).index(reference.partition("@")[2])
        return _suite(reference, place.uri, index, results)
    stored = find_results(reference, namespace).run
    assert stored
    return Result(partial(Results.of, stored, stored.require_finished()))


def _finished(index: SuiteReport) -> list[SuiteDataset]:
    return [dataset for dataset in index.datasets if dataset.run]


def _suite(run: str, folder: str, index: SuiteReport, results: Mapping[str, Result]) -> SuiteResult:
    problems = {d.name: d.problem or "" for d in index.datasets if not d.run}
    return SuiteResult(run, f"{folder}/{layout.SUITE_HTML}", results, problems)
