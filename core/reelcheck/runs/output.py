"""A finished result, whether it lies in the store or in an output folder."""

from dataclasses import dataclass

import pyarrow as pa

from reelcheck.errors import InputError
from reelcheck.results.report import Report, RunMetadata
from reelcheck.runs.labels import open_labels
from reelcheck.runs.plan import Plan, PlannedQuestion, read_plan, read_questions_in
from reelcheck.runs.sealing import LABEL_FILES, read_seal
from reelcheck.store import layout, parquet
from reelcheck.store.backends import Store, blank_others, open_store
from reelcheck.store.documents import read_document, read_sealed
from reelcheck.store.layout import Namespace, Run


@dataclass(frozen=True)
class Results:
    folder: Store
    planned: Store  # where the plan, the questions and the labels are
    run: Run | None = None

    @classmethod
    def of(cls, run: Run, manifest: str) -> "Results":
        return cls(run.results(manifest), run.store, run)

    def report(self) -> Report:
        return read_document(self.folder, layout.REPORT_JSON, Report)

    def plan(self, origin: RunMetadata) -> Plan | None:
        """`reelcheck check` has none."""
        if origin.run is None:
            return None
        return read_document(self.planned, layout.PLAN, Plan, origin.run.partition("@")[2])

    def questions(self, plan: Plan | None) -> list[PlannedQuestion]:
        return read_questions_in(self.planned, plan) if plan else []

    def labels(self, origin: RunMetadata) -> dict[str, str]:
        checksums = plan.checksums if (plan := self.plan(origin)) else read_seal(self.folder)
        pilot, test = (open_labels(self.planned, key, checksums[key]) for key in LABEL_FILES)
        return pilot | test

    def table(self, key: str) -> pa.Table:
        return parquet.from_bytes(read_sealed(self.folder, key), f"{self.folder.uri}/{key}")


def find_results(name: str, namespace: Namespace) -> Results:
    """`name` is an output folder, or a run as NAME or NAME@DIGEST."""
    folder = open_store(name)
    if any(folder.get(key) for key in (layout.SEAL, layout.DECISION, layout.REPORT_JSON)):
        return Results(folder, folder)
    if "/" in name:
        raise InputError(f"{name} is not the output of `reelcheck run` or `reelcheck check`")
    run = namespace.find_run(name)
    return Results.of(run, run.require_finished())


def copy_results(run: Run, manifest: str, destination: Store) -> None:
    """Copy all that the other commands need, so that the folder stands alone."""
    results = run.results(manifest)
    sources = dict.fromkeys((layout.PLAN, *sorted(read_plan(run).checksums)), run.store)
    sources |= dict.fromkeys(results.list(), results)
    for key, source in sources.items():
        destination.put(key, read_sealed(source, key))
    for folder in (layout.TABLES, layout.SUBMISSIONS):
        blank_others(destination, folder, sources)
