"""The batches that wait to be decoded: those to try again, then the panel's, then routing's."""

import asyncio
from collections import deque
from collections.abc import Container, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from reelcheck.collect.batches import MAX_QUESTIONS_IN_A_BATCH, Batch
from reelcheck.collect.index import CallIndex
from reelcheck.runs.questions import Clip


@dataclass(eq=False)
class Job:
    """A batch on its way through a decoder and a scorer."""

    batch: Batch
    index: CallIndex
    done: asyncio.Event = field(default_factory=asyncio.Event)
    frames: Any = None
    clip_bytes: int = 0  # an allowance, until it is decoded
    tries: int = 0
    decoding: asyncio.Task[None] | None = None
    failure: str = ""  # why it ended with calls that are not stored

    @property
    def clip(self) -> tuple[CallIndex, Clip]:
        """Its clip, in its dataset: under another protocol, the same clip may well decode."""
        return self.index, self.batch.calls[0].clip

    def kind(self, probe: str) -> Hashable:
        """What the calls of this probe have in common with those that would fail as they do."""
        return self.index, self.batch.role.name, probe


class BatchQueue:
    """Holds only the next few of the panel's batches, and makes the others as those leave."""

    def __init__(self, stock: int) -> None:
        """Up to `stock` of the panel's batches count towards the queue's length."""
        self._stock = stock
        self._again: deque[Job] = deque()
        self._panel: deque[Job] = deque()
        self._unmade: deque[tuple[CallIndex, Iterator[Batch]]] = deque()
        self._routed: deque[Job] = deque()
        self._joinable: dict[tuple[str, CallIndex, Clip], Job] = {}  # of the routed
        self._panel_ends: deque[asyncio.Event] = deque()

    def __len__(self) -> int:
        return len(self._again) + len(self._panel) + len(self._routed)

    @property
    def first(self) -> Job:
        return (self._again or self._panel or self._routed)[0]

    def pop(self) -> Job:
        job = (self._again or self._panel or self._routed).popleft()
        self._joinable.pop((job.batch.role.name, *job.clip), None)
        self._restock()
        return job

    def add_panel(self, work: Iterable[tuple[CallIndex, Iterator[Batch]]]) -> bool:
        """Queue each index's batches, and return whether any of the panel's are now waiting."""
        self._unmade += work
        self._restock()
        return bool(self._panel)

    def add_routed(self, batch: Batch, index: CallIndex) -> Job:
        """Queue a batch, whose calls join a waiting one of their model and clip if it has room."""
        job = self._joinable.get(group := (batch.role.name, index, batch.calls[0].clip))
        if job and len(job.batch.calls) < MAX_QUESTIONS_IN_A_BATCH * len(batch.role.views):
            job.batch = replace(batch, calls=[*job.batch.calls, *batch.calls])
        else:
            job = self._joinable[group] = Job(batch, index)
            self._routed.append(job)
        return job

    def add_again(self, *jobs: Job) -> None:
        """Put each of these jobs first in turn."""
        self._again.extendleft(jobs)

    def drop(self, indexes: Container[CallIndex]) -> None:
        self._unmade = deque(work for work in self._unmade if work[0] not in indexes)
        for jobs in (self._again, self._panel, self._routed):
            for job in [job for job in jobs if job.index in indexes]:
                jobs.remove(job)
                job.done.set()
        self._restock()

    async def wait_for_panel(self) -> None:
        """Return once the calls of all the panel's batches are stored, failed or dropped."""
        while self._panel_ends:
            await self._panel_ends[0].wait()
            self._restock()

    def _restock(self) -> None:
        while self._panel_ends and self._panel_ends[0].is_set():
            self._panel_ends.popleft()
        while self._unmade and len(self._panel) < self._stock:
            index, batches = self._unmade[0]
            if batch := next(batches, None):
                self._panel.append(job := Job(batch, index))
                self._panel_ends.append(job.done)
            else:
                self._unmade.popleft()
