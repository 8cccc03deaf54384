"""The executor that spreads a run over the Ray cluster that this process has joined."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from reelcheck.collect.pool import PoolShape, fixed_pool_shape, pool_shape
from reelcheck.collect.workers import MAX_THREADS, WorkerLostError
from reelcheck.errors import ReelcheckError
from reelcheck.job.request import HELPER_RESOURCE
from reelcheck.spec.evaluation import EvaluationSpec
from reelcheck_ray.actors import ActorWorker, ApiActor, ScoringActor, on_a_worker, unwrapped_errors

W = TypeVar("W")
T = TypeVar("T")

# Ray's type hints know neither several returns nor an actor's remote methods.
_remote: Callable[[Any], Any] = cache(ray.remote)
# An API worker takes just enough of a helper node to stay off the GPU nodes, which could then not
# scale away. A task leaves room for that, or a node with one core could never run both.
_API_WORKER_SHARE = {HELPER_RESOURCE: 0.001}
_HELPER_CORE = {HELPER_RESOURCE: 0.99}
# So many of a map's results may wait behind a slow item, before cores are left idle.
_RESULTS_FOR_EACH_CORE = 4


@dataclass(frozen=True)
class RayExecutor:
    """Scorers and API workers are actors. Decoding, the last step and maps are tasks."""

    can_grow: bool = True  # whether a scorer that does not fit may yet get a node

    def pool_shape(self, spec: EvaluationSpec) -> PoolShape:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return pool_shape(spec.workers, nodes) if self.can_grow else fixed_pool_shape(spec, nodes)

    def scorer(self, create: Callable[[], W], shape: PoolShape) -> ActorWorker[W]:
        # A GPU scorer reserves no CPU, so that it can never starve its own decoders.
        cpus = 0 if shape.gpus else shape.threads
        return ActorWorker(_remote(ScoringActor), create, num_cpus=cpus, num_gpus=shape.gpus)

    def api_worker(self, create: Callable[[], W], shape: PoolShape) -> ActorWorker[W]:
        return ActorWorker(
            _remote(ApiActor),
            create,
            num_cpus=0,
            resources=_API_WORKER_SHARE if shape.helper_nodes else {},
            max_concurrency=MAX_THREADS,
            # Ray restarts the actor, but never repeats a call: only the driver may spend money.
            max_restarts=-1,
            max_task_retries=0,
        )

    async def decode(
        self, function: Callable[..., tuple[T, Any]], shape: PoolShape, *arguments: object
    ) -> tuple[T, Any]:
        task = _task(function).options(
            # CPU scorers reserve every core, so their few decoders run beside them unreserved.
            num_cpus=1 if shape.gpus and not shape.helper_nodes else 0,
            resources=_HELPER_CORE if shape.helper_nodes else {},
            num_returns=2,
            scheduling_strategy="SPREAD",
        )
        outcome, frames = task.remote(*arguments)
        with unwrapped_errors():
            return await outcome, frames

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        # It reserves no CPU, so that another run's scorers cannot keep it waiting.
        result: T = _get(_task(function).options(num_cpus=0).remote(*arguments))
        return result

    def map(
        self, function: Callable[[Any, Any], T], shared: Any, items: Iterable[Any]
    ) -> Iterator[T]:
        shared = ray.put(shared)
        running: dict[Any, str] = {}  # the node that each unfinished item was meant for
        started: deque[Any] = deque()
        try:
            for item in items:
                # Pods may join or leave meanwhile, as they do while a run is being planned.
                cores, are_helpers = _cores_for_maps()
                while len(running) >= (width := sum(cores.values())):
                    (finished,), _ = ray.wait([*running])
                    del running[finished]
                node = _least_busy(cores, Counter(running.values()))
                started.append(_map_task(node, are_helpers).remote(function, shared, item))
                running[started[-1]] = node
                while started and (
                    started[0] not in running or len(started) > _RESULTS_FOR_EACH_CORE * width
                ):
                    running.pop(started[0], None)
                    yield _get(started.popleft())
            while started:
                yield _get(started.popleft())
        finally:
            if ray.is_initialized():  # or cancelling would start a cluster
                for unwanted in started:
                    ray.cancel(unwanted)


@cache
def _task(function: Callable[..., Any]) -> Any:
    return ray.remote(on_a_worker(function))


def _cores_for_maps() -> tuple[dict[str, int], bool]:
    """How many of a map's items each node may run at once, and whether those nodes are helpers.

    Under the operator only GPU pods offer CPUs, and they should be free to go.
    """
    nodes = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    for resource in (HELPER_RESOURCE, "CPU"):
        if cores := {key: math.ceil(n) for key, has in nodes.items() if (n := has.get(resource))}:
            return cores, resource == HELPER_RESOURCE
    return {ray.get_runtime_context().get_node_id(): 1}, False


def _least_busy(cores: dict[str, int], busy: Counter[str]) -> str:
    return min(cores, key=lambda node: busy[node] / cores[node])


def _map_task(node: str, is_helper: bool) -> Any:
    """The task for one of a map's items.

    It reserves no CPU, so that scorers cannot keep it waiting. Ray would then give a small head as
    many items as its largest node, so we name the node. If that has gone, Ray takes another.
    """
    return _task(_map_item).options(
        num_cpus=0,
        resources=_HELPER_CORE if is_helper else {},
        scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True),
    )


def _map_item(function: Callable[[Any, Any], T], shared: Any, item: Any) -> T:
    return function(shared, item)


def _get(reference: Any) -> Any:
    try:
        with unwrapped_errors():
            return ray.get(reference)
    except WorkerLostError as error:
        raise ReelcheckError(
            f"a task failed on the cluster; the records are kept: {error}"
        ) from error
