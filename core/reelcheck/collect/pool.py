"""How many scorers fit on a machine or cluster, and how many clips to decode ahead of them."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from reelcheck.errors import InputError
from reelcheck.job.request import HELPER_RESOURCE
from reelcheck.spec.cluster import replicas_on
from reelcheck.spec.evaluation import EvaluationSpec, Workers
from reelcheck.video.types import MAX_CLIP_BYTES

# Beyond this, another copy of a model scales better than more threads do.
_DEFAULT_MAX_THREADS = 8
_READY_FOR_EACH_SCORER = 2
_MOST_DECODERS_FOR_EACH_SCORER = 30
_RECENT_BATCHES = 32
# Room for the largest clip, so that every scorer can have its next one ready.
_BYTES_AHEAD_OF_EACH_SCORER = MAX_CLIP_BYTES


@dataclass(frozen=True)
class PoolShape:
    """The most workers of each kind, and the GPUs and threads of one scorer."""

    scorers: int
    gpus: float
    threads: int
    api_workers: int
    helper_nodes: bool = False  # whether some nodes are set aside for decoding and API calls
    warning: str = ""

    @property
    def decoders_have_cores(self) -> bool:
        """Whether decoding takes no cores from the scorers."""
        return bool(self.gpus or self.helper_nodes)

    @property
    def description(self) -> str:
        if self.gpus > 1:
            return f"{self.gpus:g} GPUs on one node"
        return f"{self.gpus:g} GPU" if self.gpus else f"{self.threads} CPUs"


def pool_shape(workers: Workers, nodes: Sequence[Mapping[str, float]]) -> PoolShape:
    """The pool that fills nodes with these resources. A cluster that is too small may yet grow."""
    gpus = workers.gpus
    if gpus is None:
        gpus = 1 if any(node.get("GPU") for node in nodes) else 0
    if gpus:
        hosts = [node for node in nodes if node.get("GPU", 0) >= gpus]
        slots = [replicas_on(node["GPU"], gpus) for node in hosts]
        share = min(
            (int(n.get("CPU", 0)) // s for n, s in zip(hosts, slots, strict=True)), default=1
        )
        threads = workers.cpus or max(1, min(share, _DEFAULT_MAX_THREADS))
    else:
        cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
        threads = workers.cpus or min(min(cores, default=1), _DEFAULT_MAX_THREADS)
        slots = [count // threads for count in cores]
    helpers = sum(HELPER_RESOURCE in node for node in nodes)
    scorers, api_workers = workers.max or max(1, sum(slots)), helpers or workers.max or len(nodes)
    return PoolShape(scorers, gpus, threads, api_workers, helper_nodes=helpers > 0)


def fixed_pool_shape(spec: EvaluationSpec, nodes: Sequence[Mapping[str, float]]) -> PoolShape:
    """`pool_shape` for one machine, where a scorer that does not fit would wait for ever."""
    shape = pool_shape(spec.workers, nodes)
    if any(model.is_local for model in spec.sources.values()):
        gpus, cpus = (max(node.get(kind, 0) for node in nodes) for kind in ("GPU", "CPU"))
        if shape.gpus > gpus:
            found = f"only {gpus:g}" if gpus else "no GPU"
            raise InputError(f"workers.gpus is {shape.gpus:g}, but this machine has {found}")
        if not shape.gpus and shape.threads > cpus:
            raise InputError(f"workers.cpus is {shape.threads}, but this machine has {cpus:g}")
    return shape


class LookAhead:
    """How many clips to decode ahead: enough that no scorer waits, and no more, as frames are big.

    A long video can take many times as long to decode as to score, and then as many decoders have
    to be at work for each scorer.
    """

    def __init__(self, shape: PoolShape) -> None:
        # Beside CPU scorers, more decoders would only take cores from them.
        self._decoders_have_cores = shape.decoders_have_cores
        self.decoding_seconds: deque[float] = deque(maxlen=_RECENT_BATCHES)
        self.scoring_seconds: deque[float] = deque(maxlen=_RECENT_BATCHES)

    @staticmethod
    def has_room(scorers: int, clip_bytes: Iterable[int]) -> bool:
        """Whether clips of these sizes may all be decoding or decoded at once."""
        return sum(clip_bytes) <= scorers * _BYTES_AHEAD_OF_EACH_SCORER

    def limit(self, scorers: int, decoded: int) -> int:
        """The most clips that may be decoding or decoded, when `decoded` are ready now."""
        ready, timed = (
            _READY_FOR_EACH_SCORER * scorers,
            self.decoding_seconds and self.scoring_seconds,
        )
        if not (self._decoders_have_cores and timed) or decoded >= ready:
            return ready
        ratio = fmean(self.decoding_seconds) / max(fmean(self.scoring_seconds), 1e-6)
        return ready + math.ceil(scorers * min(ratio, _MOST_DECODERS_FOR_EACH_SCORER))
