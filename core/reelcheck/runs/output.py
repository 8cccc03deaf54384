"""A finished result, whether it lies in the store or in an output folder."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import pyarrow as pa

from reelcheck.errors import InputError, IntegrityError, NewerFormatError
from reelcheck.reliability.development import LabelledRun
from reelcheck.results.report import Report
from reelcheck.results.suite import SuiteReport
from reelcheck.runs.answers import calls_in
from reelcheck.runs.audit_files import PROBES, SUSPECTS, SUSPECTS_CSV
from reelcheck.runs.final_answers import final_answers_in, released_answers_file
from reelcheck.runs.imported import find_imported
from reelcheck.runs.labels import open_labels
from reelcheck.runs.plan import Plan, read_plan, read_questions_in
from reelcheck.runs.questions import PlannedQuestions
from reelcheck.runs.released_files import marked, usual_files
from reelcheck.runs.released_results import released_checksums
from reelcheck.runs.result_files import listed_checksums, replace_result, require_room
from reelcheck.runs.sealing import LABEL_FILES, read_responses_table, read_seal, unseal
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store, try_as_folder
from reelcheck.store.checked import CheckedFolder, Expected, explained
from reelcheck.store.documents import find_document, read_document, read_sealed
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.manifest import Manifest

NO_QUESTIONS = PlannedQuestions.of([])
_WRITE_AGAIN = (
    "To replace the folder's results, repeat the `reelcheck run` or `reelcheck check` that wrote "
    "them. No stored answer is computed again."
)


@dataclass(frozen=True)
class ResultData:
    """The per-question data behind a report. `reelcheck check` has no plan and no questions."""

    plan: Plan | None
    questions: PlannedQuestions
    labels: Mapping[str, str]
    answers: pa.Table  # the final ones
    calls: pa.Table


@dataclass(frozen=True)
class Results:
    """The files of one result. Each is checked as it is read, and none is stored until `save`."""

    folder: CheckedFolder
    planned: CheckedFolder  # holds the plan, the questions and the labels
    run: Run | None = None

    @classmethod
    def of(cls, run: Run, manifest: str) -> "Results":
        """Open one of a stored run's results."""
        planned = _checked(run.store, partial(_planned_checksums, run), layout.RUN_AGAIN)
        folder = run.results(manifest)

        def expected() -> Expected:
            return {**_result_checksums(folder, run.store), layout.MANIFEST: [manifest]}

        return cls(_checked(folder, expected, layout.RUN_AGAIN), planned, run)

    @classmethod
    def at(cls, folder: Store) -> "Results":
        """Open the result in an output folder."""
        checked = _checked(folder, partial(_result_checksums, folder, folder), _WRITE_AGAIN)
        return cls(checked, checked)

    def blank(self) -> "Results":
        """Return an empty result, which takes the place of this one when it is saved."""
        folder = CheckedFolder(self.folder.store)
        return Results(folder, self.planned if self.run else folder, self.run)

    def to_redraw(self) -> "Results":
        """Return a copy of this result without the files that are drawn from the others."""
        copy, drawn = self.blank(), (f"{layout.TABLES}/", layout.REPORT_HTML, layout.CACHE)
        kept = [key for key in self.folder.list() if not key.startswith(drawn)]
        copy.folder.unsaved.update(self.folder.read_all(kept))
        return copy

    def reuse_from(self, earlier: "Results") -> None:
        """Take over an earlier result's slow studies, if they are whole and of this decision."""
        with suppress(IntegrityError, NewerFormatError):  # they are then computed again
            if earlier.folder.get(layout.SEAL) == self.folder.get(layout.SEAL):
                keys = [key for key in earlier.folder.list() if key.startswith(layout.STUDIES)]
                self.folder.unsaved.update(earlier.folder.read_all(keys))

    def save(self, *, redrawn: bool = False, inputs: Iterable[str] = ()) -> None:
        """Store all that was written to a `blank` or `to_redraw` result, in place of the old."""
        store, files = self.folder.store, self.folder.unsaved
        replace_result(store, files, in_store=bool(self.run), redrawn=redrawn, inputs=inputs)

    def require_unmixed(self) -> None:
        """Raise if the folder also holds a file of another result."""
        if others := marked(self.folder.store) - set(self.folder.list()):
            uri = f"{self.folder.uri}/{min(others)}"
            message = f"{uri} belongs to another result than {layout.REPORT_JSON} does"
            raise IntegrityError(message, uri, self.folder.way_out)

    def report(self) -> Report:
        return read_document(self.folder, layout.REPORT_JSON, Report)

    def table(self, key: str) -> pa.Table:
        return parquet.read(self.folder, key)

    def manifest(self) -> Manifest:
        uri = f"{self.folder.uri}/{layout.MANIFEST}"
        return Manifest(read_sealed(self.folder, layout.MANIFEST), uri)

    def as_development(self, name: str) -> LabelledRun:
        """Return the responses and the labels, for use as a development run."""
        if self.report().reliability is None:
            raise InputError(f"development run {name} has no panel that gave probabilities")
        opened = unseal(self.folder, self.planned)
        return LabelledRun(name, opened.responses, opened.labels)

    def plan(self, report: Report) -> Plan | None:
        """Read the plan of the run that the report names, if it names one."""
        if report.run is None:
            return None
        return read_document(self.planned, layout.PLAN, Plan, report.run.partition("@")[2])

    def data(self, report: Report, calls: pa.Table | None = None) -> ResultData:
        """Read the data behind this result's report. The calls are read unless they are given."""
        plan = self.plan(report)
        stored = {
            layout.GENERATED: report.generating and calls is None,
            layout.PREDICTIONS: report.reliability,
            layout.ROUTING: report.routing,
            layout.ESCALATION: report.escalation,
        }
        tables = {key: self.table(key) for key in stored if stored[key]}
        if report.reliability and calls is None:
            tables[layout.RESPONSES] = read_responses_table(self.folder)
        calls = calls_in(tables) if calls is None else calls
        final = final_answers_in(tables | {layout.ANSWERS: self.answers(report)})
        if report.imported and (imported := find_imported(self.folder)):
            return ResultData(
                None, PlannedQuestions.of(imported.questions), imported.labels, final, calls
            )
        questions = read_questions_in(self.planned, plan) if plan else NO_QUESTIONS
        return ResultData(plan, questions, self._labels(plan), final, calls)

    def answers(self, report: Report) -> pa.Table:
        """Read answers.parquet. Release 0.1 wrote none, so its other tables stand in."""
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
        questions = read_questions_in(self.planned, plan) if plan else NO_QUESTIONS
        return released_answers_file(plan, questions, self._labels(plan), tables)

    def _labels(self, plan: Plan | None) -> dict[str, str]:
        checksums = plan.checksums if plan else read_seal(self.folder)
        pilot, test = (open_labels(self.planned, key, checksums[key]) for key in LABEL_FILES)
        return pilot | test


def holds_result(folder: Store) -> bool:
    """Return whether a result, or a part of one, was written to this folder."""
    signs = (layout.CHECKSUMS, layout.SEAL, layout.DECISION, layout.REPORT_JSON)
    return any(folder.get(key) is not None for key in signs)


def find_results(name: str, namespace: Namespace) -> Results:
    """Find the result that `name` means: an output folder, or a run as NAME or NAME@DIGEST."""
    folder = try_as_folder(name)
    if suite := find_document(folder, layout.SUITE_JSON, SuiteReport):
        folders = ", ".join(f"{name.rstrip('/')}/{d.name}" for d in suite.datasets if d.run)
        raise InputError(f"{name} holds a suite; name one of its datasets: {folders}")
    if holds_result(folder):
        return Results.at(folder)
    if "/" in name:
        raise InputError(f"{name} is not the output of `reelcheck run` or `reelcheck check`")
    run = namespace.find_run(name)
    return Results.of(run, run.require_finished())


def copy_results(run: Run, manifest: str, destination: Store) -> None:
    """Copy a run's results with its plan, questions and labels, so that the folder stands alone."""
    results = Results.of(run, manifest)
    files: dict[str, bytes] = {}
    for folder in (results.planned, results.folder):
        files |= folder.read_all([key for key in folder.list() if key != layout.CACHE])
    replace_result(destination, files, inputs=read_plan(run).dataset.locations.values())


def require_room_for(spec: EvaluationSpec, destination: Store) -> None:
    """Raise, before anything is paid for, if a user's file is in the way of a run's results."""
    keys = usual_files(of_run=True, with_check=bool(spec.panel and spec.panel.scoring))
    keys |= {layout.GENERATED} if spec.panel and spec.panel.generating else set()
    keys |= {SUSPECTS, SUSPECTS_CSV, *[PROBES] * bool(spec.panel and spec.panel.probes)}
    inputs = [location for dataset in spec.all_datasets for location in dataset.locations.values()]
    for dataset in spec.datasets:
        require_room(destination.at(str(dataset.name)), keys, inputs)
    index = {layout.SUITE_JSON, layout.SUITE_HTML, layout.SUITE_TABLE}
    require_room(destination, index if spec.datasets else keys, inputs)


def _checked(store: Store, find: Callable[[], Expected], way_out: str) -> CheckedFolder:
    return CheckedFolder(store, cache(explained(way_out)(find)), way_out)


def _result_checksums(folder: Store, planned: Store) -> Expected:
    return listed_checksums(folder) or released_checksums(folder, planned)


def _planned_checksums(run: Run) -> Expected:
    checksums = {layout.PLAN: run.digest, **read_plan(run).checksums}
    return {key: [checksum] for key, checksum in checksums.items()}
