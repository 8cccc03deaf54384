"""Taking each dataset of an Evaluation from its plan to its report, as far as it will go."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from reelcheck.collect.collector import Collector, RunCalls
from reelcheck.collect.executor import Executor
from reelcheck.collect.failures import ends_every_dataset, require_few_failures
from reelcheck.errors import IntegrityError, PausedError, reason_of
from reelcheck.job.permissions import Permissions
from reelcheck.job.progress import DatasetProgress, Phase, UsedCheckpoint
from reelcheck.job.tracker import Tracker
from reelcheck.pipeline.finish import ReportInputs, finish_run, questions_to_escalate
from reelcheck.pipeline.housekeeping.journal import Journal
from reelcheck.planning.prepare import PreparedRun, commit
from reelcheck.planning.suites import SuitePlanner
from reelcheck.results.report import Report
from reelcheck.results.suite import summary_in_suite
from reelcheck.runs.output import copy_results
from reelcheck.runs.plan import Plan
from reelcheck.spec.evaluation import Evaluation
from reelcheck.spec.probes import PROBE_VIEWS
from reelcheck.store import layout
from reelcheck.store.backends import Store
from reelcheck.store.layout import Namespace, Run
from reelcheck.store.lease import Lease, LeaseLostError
from reelcheck.store.manifest import Entry, Manifest, rows_of

_MESSAGE_CHARACTERS = 2000  # of each dataset in a status


@dataclass(frozen=True)
class FinishedRun:
    """A run, the digest of the manifest behind its results, and its report."""

    run: Run
    manifest: str
    report: Report

    @property
    def report_location(self) -> str:
        return f"{self.run.results(self.manifest).uri}/{layout.REPORT_HTML}"

    @property
    def reports(self) -> list[Report]:
        return [self.report]

    def copy_to(self, destination: Store) -> None:
        copy_results(self.run, self.manifest, destination)


@dataclass
class Member:
    """One dataset's Evaluation, and how far it has come. It ends `finished` or with an `error`."""

    evaluation: Evaluation
    calls: RunCalls | None = None
    finished: FinishedRun | None = None
    error: Exception | None = None

    @property
    def name(self) -> str:
        return self.evaluation.spec.only_dataset.name or ""


@dataclass
class Attempt:
    """The steps after the lease. A dataset's own failure is kept, and the others go on."""

    evaluation: Evaluation
    namespace: Namespace
    executor: Executor
    tracker: Tracker
    lease: Lease
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.members = [Member(member) for member in self.evaluation.members()]
        self._journal = Journal(self.namespace, self.evaluation, self.lease.epoch)

    def complete(
        self, permissions: Permissions | None, on_warning: Callable[[str], None], *, fresh: bool
    ) -> None:
        self._journal.open(self._on_cleaning)
        try:
            self._complete(permissions, on_warning, fresh=fresh)
        except LeaseLostError:
            raise  # the cards are now another job's
        except BaseException as error:
            self._journal.close(self._outcomes(), error)
            raise
        self._journal.close(self._outcomes())

    def _outcomes(self) -> dict[str, Report | Exception | None]:
        return {
            m.evaluation.metadata.name: m.finished.report if m.finished else m.error
            for m in self.members
        }

    def _on_cleaning(self, holder: str) -> None:
        self.tracker.enter("Waiting", f"Waiting for {holder} to finish its `rm` or `gc`")

    def _complete(
        self, permissions: Permissions | None, on_warning: Callable[[str], None], *, fresh: bool
    ) -> None:
        spec, shape = self.evaluation.spec, self.executor.pool_shape(self.evaluation.spec)
        planner = SuitePlanner(
            self.evaluation, self.namespace, shape.gpus > 0, permissions, fresh, self.executor.map
        )
        if not (runs := self._plan(planner, on_warning)):
            return
        self._journal.note_planned()
        if shape.warning:
            on_warning(shape.warning)
        self._journal.wait_for_cleaning(self._on_cleaning)
        self.tracker.enter("Planning", "Finding the answers that are already stored")
        self._collector = Collector(
            spec, runs, self.namespace, self.executor, shape, self._on_batch_collected
        )
        with closing(self._collector):
            self._journal.note_costs(self._collector.log)
            for member, calls in zip(self._going(), self._collector.runs, strict=True):
                member.calls, member.error = calls, calls.error
            self._collect_and_finish()
            # Records that an earlier manifest names are first opened by the last step.
            for member in self.members:
                damaged = isinstance(member.error, IntegrityError) and member.calls
                if damaged and not damaged.error and damaged.records.forget_damaged():
                    member.error = None
            self._collect_and_finish()

    def datasets(self, ended_by: Exception | None = None) -> dict[str, DatasetProgress]:
        """The state of each dataset of a suite. `ended_by` has stopped those that were going."""
        for member in self._going() if ended_by else ():
            member.error = ended_by
        if not self.evaluation.spec.datasets:
            return {}
        phase: Phase = "Planning" if self.tracker.progress.phase == "Planning" else "Scoring"
        return {
            member.name: _progress_of(member, phase, len(self.members)) for member in self.members
        }

    def _plan(
        self, planner: SuitePlanner, on_warning: Callable[[str], None]
    ) -> list[tuple[PreparedRun, Run]]:
        runs = []
        for member in self.members:
            prefix = f"{member.name}: " if self.evaluation.spec.datasets else ""
            message = f"{prefix}Reading the questions, and checksumming models and videos"
            self.tracker.enter("Planning", message, datasets=self.datasets())
            with _sparing_others(member):
                prepared = planner.prepare(member.evaluation)
                self.lease.check()
                run = commit(prepared, self.namespace.history(prepared.plan.name))
                planner.keep_models_of(run)
                self._journal.begin(prepared, run)
                runs.append((prepared, run))
                for warning in prepared.warnings:
                    on_warning(prefix + warning)
                reference = None if prefix else run.reference
                self.tracker.update(run=reference, checkpoints=used_checkpoints(prepared.plan))
        return runs

    def _going(self) -> list[Member]:
        return [member for member in self.members if not (member.finished or member.error)]

    def _collect_and_finish(self) -> None:
        for member, calls in self._collect():
            with _sparing_others(member):
                manifest = self._seal(calls)
                if calls.prepared.plan.trigger:
                    arguments = (self.namespace, calls.run, manifest)
                    calls.replies.escalate(self.executor.call(questions_to_escalate, *arguments))
                else:
                    self._finish(member, calls, manifest)
        for member, calls in self._collect():
            with _sparing_others(member):
                self._finish(member, calls, self._seal(calls, calls.replies.spare_entries()))

    def _collect(self) -> list[tuple[Member, RunCalls]]:
        """Collect for the datasets that are still going, and return those that now lack nothing."""
        if not (going := [(member, member.calls) for member in self._going() if member.calls]):
            return []
        self.tracker.enter("Scoring", "Starting the workers", **self._collector.progress())
        self.tracker.check()
        try:
            self._collector.collect([calls for _, calls in going], self._on_tick)
        finally:
            self.tracker.update(**self._collector.progress())
        for member, calls in going:
            member.error = calls.error
        if collected := [(member, calls) for member, calls in going if not member.error]:
            self.tracker.enter("Checking", "Working out the results", datasets=self.datasets())
        return collected

    def _on_tick(self, progress: dict[str, Any]) -> None:
        self.lease.check()
        self._journal.note_costs(self._collector.log)
        self.tracker.count(**progress, datasets=self.datasets())
        self.tracker.check()

    def _on_batch_collected(self, message: str) -> None:
        self.tracker.enter("Planning", message, last_batch_at=datetime.now(UTC))
        self.tracker.check()

    def _seal(self, calls: RunCalls, spare: Sequence[Entry] = ()) -> str:
        records, replies, store = calls.records, calls.replies.entries(), calls.run.store
        failed_replies = rows_of([entry for entry in replies if entry.failure])
        failed = Manifest.of(chain(records.rows(only_failed=True), [failed_replies]))
        store.put(layout.FAILURES, failed.content)
        answers = Counter(entry.model for entry in replies if entry.view not in PROBE_VIEWS)
        answers += records.planned - records.planned_probes
        listed = Manifest(failed.content, f"{store.uri}/{layout.FAILURES}")
        require_few_failures(calls.prepared.plan, calls.prepared.questions, listed, answers)
        manifest = Manifest.of(chain(records.rows(), [rows_of([*replies, *spare])]))
        self.lease.check()
        return manifest.seal(calls.run)

    def _finish(self, member: Member, calls: RunCalls, manifest: str) -> None:
        prepared, spending = calls.prepared, self.tracker.progress.spending
        inputs = ReportInputs(
            spec=member.evaluation.spec,
            series=prepared.series,
            baseline=prepared.baseline,
            videos=prepared.videos,
            subtitles=prepared.questions.subtitles,
            calls=calls.calls,
            reused_replies=calls.replies.reused(calls.replies.planned),
            seconds=time.monotonic() - self.started,
            charged_usd=spending.charged_usd if spending else None,
            warnings=list(dict.fromkeys(prepared.warnings + self._collector.warnings(calls))),
        )
        arguments = (self.namespace, calls.run, manifest, inputs, self.executor.map)
        report = self.executor.call(finish_run, *arguments)
        member.finished = FinishedRun(calls.run, manifest, report)


@contextmanager
def _sparing_others(member: Member) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if ends_every_dataset(error):
            raise
        member.error = error


def _progress_of(member: Member, phase: Phase, datasets: int) -> DatasetProgress:
    calls, fields = member.calls, dict[str, Any](phase=phase)
    if calls:
        fields |= {"run": calls.run.reference, "total": calls.total, "calls": calls.calls}
    if finished := member.finished:
        results = summary_in_suite(finished.report, datasets)
        fields |= {"phase": "Complete", "report": finished.report_location, "results": results}
    elif error := member.error or (calls and calls.error):
        fields["phase"] = "Paused" if isinstance(error, PausedError) else "Failed"
        fields |= {"reason": reason_of(error), "message": str(error)[:_MESSAGE_CHARACTERS]}
    return DatasetProgress(**fields)


def used_checkpoints(plan: Plan) -> dict[str, UsedCheckpoint]:
    """The weights that each open model was pinned to, for the run's status."""
    pointers = {name: model.model for name, model in plan.sources.items() if model.pointer}
    return {
        m.name: UsedCheckpoint(path=m.source, digest=m.revision, pointer=pointers.get(m.name))
        for m in plan.models
    }
