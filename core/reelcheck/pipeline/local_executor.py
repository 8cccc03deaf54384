"""The executor that runs everything in this process, with no Ray."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from joblib import cpu_count

from reelcheck.collect.gpus import local_gpus
from reelcheck.collect.pool import PoolShape, fixed_pool_shape
from reelcheck.collect.workers import ThreadWorker
from reelcheck.parallel import map_here
from reelcheck.spec.evaluation import EvaluationSpec

W = TypeVar("W")
T = TypeVar("T")


class LocalExecutor:
    """One scorer and one API worker, on threads of this process.

    Videos are decoded in child processes, so decoding overlaps scoring and a hung decoder can be
    killed. There is never a second scorer, because loading a model changes torch's global state.
    """

    map = staticmethod(map_here)

    def __init__(self) -> None:
        self._cores = cpu_count()  # within a container's quota
        self._decoders = ThreadPoolExecutor(self._cores)

    def pool_shape(self, spec: EvaluationSpec) -> PoolShape:
        shape = fixed_pool_shape(spec, [{"CPU": self._cores, "GPU": len(local_gpus())}])
        threads = shape.threads if shape.gpus else spec.workers.cpus or self._cores
        warning = ""
        if shape.scorers > 1 and any(model.is_local for model in spec.sources.values()):
            warning = (
                f"This process runs one scorer. With --executor ray, {shape.scorers} would run."
            )
        return replace(shape, scorers=1, threads=threads, api_workers=1, warning=warning)

    def scorer(self, create: Callable[[], W], shape: PoolShape) -> ThreadWorker[W]:
        return ThreadWorker(create)

    api_worker = scorer

    async def decode(
        self, function: Callable[..., tuple[T, Any]], shape: PoolShape, *arguments: object
    ) -> tuple[T, Any]:
        return await asyncio.wrap_future(self._decoders.submit(function, *arguments))

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        return function(*arguments)
