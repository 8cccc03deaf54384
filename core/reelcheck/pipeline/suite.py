"""The end of a suite: its index, its output folder, and one error for the datasets that failed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from reelcheck import digests
from reelcheck.errors import BatchPendingError, IntegrityError, PausedError, ReelcheckError
from reelcheck.job.progress import FINAL_REASONS
from reelcheck.pipeline.attempt import FinishedRun, Member
from reelcheck.planning.suites import release_models
from reelcheck.report.suite import suite_files
from reelcheck.results.report import Report
from reelcheck.results.suite import SuiteDataset, SuiteReport
from reelcheck.runs.output import holds_result
from reelcheck.runs.result_files import replace_result
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.documents import find_document
from reelcheck.store.layout import Namespace


@dataclass(frozen=True)
class FinishedSuite:
    """A suite's index, and the run of each dataset that has results."""

    reference: str
    report_location: str
    report: SuiteReport
    runs: Mapping[str, FinishedRun]

    @property
    def reports(self) -> list[Report]:
        return [finished.report for finished in self.runs.values()]

    def copy_to(self, destination: Store) -> None:
        """Write a folder for each dataset that has results, and the index beside them."""
        earlier = None
        with suppress(IntegrityError):
            earlier = find_document(destination, layout.SUITE_JSON, SuiteReport)
        names = {
            dataset.name for index in (earlier, self.report) if index for dataset in index.datasets
        }
        for name in names.intersection(destination.folders()) - self.runs.keys():
            _remove_result(destination.at(name))  # or it would pass for one of this suite's
        for name, finished in self.runs.items():
            finished.copy_to(destination.at(name))
        replace_result(destination, suite_files(self.report, lambda dataset: dataset.name))


def _remove_result(folder: Store) -> None:
    if holds_result(folder):
        replace_result(folder, {})
        folder.delete(layout.CHECKSUMS)


def finish_suite(namespace: Namespace, name: str, members: Sequence[Member]) -> FinishedSuite:
    """Store the index of these datasets, under a digest of its content."""
    report = SuiteReport(name=name, datasets=list(map(_dataset_of, members)))
    digest, history = digests.short(digests.of_bytes(report.to_bytes())), namespace.history(name)
    runs = {member.name: member.finished for member in members if member.finished}

    def folder_of(dataset: SuiteDataset) -> str:
        finished = runs[dataset.name]
        results = finished.run.results(finished.manifest)
        return "../.." + results.uri.removeprefix(history.store.uri)

    folder = history.index(digest)
    for key, content in suite_files(report, folder_of).items():
        folder.put(key, content)
    history.set_newest_index(digest)
    if len(runs) == len(members):
        release_models(history)
    return FinishedSuite(f"{name}@{digest}", f"{folder.uri}/{layout.SUITE_HTML}", report, runs)


def _dataset_of(member: Member) -> SuiteDataset:
    if (finished := member.finished) is None:
        return SuiteDataset(name=member.name, problem=str(member.error))
    return SuiteDataset.of(member.name, finished.manifest, finished.report)


def suite_error(members: Sequence[Member]) -> Exception:
    """One error that names every dataset without results.

    It takes the reason of the one that most needs another attempt: a batch that is paid for and
    has yet to be collected, a pause, a fault that may pass, and last one that would happen again.
    """
    errors, names = [], defaultdict(list)
    for member in members:
        if isinstance(member.error, ReelcheckError):
            errors.append(member.error)
            names[str(member.error)].append(member.name)
        elif member.error:  # a fault of ours, which needs its traceback
            return member.error
    lines = [f"{', '.join(datasets)}: {message}" for message, datasets in names.items()]
    if len(errors) < len(members):
        lines.insert(0, f"{len(members) - len(errors)} of {len(members)} datasets have results.")
    if waits := [error for error in errors if isinstance(error, BatchPendingError)]:
        times = min(wait.since for wait in waits), min(wait.look_again for wait in waits)
        return BatchPendingError("\n".join(lines), *times)
    first = min(errors, key=lambda e: (not isinstance(e, PausedError), e.reason in FINAL_REASONS))
    return type(first)("\n".join(lines))
