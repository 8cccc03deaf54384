"""What `run`, `load` and `compare` return."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import pyarrow as pa

from reelcheck.api.tables import Table, accuracy_table, by_dataset, change_table
from reelcheck.comparison.grading import GradedRun, read_graded
from reelcheck.errors import InputError
from reelcheck.results import comparison
from reelcheck.results.flat_metrics import flat_metrics
from reelcheck.runs.accuracy import accuracy_of
from reelcheck.runs.audit_files import PROBES, SUSPECTS, probes_file, ranked_labels, stored_probes
from reelcheck.runs.output import Results
from reelcheck.store import layout

# Two results can have the same answers, and differ in their probabilities or probes.
_IDENTIFYING = (layout.SEAL, layout.MANIFEST, SUSPECTS, PROBES)


def _checksums(files: Results) -> set[tuple[str, str]]:
    expected = files.folder.expected()
    return {(key, checksum) for key in _IDENTIFYING for checksum in expected.get(key, ())}


class _Shown:
    """Shows itself as a table, in a notebook and at a prompt."""

    def _table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


class Result(_Shown):
    """The result of one dataset. `answers` is answers.parquet, and `report` is report.json."""

    def __init__(self, open_files: Callable[[], Results]) -> None:
        # They are opened anew for each use, as repeating a run rewrites its report.
        self._open_files, files = open_files, open_files()
        report, self._checksums = files.report(), _checksums(files)
        self.answers: pa.Table = files.answers(report)
        if report.accuracy is None:  # release 0.1 wrote none
            report = report.extended([], accuracy=accuracy_of(self.answers))
        self.report = report
        self.run = report.run
        self.report_location = f"{files.folder.uri}/{layout.REPORT_HTML}"

    @cached_property
    def suspect_labels(self) -> pa.Table:
        """The labelled questions, with the least likely label first. It is read on first use."""
        return ranked_labels(self._files().folder)

    @cached_property
    def probes(self) -> pa.Table:
        """The content of probes.parquet, which is read on first use."""
        return probes_file(stored_probes(self._files().folder))

    @property
    def accuracy(self) -> dict[str, dict[str, Any]]:
        """Each model's accuracy, as in report.json."""
        models = self.report.accuracy or {}
        return {name: model.model_dump(mode="json") for name, model in models.items()}

    @property
    def audit(self) -> dict[str, Any] | None:
        """The audit of the benchmark, as in report.json. It is None without labels."""
        return self.report.audit.model_dump(mode="json") if self.report.audit else None

    def metrics(self) -> dict[str, float]:
        """Return the figures as one flat dict, under the names that trackers are sent."""
        return flat_metrics(self.report)

    def _graded(self) -> GradedRun:
        return read_graded(self._files())

    def _files(self) -> Results:
        files = self._open_files()
        report = files.report()
        # Redrawing a result of release 0.1 adds files.
        is_same = report.run == self.run and self._checksums <= _checksums(files)
        if not (is_same and files.answers(report).equals(self.answers)):
            raise InputError(
                f"{files.folder.uri} has been given another result since this one was loaded; "
                "keep each result in a folder of its own, or load runs from the store"
            )
        return files

    def _table(self) -> Table:
        return accuracy_table(self.run or self.report_location, self.report)


class SuiteResult(_Shown):
    """A suite's `datasets` that have results, and the `problems` of any that have none."""

    def __init__(
        self, run: str, location: str, datasets: Mapping[str, Result], problems: Mapping[str, str]
    ) -> None:
        self.run, self.report_location = run, location
        self.datasets, self.problems = dict(datasets), dict(problems)

    @property
    def accuracy(self) -> dict[str, dict[str, Any]]:
        """By dataset, and then by model."""
        return {name: result.accuracy for name, result in self.datasets.items()}

    @property
    def audit(self) -> dict[str, dict[str, Any] | None]:
        """By dataset."""
        return {name: result.audit for name, result in self.datasets.items()}

    @property
    def answers(self) -> pa.Table:
        """The answers of all the datasets, with a column `dataset`."""
        return pa.concat_tables(
            result.answers.add_column(0, "dataset", pa.repeat(name, len(result.answers)))
            for name, result in self.datasets.items()
        )

    def metrics(self) -> dict[str, float]:
        """Return every dataset's figures, each under a name that begins with `DATASET/`."""
        parts = (flat_metrics(result.report, name) for name, result in self.datasets.items())
        return {key: value for part in parts for key, value in part.items()}

    def _table(self) -> Table:
        notes = [f"{name} has no results: {problem}" for name, problem in self.problems.items()]
        return by_dataset(self.run, {n: r._table() for n, r in self.datasets.items()}, notes)


class Comparison(_Shown, comparison.Comparison):
    """Two results compared, with the fields of comparison.json."""

    def __str__(self) -> str:
        return repr(self)

    def _table(self) -> Table:
        return change_table(self)


class SuiteComparison(_Shown):
    """Two suites, compared dataset by dataset."""

    def __init__(self, datasets: Mapping[str, Comparison]) -> None:
        self.datasets = dict(datasets)

    @property
    def regressed(self) -> bool | None:
        """Whether any dataset has. If none has, but one could not be compared, this is None."""
        found = {one.regressed for one in self.datasets.values()}
        return True in found or (None if None in found else False)

    @property
    def passed(self) -> bool | None:
        """Whether every dataset passed the gate, or None without one."""
        found = {one.passed for one in self.datasets.values()}
        return None if None in found else all(found)

    @property
    def verdict(self) -> str:
        return " ".join(f"{name}: {one.verdict}" for name, one in self.datasets.items())

    def _table(self) -> Table:
        tables = {name: one._table() for name, one in self.datasets.items()}
        return by_dataset(next(iter(tables.values())).title, tables)
