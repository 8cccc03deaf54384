"""The index of the calls to a panel's open models, whose results are records."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from statistics import median

import numpy as np
import pyarrow as pa

from reelcheck import digests
from reelcheck.collect.batches import Batch, StoredBatch
from reelcheck.collect.failures import require_letter_mass
from reelcheck.collect.index import CallIndex
from reelcheck.collect.keys import ABSENT, Rows
from reelcheck.collect.panel_calls import Mask, PanelCalls
from reelcheck.collect.stored_records import (
    Holdings,
    earlier_picks,
    open_objects,
)
from reelcheck.parallel import ParallelMap, map_here
from reelcheck.planning.prepare import PreparedRun
from reelcheck.store import records
from reelcheck.store.layout import Namespace
from reelcheck.store.manifest import SCHEMA, Entry, entries_in

# Enough to stop paying for a model that ignores the options, and too many for a fluke.
_EARLY_MASS_CHECK_CALLS = 500
_MISSING = 0


class RecordIndex(CallIndex):
    """Finds the stored records of a run, and groups the other calls into batches.

    An object that a finished run's manifest names is only listed, not opened, which is what makes
    a large stored run quick to plan. The last step reads every record anyway. If it finds one
    damaged, `forget_damaged` makes the calls of all such objects due again.
    """

    def __init__(
        self, prepared: PreparedRun, namespace: Namespace, parallel_map: ParallelMap = map_here
    ) -> None:
        """`parallel_map` shares out the reading when many objects have to be opened."""
        super().__init__(prepared, of_records=True)
        self._store, self._parallel_map = namespace.records, parallel_map
        self._caps = {role.output_cap for role in self.roles.values() if role.output_cap}
        self._early_masses: dict[str, list[float]] = defaultdict(list)
        self._calls = PanelCalls(prepared, list(self.roles.values()))
        self.planned = self._calls.count(slice(None))
        self.planned_probes = self._calls.count(slice(None), only_probes=True)
        # For each call: `_MISSING`, the number of its object, or minus the number of its failure.
        self._states = np.zeros(len(self._calls), np.int32)
        self._objects: dict[str, int] = {}
        self._failures: dict[tuple[str, str | None], int] = {}  # by cause and fault

        self._listed = set(self._list_objects())
        self._met: set[str] = set()  # the objects that were made or opened since that listing
        self._offered: dict[int, str] = {}  # by row, what those hold for batches still to come
        for picks in earlier_picks(prepared, namespace, self._listed) if self._listed else ():
            self._adopt(picks)
        self._unopened = list(self._objects)
        self._open_those_that_may_help()

    def to_make(self, earlier: Sequence["RecordIndex"] = ()) -> Counter[str]:
        """How many calls of each role are to be made, besides those that `earlier` will make."""
        return self._calls.count(self._due(earlier))

    def batches_by_role(
        self, earlier: Sequence["RecordIndex"] = ()
    ) -> list[tuple[str, Iterator[Batch]]]:
        """Each role's key, with the calls that `to_make` counts. A batch is made when asked for."""
        due = self._due(earlier)
        return [(role.key, self._calls.batches(role, due)) for role in self.roles.values()]

    def batches(self) -> list[Batch]:
        """All the missing calls at once, which suits only a small run."""
        return [batch for _, batches in self.batches_by_role() for batch in batches]

    def missing_part(self, batch: Batch) -> Batch | None:
        lacking = self._states[self._calls.rows_of(batch.calls)] <= _MISSING
        calls = list(compress(batch.calls, lacking.tolist()))
        return replace(batch, calls=calls) if calls else None

    def batch_stored(self, batch: Batch, stored: StoredBatch) -> None:
        name, panel = batch.role.name, self.prepared.plan.panel
        self._settle(self._calls.rows_of(batch.calls), self._number(stored.object), "made")
        self._met.add(stored.object)
        self.latencies.add(name, stored.latency_seconds)
        if len(masses := self._early_masses[name]) < _EARLY_MASS_CHECK_CALLS:
            masses += stored.letter_masses
            if panel and len(masses) >= _EARLY_MASS_CHECK_CALLS:
                require_letter_mass(name, median(masses), panel.min_letter_mass)

    def batch_failed(self, batch: Batch, cause: str) -> None:
        self._fail(batch, cause, None)

    def batch_unreadable(self, batch: Batch, cause: str) -> None:
        self._fail(batch, cause, "video")

    def recover_batch(self, batch: Batch) -> None:
        self.adopt_new(batch, records.objects_in(self._store, batch.folder), "made")

    def adopt_new(self, batch: Batch, objects: Iterable[str], outcome: str = "reused") -> None:
        """Each object is opened once, though all the blind probe's batches meet it in one folder.

        Only this batch's calls are settled, since a scorer may be at work on any other's.
        """
        if new := [name for name in objects if not (name in self._listed or name in self._met)]:
            for found in open_objects(self._store, new, self._caps):
                self.damaged.update(found.damaged)
                rows = self._calls.column.find(found.keys)
                for row, holder in zip(rows.tolist(), found.holders.tolist(), strict=True):
                    self._offered.setdefault(row, found.names[holder])
            self._offered.pop(ABSENT, None)
            self._met.update(new)
        if self._offered:
            rows = self._calls.rows_of(batch.calls)
            missing = rows[self._states[rows] == _MISSING].tolist()
            taken = [row for row in missing if row in self._offered]
            numbers = [self._number(self._offered.pop(row)) for row in taken]
            self._settle(np.array(taken, np.intp), np.array(numbers, np.intp), outcome)

    def adopt_from(self, others: Iterable["RecordIndex"]) -> None:
        """Take the records that the suite's other datasets have made of this one's calls."""
        for other in others:
            keys = self._calls.column.keys[self._states == _MISSING]
            rows, names = other._calls.column.find(keys), list(other._objects)
            keys, states = keys[rows != ABSENT], other._states[rows[rows != ABSENT]]
            # An object that the other has only listed may be one that this index found damaged.
            sound = (states > _MISSING) & ~np.isin(states, other._numbers_of(self.damaged))
            self._adopt(Holdings(names, keys[sound], states[sound] - 1))

    def forget_damaged(self) -> bool:
        """Open the objects that were only listed, and return whether any of them is damaged."""
        opened = open_objects(self._store, self._unopened, (), self._parallel_map)
        self._unopened = []
        if not (damaged := {name for found in opened for name in found.damaged}):
            return False
        lost = np.isin(self._states, self._numbers_of(damaged))
        self._states[lost] = _MISSING
        for role, count in self._calls.count(lost).items():
            self._counts[role]["reused"] -= count
        self._open_those_that_may_help()
        return True

    def failed_entries(self) -> Iterator[Entry]:
        return (entry for rows in self.rows(only_failed=True) for entry in entries_in(rows))

    def rows(self, *, only_failed: bool = False) -> Iterator[pa.Table]:
        """The manifest's rows, by model, question and view."""
        assert only_failed or self._states.all(), "each call has to be stored or to have failed"
        objects = pa.array([None, *self._objects], pa.string())
        causes, faults = (
            pa.array(texts, pa.string())
            for texts in zip((None, None), *self._failures, strict=True)
        )
        wanted = self._states < _MISSING if only_failed else self._states != _MISSING
        for rows, columns in self._calls.described(wanted):
            stored, failed = self._states[rows].clip(min=0), -self._states[rows].clip(max=0)
            columns["object"] = objects.take(stored)
            columns["failure"], columns["fault"] = causes.take(failed), faults.take(failed)
            yield pa.table(columns, SCHEMA)

    def _due(self, earlier: Sequence["RecordIndex"]) -> Mask:
        due: Mask = (self._states == _MISSING) & self._calls.one_for_each_key()
        for other in earlier:
            own = np.flatnonzero(due)
            theirs = other._calls.column.find(self._calls.column.keys[own])
            own, theirs = own[theirs != ABSENT], theirs[theirs != ABSENT]
            due[own[other._states[theirs] == _MISSING]] = False
        return due

    def _list_objects(self) -> Iterator[str]:
        clips = set(map(digests.short, self._calls.clip_keys))
        for model in {digests.short(role.key) for role in self.roles.values()}:
            for key in records.objects_in(self._store, model):
                if key.split("/")[1] in clips:
                    yield key

    def _open_those_that_may_help(self) -> None:
        incomplete = self._calls.folders(self._states == _MISSING) if self._listed else set()
        names = (name for name in self._listed if records.folder_with(name) in incomplete)
        for found in open_objects(self._store, names, self._caps, self._parallel_map):
            self._adopt(found)

    def _adopt(self, found: Holdings) -> None:
        """Take from these objects the records of all missing calls."""
        self.damaged.update(found.damaged)
        rows, places = np.unique(self._calls.column.find(found.keys), return_index=True)
        rows, places = rows[rows != ABSENT], places[rows != ABSENT]
        wanted = self._states[rows] == _MISSING
        used, holders = np.unique(found.holders[places[wanted]], return_inverse=True)
        numbers = np.array([self._number(found.names[place]) for place in used], np.intp)
        self._settle(rows[wanted], numbers[holders], "reused")

    def _fail(self, batch: Batch, cause: str, fault: str | None) -> None:
        number = self._failures.setdefault((cause, fault), len(self._failures) + 1)
        self._settle(self._calls.rows_of(batch.calls), -number, "failed")

    def _settle(self, rows: Rows, states: int | Rows, outcome: str) -> None:
        """Set the state of these keys' first rows. The calls that share a key share its state."""
        repeats, repeated = self._calls.column.repeats_of(rows)
        self._states[rows] = states
        self._states[repeats] = self._states[repeated]
        has_failed = outcome == "failed"
        for part, counted in ((rows, outcome), (repeats, outcome if has_failed else "reused")):
            for role, count in self._calls.count(part).items():
                self._counts[role][counted] += count
            if has_failed:
                self.failed_probes.update(self._calls.count(part, only_probes=True))

    def _number(self, name: str) -> int:
        return self._objects.setdefault(name, len(self._objects) + 1)

    def _numbers_of(self, names: Iterable[str]) -> list[int]:
        return [self._objects[name] for name in names if name in self._objects]


def missing_batches(indexes: Sequence[RecordIndex]) -> list[tuple[CallIndex, Iterator[Batch]]]:
    """The missing calls of these runs, each key once. Each model does all its runs in one turn."""
    turns: dict[str, list[tuple[CallIndex, Iterator[Batch]]]] = defaultdict(list)
    for place, index in enumerate(indexes):
        for model, batches in index.batches_by_role(indexes[:place]):
            turns[model].append((index, batches))
    return [work for turn in turns.values() for work in turn]
