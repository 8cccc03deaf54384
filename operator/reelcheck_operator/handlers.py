"""kopf's part: watching Evaluations, and keeping one follower for each that needs one.

Only an event handler is registered. kopf's timers, daemons and delete handlers would put a
finalizer on each object, and a namespace could then not be deleted once the operator is gone.
"""

import asyncio
import logging
from collections.abc import Collection
from typing import Any

import kopf

from reelcheck.spec import GROUP, VERSION
from reelcheck_operator.controller import Body, Controller, owner_of, status_of
from reelcheck_operator.crd import PLURAL
from reelcheck_operator.launcher import LauncherError, Owner
from reelcheck_operator.status import Status

logger = logging.getLogger(__name__)

_MAX_BACKOFF_SECONDS = 60
_POLLS_BETWEEN_LOOKS_AT_FINISHED = 120


class Followers:
    def __init__(
        self, controller: Controller, namespaces: Collection[str], poll_seconds: float
    ) -> None:
        self._controller = controller
        self._namespaces = namespaces
        self._sweeps: list[asyncio.Task[None]] = []
        self._poll_seconds = poll_seconds
        self._tasks: dict[Owner, asyncio.Task[None]] = {}
        self._changed: set[Owner] = set()
        self.statuses: dict[Owner, Status] = {}

    def register(self, registry: kopf.OperatorRegistry) -> None:
        @kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)
        async def on_event(*, event: kopf.RawEvent, **_: Any) -> None:
            self._on_event(event)

        @kopf.on.startup(registry=registry)
        async def on_startup(**_: Any) -> None:
            self._sweeps += map(asyncio.create_task, (self._follow_live_jobs(), self._look_again()))

        @kopf.on.cleanup(registry=registry)
        async def on_cleanup(**_: Any) -> None:
            for task in [*self._sweeps, *self._tasks.values()]:
                task.cancel()

    def _on_event(self, event: kopf.RawEvent) -> None:
        body: Body = event["object"]
        owner, status = owner_of(body), status_of(body)
        if event["type"] == "DELETED":
            self.statuses.pop(owner, None)
        else:
            self.statuses[owner] = status
            if status.finished and status.observed_generation == body["metadata"]["generation"]:
                return
        self._wake(owner)

    async def _follow_live_jobs(self) -> None:
        """So that the job of an Evaluation that was deleted while no operator ran is stopped."""
        while True:
            try:
                owners = await asyncio.to_thread(self._controller.owners_of_live_jobs)
                break
            except LauncherError as error:
                logger.warning("cannot list Ray's jobs; will retry: %s", error)
                await asyncio.sleep(_MAX_BACKOFF_SECONDS)
        for owner in owners:
            if not self._namespaces or owner.namespace in self._namespaces:
                self._wake(owner)

    async def _look_again(self) -> None:
        """A deletion that falls between two watches sends no event, and its metrics would stay."""
        while True:
            await asyncio.sleep(_POLLS_BETWEEN_LOOKS_AT_FINISHED * self._poll_seconds)
            for owner in self.statuses:
                self._wake(owner)

    def _wake(self, owner: Owner) -> None:
        self._changed.add(owner)
        if owner not in self._tasks:
            self._tasks[owner] = asyncio.create_task(self._follow(owner))

    async def _follow(self, owner: Owner) -> None:
        delay = self._poll_seconds
        while True:
            self._changed.discard(owner)
            try:
                outcome = await asyncio.to_thread(self._controller.step, owner)
            except Exception as error:
                delay = min(2 * delay, _MAX_BACKOFF_SECONDS)
                logger.warning("%s/%s: will retry: %s", owner.namespace, owner.name, error)
            else:
                if outcome == "gone":
                    self.statuses.pop(owner, None)
                if outcome != "unfinished" and owner not in self._changed:
                    del self._tasks[owner]
                    return
                delay = self._poll_seconds
            await asyncio.sleep(delay)
