"""How many scorers a cluster holds, and what each is given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reelcheck.errors import InputError
from reelcheck.job.request import HELPER_RESOURCE
from reelcheck.spec.evaluation import Workers

# Beyond this, another copy of a model scales better than more threads do.
_DEFAULT_MAX_THREADS = 8


@dataclass(frozen=True)
class PoolShape:
    scorers: int
    gpus: float
    threads: int
    api_workers: int | None = None
    helper_nodes: bool = False

    @property
    def description(self) -> str:
        return f"{self.gpus:g} GPU" if self.gpus else f"{self.threads} CPUs"

    @property
    def scorer_cpus(self) -> int:
        """A GPU scorer reserves none, so that it can never starve its own decoders."""
        return 0 if self.gpus else self.threads

    @property
    def decoder_cpus(self) -> int:
        """CPU scorers reserve every core. Their few decoders run beside them, unreserved."""
        return 1 if self.gpus and not self.helper_nodes else 0

    @property
    def decoder_resources(self) -> dict[str, float]:
        return {HELPER_RESOURCE: 1} if self.helper_nodes else {}

    @property
    def api_resources(self) -> dict[str, float]:
        """Just enough to keep an API worker off a GPU node, which could then not scale away."""
        return {HELPER_RESOURCE: 0.01} if self.helper_nodes else {}


def pool_shape(workers: Workers, nodes: Sequence[Mapping[str, float]]) -> PoolShape:
    """`nodes` are the live nodes' resources. A cluster that is too small may yet scale up."""
    gpus = workers.gpus
    if gpus is None:
        gpus = 1 if any(node.get("GPU") for node in nodes) else 0
    if gpus:
        hosts = [node for node in nodes if node.get("GPU")]
        slots = [int(node["GPU"]) * math.floor(1 / gpus) for node in hosts]
        share = min(
            (int(n.get("CPU", 0)) // s for n, s in zip(hosts, slots, strict=True)), default=1
        )
        threads = workers.cpus or max(1, min(share, _DEFAULT_MAX_THREADS))
    else:
        cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
        threads = workers.cpus or min(min(cores, default=1), _DEFAULT_MAX_THREADS)
        slots = [count // threads for count in cores]
    helpers = sum(HELPER_RESOURCE in node for node in nodes)
    scorers = workers.max or max(1, sum(slots))
    return PoolShape(scorers, gpus, threads, helpers or workers.max, helper_nodes=helpers > 0)


def require_room(shape: PoolShape, nodes: Sequence[Mapping[str, float]]) -> None:
    """For a cluster that cannot grow, where a scorer that does not fit would wait for ever."""
    gpus, cpus = (max(node.get(kind, 0) for node in nodes) for kind in ("GPU", "CPU"))
    if shape.gpus > gpus:
        raise InputError(f"workers.gpus is {shape.gpus:g}, but this machine has no GPU")
    if shape.scorer_cpus > cpus:
        raise InputError(f"workers.cpus is {shape.threads}, but this machine has {cpus:g}")
