"""Opening the runs, folders and suites that a table is made of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from reelcheck.comparison.grading import GradedRun, grade
from reelcheck.results.accuracy import ModelAccuracy
from reelcheck.results.report import Report
from reelcheck.results.suite import SuiteDataset, SuiteReport
from reelcheck.runs.accuracy import accuracy_of
from reelcheck.runs.answers import NO_ANSWERS
from reelcheck.runs.output import Results, find_results, holds_result
from reelcheck.runs.suites import find_suite
from reelcheck.store import layout
from reelcheck.store.backends import try_as_folder
from reelcheck.store.documents import find_document
from reelcheck.store.layout import Namespace

_NAMELESS_FILES = ("questions", "test", "val", "data")


@dataclass(frozen=True, eq=False)
class Source:
    """One dataset's result. `label` is the run, folder or suite as the user gave it."""

    label: str
    run: GradedRun
    accuracy: dict[str, ModelAccuracy]
    benchmark: str
    is_named: bool  # the user gave the dataset its name, as in a suite
    is_known: bool  # the name is a benchmark's, and not only a file's
    limit: str | None
    revisions: dict[str, str]
    questions: int  # with or without a gold
    not_asked: int  # the questions of `import --questions` that the files lack


def open_sources(names: Sequence[str], namespace: Namespace) -> tuple[list[Source], list[str]]:
    """Return each distinct result with labels, and a sentence for each that is left out."""
    sources: dict[object, Source] = {}
    notes = []
    for name in dict.fromkeys(names):
        for results in _results_of(name, namespace):
            if isinstance(results, SuiteDataset):
                notes.append(f"{name} has no results for {results.name}: {results.problem}")
                continue
            report = results.report()
            source = _source(name, results, report)
            if not source.accuracy:
                notes.append(f"{name} has no labelled question of {source.benchmark}.")
                continue
            notes += report.imported.other_figures if report.imported else ()
            # A run and its output folder are one result, unless failed calls were made up since.
            content = results.folder.get(layout.MANIFEST) if report.run else None
            sources.setdefault((source.run.name, content), source)
    return list(sources.values()), list(dict.fromkeys(notes))


def _results_of(name: str, namespace: Namespace) -> Iterator[Results | SuiteDataset]:
    """Yield the result of each dataset, or the entry of a suite's dataset that has none."""
    folder = try_as_folder(name)
    if folder.get(layout.SUITE_JSON) is not None:
        suite = find_document(Results.at(folder).folder, layout.SUITE_JSON, SuiteReport)
        for dataset in suite.datasets if suite else ():
            yield Results.at(folder.at(dataset.name)) if dataset.run else dataset
    elif not ("/" in name or ":" in name or holds_result(folder)) and (
        found := find_suite(namespace, name)
    ):
        yield from map(partial(_of_stored_suite, namespace), found[1].datasets)
    else:
        yield find_results(name, namespace)


def _of_stored_suite(namespace: Namespace, dataset: SuiteDataset) -> Results | SuiteDataset:
    if dataset.run and dataset.manifest:
        return Results.of(namespace.find_run(dataset.run), dataset.manifest)
    return dataset


def _source(label: str, results: Results, report: Report) -> Source:
    data = results.data(report, NO_ANSWERS)
    # Release 0.1 stored no accuracy.
    accuracy = accuracy_of(results.answers(report)) if report.accuracy is None else report.accuracy
    own_name = known = limit = None
    fallback = PurePosixPath(results.folder.uri).name
    if data.plan:
        dataset = data.plan.dataset
        own_name, known = dataset.name, None if dataset.format == "table" else dataset.format
        fallback = PurePosixPath(dataset.questions or "").name.partition(".")[0]
        fallback = data.plan.name if fallback in ("", *_NAMELESS_FILES) else fallback
        limit = f"{dataset.limit:,} video{'s' * (dataset.limit != 1)}" if dataset.limit else None
    elif report.imported:
        known, limit = report.imported.dataset, report.imported.limit
        own_name = known if report.imported.is_named else None
    elif report.dataset:
        own_name = report.dataset.name
    return Source(
        label,
        grade(results, report, data),
        accuracy,
        benchmark=own_name or known or fallback,
        is_named=bool(own_name),
        is_known=bool(own_name or known),
        limit=limit,
        revisions={name: f"{one.model}@{one.revision}" for name, one in report.panel.items()},
        questions=report.imported.questions if report.imported else len(data.questions),
        not_asked=report.imported.not_asked if report.imported else 0,
    )
