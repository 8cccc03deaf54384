"""The names of the store's folders and objects. docs/reference/store.md draws the tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from reelcheck.base import Document
from reelcheck.errors import InputError, IntegrityError, StoreError
from reelcheck.store import references
from reelcheck.store.backends import Store
from reelcheck.store.documents import Checksummed, find_document
from reelcheck.store.reading import for_each
from reelcheck.store.references import DIGEST

PLAN = "plan.json"
QUESTIONS = "questions.parquet"
ROSTER = "roster.parquet"
PILOT_LABELS = "pilot-labels.parquet"
TEST_LABELS = "test-labels.parquet"
BUNDLE = "bundle.json"
FAILURES = "failures.parquet"

MANIFEST = "manifest.parquet"
RESPONSES = "responses.parquet"
DEVELOPMENT = "development.parquet"
DECISION = "decision.json"
FITTED_MODELS = "fitted-models.json"
PILOT_SCORES = "pilot-scores.parquet"
SEAL = "seal.json"
ANSWERS = "answers.parquet"
GENERATED = "generated.parquet"
PREDICTIONS = "predictions.parquet"
ROUTING = "routing.parquet"
ESCALATION = "escalation.parquet"
DETAILS = "details.parquet"
STUDIES = "studies"
TABLES = "tables"
SUBMISSIONS = "submissions"
REPORT_JSON = "report.json"
REPORT_HTML = "report.html"
CHECKSUMS = "result-checksums.json"
CACHE = "cache.json"

SUITE_JSON = "suite.json"
SUITE_HTML = "index.html"
SUITE_TABLE = "table.csv"

RUN_AGAIN = "To restore it, run the same spec again. Stored answers are not computed again."

NEWEST = "newest.json"
READING = "reading.json"
PLANNED = "planned.json"
_LAST_A_SUITE = "last-a-suite.json"


class Pointer(Checksummed):
    """The content of newest.json: a name's newest run, or a run's newest result."""

    digest: str


@dataclass(frozen=True)
class Namespace:
    """One namespace's part of the store. Its runs share their records and file checksums."""

    root: Store
    name: str

    @property
    def records(self) -> Store:
        return self.root.at(f"{self.name}/records")

    @property
    def checksums(self) -> Store:
        return self.root.at(f"{self.name}/checksums")

    @property
    def checkpoints(self) -> Store:
        return self.root.at(f"{self.name}/checkpoints")

    @property
    def listing(self) -> Store:
        return self.root.at(f"{self.name}/listing")

    @property
    def cleaning(self) -> Store:
        """The lease that `rm` and `gc` hold while they delete."""
        return self.root.at(f"{self.name}/cleaning")

    def names(self) -> Sequence[str]:
        """Return the names of the Evaluations and schedules that have stored anything."""
        return self.root.at(f"{self.name}/runs").folders()

    def history(self, name: str) -> "RunHistory":
        """Return the runs of an Evaluation's or a schedule's name, or of SUITE:DATASET."""
        owner, _, dataset = name.partition(":")
        history = RunHistory(self.root.at(f"{self.name}/runs/{owner}"), owner)
        return history.dataset(dataset) if dataset else history

    def run(self, reference: str) -> "Run":
        """Return the place of the run with this whole NAME@DIGEST, whether or not it is stored."""
        name, _, digest = reference.partition("@")
        return self.history(name).run(digest)

    def index(self, reference: str) -> Store:
        """Return the folder of the suite's index with this whole NAME@DIGEST."""
        name, _, digest = reference.partition("@")
        return self.history(name).index(digest)

    def find_run(self, reference: str) -> "Run":
        """Return the run that NAME@DIGEST names. A bare NAME means its newest run."""
        name, _, digest = (reference := self.spell_out(reference)).partition("@")
        history = self.history(name)
        run = history.run(digest) if digest else None if history.is_suite() else history.newest()
        if run is None or (digest and run.store.get(PLAN) is None):
            raise self.no_run(reference)
        return run

    def spell_out(self, reference: str) -> str:
        """Return a reference, as a person may have shortened it, with its name and whole digest."""
        return references.spell_out(self, reference)

    def histories(self) -> "list[RunHistory]":
        """Return the history of every name, and of every dataset of a suite."""
        owners = for_each(map(self.history, self.names()), RunHistory.datasets)
        return [part for owner, datasets in owners.items() for part in (owner, *datasets)]

    def no_run(self, reference: str) -> InputError:
        """Return the error for a reference that names no run."""
        return references.no_run(self, reference)


@dataclass(frozen=True)
class RunHistory:
    """All the runs of one name, and what they share, such as replies and spending.

    A suite's dataset has its own runs, split and baselines. It shares the rest with its suite.
    """

    store: Store
    name: str
    suite: "RunHistory | None" = None

    @property
    def owner(self) -> "RunHistory":
        """The history of the Evaluation itself."""
        return self.suite or self

    @property
    def lease(self) -> Store:
        return self.owner.store.at("lease")

    @property
    def progress(self) -> Store:
        return self.owner.store.at("progress")

    @property
    def logs(self) -> Store:
        return self.owner.store.at("logs")

    @property
    def logged_runs(self) -> Store:
        """A schedule's list of its runs that have logs."""
        return self.owner.store.at("logged-runs")

    @property
    def sides(self) -> Store:
        return self.store.at("sides")

    @property
    def finished(self) -> Store:
        return self.store.at("finished")

    @property
    def replies(self) -> Store:
        return self.owner.store.at("replies")

    @property
    def fresh(self) -> Store:
        return self.owner.store.at("fresh")

    @property
    def spend(self) -> Store:
        return self.owner.store.at("spend")

    @property
    def message_batches(self) -> Store:
        return self.owner.store.at("message-batches")

    @property
    def damaged(self) -> Store:
        return self.store.at("damaged")

    @property
    def removed(self) -> Store:
        return self.store.at("removed")

    @property
    def indexes(self) -> Store:
        return self.store.at("suites")

    def dataset(self, name: str) -> "RunHistory":
        return RunHistory(self.store.at(f"datasets/{name}"), f"{self.name}:{name}", self)

    def datasets(self) -> "list[RunHistory]":
        """Return the history of every dataset that this name has had as a suite."""
        return list(map(self.dataset, self.store.at("datasets").folders()))

    def index(self, digest: str) -> Store:
        """Return the folder of one of a suite's indexes."""
        return self.indexes.at(digest)

    def run(self, digest: str) -> "Run":
        return Run(self.store.at(digest), self.name, digest)

    def runs(self) -> "list[Run]":
        """Return every run of this name, in the order of their digests."""
        return [self.run(name) for name in self.store.folders() if DIGEST.fullmatch(name)]

    def removed_runs(self) -> "list[Run]":
        """Return the removed runs that asked a server. They have only their plans."""
        return RunHistory(self.removed, self.name).runs()

    def references(self) -> list[str]:
        """Return NAME@DIGEST of every run of this name, and of every index of its suite."""
        folders = self.store.folders()
        digests = [*folders, *(self.indexes.folders() if "suites" in folders else ())]
        return [f"{self.name}@{digest}" for digest in digests if DIGEST.fullmatch(digest)]

    def is_suite(self) -> bool:
        """Whether this name last ran as a suite. It may have had a single dataset before."""
        if self.suite or not any(dataset.runs() for dataset in self.datasets()):
            return False
        if self.store.get(NEWEST) is None:
            return True
        return None not in (self.store.get(_LAST_A_SUITE), self.indexes.get(NEWEST))

    def newest_index(self) -> str | None:
        """Return the digest of the suite's newest index."""
        return _read_pointer(self.indexes, self.indexes.folders)

    def set_newest_index(self, digest: str, *, has_just_run: bool = True) -> None:
        self.indexes.put(NEWEST, Pointer(digest=digest).to_bytes())
        if has_just_run:
            self.store.put(_LAST_A_SUITE, Document().to_bytes())

    def newest(self) -> "Run | None":
        digest = _read_pointer(self.store, self.store.folders)
        return self.run(digest) if digest else None

    def set_newest(self, run: "Run", *, has_just_run: bool = True) -> None:
        self.store.put(NEWEST, Pointer(digest=run.digest).to_bytes())
        if has_just_run and not self.suite and self.store.get(_LAST_A_SUITE) is not None:
            self.store.delete(_LAST_A_SUITE)


@dataclass(frozen=True)
class Run:
    """One plan, with a results folder for each manifest. Retrying a failed call makes another."""

    store: Store
    name: str
    digest: str

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.digest}"

    def results(self, manifest_digest: str) -> Store:
        return self.store.at(f"results/{manifest_digest}")

    def manifests(self) -> Sequence[str]:
        """Return the digests of the manifests that have a results folder."""
        return self.store.at("results").folders()

    def require_visible(self) -> None:
        """Raise unless this process can see the run, which a worker on another node may not."""
        if self.store.get(PLAN) is None:
            raise StoreError(
                f"a worker cannot see {self.store.uri}; with several nodes the store must be in "
                "S3 or on a volume that they all share"
            )

    def finished_manifest(self) -> str | None:
        """Return the digest of the newest report's manifest, or None if the run is unfinished."""
        return _read_pointer(self.store, self.manifests)

    def require_finished(self) -> str:
        digest = self.finished_manifest()
        if digest is None:
            raise InputError(f"run {self.reference} has not finished")
        return digest

    def set_finished(self, manifest_digest: str) -> None:
        self.store.put(NEWEST, Pointer(digest=manifest_digest).to_bytes())


def _read_pointer(store: Store, folders: Callable[[], Sequence[str]]) -> str | None:
    """Return the digest in a folder's newest.json, which must name one of `folders`."""
    uri = f"{store.uri}/{NEWEST}"
    try:
        pointer = find_document(store, NEWEST, Pointer)
        if pointer and pointer.digest not in folders():
            raise IntegrityError(f"{uri} names {pointer.digest!r:.40}, which is not there")
    except IntegrityError as error:
        raise IntegrityError(str(error), uri, RUN_AGAIN) from error
    return pointer.digest if pointer else None


def repair_advice(name: str) -> str:
    """Return the way out of damage that a run does not mend by itself."""
    owner = name.partition(":")[0]
    return f"To repair it, run `reelcheck repair {owner}` with the same store and namespace."
