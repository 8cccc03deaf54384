"""Seeing an open model's calls through, a clip at a time, so that they share its frames."""

import asyncio
from collections.abc import Sequence

from reelcheck.calls.roles import Call
from reelcheck.collect.api.retries import GaveUpError, with_retries
from reelcheck.collect.host_pool import HostPool
from reelcheck.collect.hosts import Host, WorkerLostError
from reelcheck.collect.local_worker import LocalWorker
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.collect.units import MAX_QUESTIONS_IN_A_UNIT
from reelcheck.errors import VideoError
from reelcheck.files.versions import FileVersion
from reelcheck.runs.plan import Clip

_CLIPS_FOR_EACH_HOST = 2


class LocalCalls:
    def __init__(self, account: ReplyIndex, hosts: Sequence[Host[LocalWorker]]) -> None:
        self._account = account
        self._pool = HostPool(hosts, _CLIPS_FOR_EACH_HOST)
        self.width = len(hosts) * _CLIPS_FOR_EACH_HOST * MAX_QUESTIONS_IN_A_UNIT
        self._gathering: dict[tuple[str, Clip], tuple[list[Call], asyncio.Task[None]]] = {}

    @property
    def waiting_for_scorer(self) -> bool:
        return self._pool.starved

    async def make(self, call: Call, video: FileVersion) -> None:
        """Put the call's receipt in the account, or raise `GaveUpError` or `VideoError`."""
        if (call.role, call.clip) not in self._gathering:
            calls: list[Call] = []
            task = asyncio.create_task(self._make_batch(calls, video))
            self._gathering[call.role, call.clip] = calls, task
        calls, task = self._gathering[call.role, call.clip]
        calls.append(call)
        try:
            await task
        except (GaveUpError, VideoError):
            if call.key not in self._account.receipts:
                raise

    async def _make_batch(self, calls: list[Call], video: FileVersion) -> None:
        """Calls may join until a worker is free. Each attempt takes whichever is."""
        gathering = True

        async def attempt() -> None:
            nonlocal gathering
            if not self._unanswered(calls):
                return
            try:
                async with self._pool.turn() as host:
                    if gathering:
                        await asyncio.sleep(0.05)  # the clip's other questions are close behind
                        del self._gathering[calls[0].role, calls[0].clip]
                        gathering = False
                    receipts = await host.run(LocalWorker.answer, self._unanswered(calls), video)
            except WorkerLostError:
                for call in self._unanswered(calls):
                    if receipt := await asyncio.to_thread(self._account.recover, call):
                        self._account.made(call, receipt)
                raise
            for call in self._unanswered(calls):
                self._account.made(call, receipts[call.key])

        await with_retries(self._account.roles[calls[0].role], attempt)

    def _unanswered(self, calls: Sequence[Call]) -> list[Call]:
        return [call for call in calls if call.key not in self._account.receipts]
