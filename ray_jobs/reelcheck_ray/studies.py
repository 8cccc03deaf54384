"""A heavy study's parts as Ray tasks."""

from collections.abc import Callable, Sequence
from typing import Any

import ray

from reelcheck_ray.errors import result_of


def as_tasks(function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]) -> list[Any]:
    task: Any = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(
        lambda *given: function(*given)
    )
    shared, width = ray.put(shared), max(1, int(ray.cluster_resources().get("CPU", 1)))
    started: list[Any] = []
    running: list[Any] = []
    for item in items:
        if len(running) >= width:
            _, running = ray.wait(running)
        started.append(task.remote(shared, item))
        running.append(started[-1])
    return list(map(result_of, started))
