"""Local calls on hosts that are slow to start, are lost, or never get a machine."""

import asyncio
from types import SimpleNamespace

import pytest

from reelcheck.collect import host_pool
from reelcheck.collect.hosts import WorkerLostError
from reelcheck.collect.local_calls import LocalCalls
from reelcheck.errors import ModelError


class ScriptedHost:
    """It is ready while `up` is set. A `doomed` one goes down at its first batch."""

    def __init__(self, up=False, doomed=False):
        self.up, self.doomed, self.starts, self.batches = asyncio.Event(), doomed, 0, 0
        if up:
            self.up.set()

    async def ready(self):
        self.starts += 1
        await self.up.wait()

    def stop(self):
        self.starts -= 1

    async def run(self, method, calls, video):
        self.batches += 1
        if self.doomed:
            self.up.clear()
            raise WorkerLostError("its node is gone")
        await self.up.wait()
        return {call.key: "receipt" for call in calls}


def local_calls(*hosts):
    receipts, model = {}, SimpleNamespace(model="tiny", max_attempts=2)
    account = SimpleNamespace(
        receipts=receipts,
        roles={"role": SimpleNamespace(name="role", model=model)},
        made=lambda call, receipt: receipts.update({call.key: receipt}),
        recover=lambda call: None,
    )
    return LocalCalls(account, hosts), receipts


async def make(local, clips):
    calls = (SimpleNamespace(key=clip, role="role", clip=clip) for clip in range(clips))
    async with asyncio.timeout(30):
        await asyncio.gather(*(local.make(call, None) for call in calls))


def test_work_goes_only_to_hosts_that_are_up():
    pending, lost, sound = ScriptedHost(), ScriptedHost(True, doomed=True), ScriptedHost(True)
    local, receipts = local_calls(pending, lost, sound)
    asyncio.run(make(local, 10))
    assert len(receipts) == 10
    assert (pending.batches, lost.batches, sound.batches) == (0, 2, 10)


def test_hosts_start_with_the_first_work_and_the_wait_is_shown():
    async def scenario():
        local, _ = local_calls(host := ScriptedHost())
        await asyncio.sleep(0.01)
        assert (host.starts, local.waiting_for_scorer) == (0, False)
        work = asyncio.create_task(make(local, 3))
        while not host.starts:
            await asyncio.sleep(0)
        assert local.waiting_for_scorer
        host.up.set()
        await asyncio.sleep(0.01)
        assert not local.waiting_for_scorer
        await work

    asyncio.run(scenario())


def test_hosts_that_can_never_start_fail_the_run():
    class Broken(ScriptedHost):
        async def ready(self):
            raise WorkerLostError("no such module")

    local, _ = local_calls(Broken(), Broken())
    with pytest.raises(ModelError, match="no scorer can be started: no such module"):
        asyncio.run(make(local, 1))


def test_an_idle_host_is_stopped_and_comes_back_for_more_work(monkeypatch):
    async def scenario():
        local, receipts = local_calls(host := ScriptedHost(up=True))
        await make(local, 1)
        await asyncio.sleep(0.05)
        assert host.starts == 0
        await make(local, 2)
        assert (host.starts, len(receipts)) == (1, 2)

    monkeypatch.setattr(host_pool, "IDLE_SECONDS", 0.02)
    asyncio.run(scenario())
