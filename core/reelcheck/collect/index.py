"""What the driver knows of a run's calls: which are stored, which failed and which are missing."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable

from reelcheck.calls.roles import roles_of
from reelcheck.collect.batches import Batch, StoredBatch
from reelcheck.job.latency import Latencies
from reelcheck.planning.prepare import PreparedRun
from reelcheck.results.report import Calls


class CallIndex(ABC):
    """The part that both stored formats share. `RecordIndex` and `ReplyIndex` each read one."""

    def __init__(self, prepared: PreparedRun, *, of_records: bool) -> None:
        self.prepared = prepared
        roles = roles_of(prepared.plan, prepared.tariffs).values()
        self.roles = {role.name: role for role in roles if role.stores_records == of_records}
        self.damaged: set[str] = set()
        self.planned: Counter[str] = Counter()  # the calls that each role is known to need
        self.planned_probes: Counter[str] = Counter()  # those of them that are probes
        self.failed_probes: Counter[str] = Counter()
        self.latencies = Latencies()
        self._counts: dict[str, Counter[str]] = {name: Counter() for name in self.roles}

    @property
    def calls(self) -> dict[str, Calls]:
        """How many calls of each role were made, were reused, or failed."""
        return {role: Calls(**counts) for role, counts in self._counts.items()}

    def too_many_failed(self, role: str) -> bool:
        """Whether so many of the role's calls have failed that the run can give no result."""
        failed = self._counts[role]["failed"] - self.failed_probes[role]
        share = failed / (self.most_calls(role) - self.planned_probes[role])
        return share > self.prepared.plan.failure_limit(role)[1]

    def most_calls(self, role: str) -> int:
        return self.planned[role]

    def adopt_new(self, batch: Batch, objects: Iterable[str]) -> None:  # noqa: B027
        """Reuse what other Evaluations have stored of a batch. Only records are shared."""

    @abstractmethod
    def missing_part(self, batch: Batch) -> Batch | None:
        """The batch without its stored calls, or None if all are stored."""

    @abstractmethod
    def batch_stored(self, batch: Batch, stored: StoredBatch) -> None: ...

    @abstractmethod
    def batch_failed(self, batch: Batch, cause: str) -> None: ...

    @abstractmethod
    def batch_unreadable(self, batch: Batch, cause: str) -> None:
        """`batch_failed`, for calls whose video could not be read."""

    @abstractmethod
    def recover_batch(self, batch: Batch) -> None:
        """Look in the store for what a scorer may have written just before it died."""
