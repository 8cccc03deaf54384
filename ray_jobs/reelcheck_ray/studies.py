"""A heavy study's parts as Ray tasks."""

from collections.abc import Sequence
from typing import Any

import ray

from reelcheck.reliability.target_check import OpenedDecision
from reelcheck.spec.analysis import Study
from reelcheck.studies.run import run_part
from reelcheck_ray.errors import result_of

# Like the final task they reserve nothing, so that another run's scorers cannot keep them waiting.
_run_part: Any = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(run_part)


def as_tasks(unsealed: OpenedDecision, study: Study, parts: Sequence[Any]) -> list[list[Any]]:
    shared, width = ray.put(unsealed), max(1, int(ray.cluster_resources().get("CPU", 1)))
    started: list[Any] = []
    running: list[Any] = []
    for part in parts:
        if len(running) >= width:
            _, running = ray.wait(running)
        started.append(_run_part.remote(shared, study, part))
        running.append(started[-1])
    return list(map(result_of, started))
