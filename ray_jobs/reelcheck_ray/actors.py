"""Ray actors as hosts for routing's workers."""

from collections.abc import Callable, Mapping
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from reelcheck.collect.hosts import MAX_THREADS, ThreadHost, WorkerLostError
from reelcheck.errors import ReelcheckError
from reelcheck.providers.types import CallError
from reelcheck_ray.errors import last_line

W = TypeVar("W")
T = TypeVar("T")
P = ParamSpec("P")


class RoutingWorker(ThreadHost[Any]):
    """Under the name that Ray's dashboard shows."""


# Ray restarts a dead actor, but never repeats a task: only the driver may spend money.
_RoutingWorker: Any = ray.remote(max_restarts=-1, max_task_retries=0)(RoutingWorker)


class ActorHost(Generic[W]):
    """The actor starts when it is first needed."""

    def __init__(
        self,
        create: Callable[[], W],
        cpus: int = 0,
        gpus: float = 0,
        resources: Mapping[str, float] | None = None,
    ) -> None:
        self._create = create
        self._resources = {"num_cpus": cpus, "num_gpus": gpus, "resources": dict(resources or {})}
        self._actor: Any = None

    async def ready(self) -> None:
        try:
            # This costs nothing, so Ray may repeat it for as long as the actor is restarting.
            await self._started().ready.options(max_task_retries=-1).remote()
        except RayError as error:
            raise WorkerLostError(last_line(error)) from None

    async def run(
        self, method: Callable[Concatenate[W, P], T], *arguments: P.args, **named: P.kwargs
    ) -> T:
        try:
            result: T = await self._started().run.remote(method, *arguments, **named)
        except RayError as error:
            if isinstance(error, RayTaskError) and isinstance(
                error.cause, ReelcheckError | CallError
            ):
                raise error.cause from None
            raise WorkerLostError(last_line(error)) from None
        return result

    def stop(self) -> None:
        if self._actor is not None:
            ray.kill(self._actor)
            self._actor = None

    def _started(self) -> Any:
        if self._actor is None:
            self._actor = _RoutingWorker.options(
                **self._resources, max_concurrency=MAX_THREADS, scheduling_strategy="SPREAD"
            ).remote(self._create)
        return self._actor
