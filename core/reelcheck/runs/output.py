"""A finished result, whether it lies in the store or in an output folder."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa

from reelcheck.errors import InputError, IntegrityError, NewerFormatError
from reelcheck.results.report import Report
from reelcheck.runs.answers import calls_in
from reelcheck.runs.final_answers import final_answers_in, released_answers_file
from reelcheck.runs.labels import open_labels
from reelcheck.runs.plan import Plan, PlannedQuestion, read_plan, read_questions_in
from reelcheck.runs.sealing import LABEL_FILES, read_seal
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store, delete_stale_tables, open_store
from reelcheck.store.documents import read_document, read_sealed
from reelcheck.store.layout import Namespace, Run

# Lets a finished run be repeated without computing its results again. See pipeline/repeat.py.
CACHE = "cache.json"


@dataclass(frozen=True)
class ResultData:
    """The per-question data behind a report. `reelcheck check` has no plan and no questions."""

    plan: Plan | None
    questions: Sequence[PlannedQuestion]
    labels: Mapping[str, str]
    answers: pa.Table


@dataclass(frozen=True)
class Results:
    """Where the files of one result are."""

    folder: Store
    planned: Store  # holds the plan, the questions and the labels
    run: Run | None = None

    @classmethod
    def of(cls, run: Run, manifest: str) -> "Results":
        return cls(run.results(manifest), run.store, run)

    def report(self) -> Report:
        return read_document(self.folder, layout.REPORT_JSON, Report)

    def table(self, key: str) -> pa.Table:
        return parquet.read(self.folder, key)

    def plan(self, report: Report) -> Plan | None:
        """Read the plan of the run that the report names, if it names one."""
        if report.run is None:
            return None
        return read_document(self.planned, layout.PLAN, Plan, report.run.partition("@")[2])

    def data(self, report: Report, calls: pa.Table | None = None) -> ResultData:
        """Read the data behind this result's report. The calls are read unless they are given."""
        plan = self.plan(report)
        stored = {
            layout.RESPONSES: report.reliability and calls is None,
            layout.PREDICTIONS: report.reliability,
            layout.ROUTING: report.routing,
            layout.ESCALATION: report.escalation,
        }
        tables = {key: self.table(key) for key in stored if stored[key]}
        calls = calls_in(tables) if calls is None else calls
        final = final_answers_in(tables | {layout.ANSWERS: self.answers(report)})
        questions = read_questions_in(self.planned, plan) if plan else []
        return ResultData(plan, questions, self._labels(plan), pa.concat_tables([calls, final]))

    def answers(self, report: Report) -> pa.Table:
        """Read answers.parquet. The first release wrote none, so its other tables stand in."""
        if report.accuracy is not None:
            return self.table(layout.ANSWERS)
        plan = self.plan(report)
        stored = {
            layout.MANIFEST: plan,
            layout.RESPONSES: not plan,
            layout.PREDICTIONS: report.reliability,
            layout.ROUTING: report.routing,
            layout.ESCALATION: report.escalation,
        }
        tables = {key: self.table(key) for key in stored if stored[key]}
        questions = read_questions_in(self.planned, plan) if plan else []
        return released_answers_file(plan, questions, self._labels(plan), tables)

    def _labels(self, plan: Plan | None) -> dict[str, str]:
        checksums = plan.checksums if plan else read_seal(self.folder)
        pilot, test = (open_labels(self.planned, key, checksums[key]) for key in LABEL_FILES)
        return pilot | test


def find_results(name: str, namespace: Namespace) -> Results:
    """Find the result that `name` means: an output folder, or a run as NAME or NAME@DIGEST."""
    folder = open_store(name)
    if any(folder.get(key) for key in (layout.SEAL, layout.DECISION, layout.REPORT_JSON)):
        return Results(folder, folder)
    if "/" in name:
        raise InputError(f"{name} is not the output of `reelcheck run` or `reelcheck check`")
    run = namespace.find_run(name)
    return Results.of(run, run.require_finished())


def copy_results(run: Run, manifest: str, destination: Store) -> None:
    """Copy a run's results with its plan, questions and labels, so that the folder stands alone."""
    results = run.results(manifest)
    sources = dict.fromkeys((layout.PLAN, *sorted(read_plan(run).checksums)), run.store)
    sources |= {key: results for key in results.list() if key != CACHE}
    for key in _submissions_in(destination) - sources.keys():
        destination.delete(key)
    for key, source in sources.items():
        put_if_changed(destination, key, read_sealed(source, key))
    delete_stale_tables(destination, layout.TABLES, sources)


def _submissions_in(folder: Store) -> set[str]:
    """Return the submission files of an earlier result in this folder, as its report lists them."""
    with suppress(IntegrityError, NewerFormatError):
        if benchmark := Results(folder, folder).report().benchmark:
            listed = {key for model in benchmark.models.values() for key in model.submission}
            present = {f"{layout.SUBMISSIONS}/{k}" for k in folder.at(layout.SUBMISSIONS).list()}
            return listed & present
    return set()


def put_if_changed(store: Store, key: str, content: bytes) -> None:
    """Write an object unless it already has this content. A write costs far more than a read."""
    if store.get(key) != content:
        store.put(key, content)
