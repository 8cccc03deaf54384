"""What runs on the cluster's nodes: decoding, scoring, and the final check."""

import time
from dataclasses import dataclass

from reelcheck.collect.scoring import decode_unit, load_pinned, score_unit
from reelcheck.collect.units import Unit
from reelcheck.errors import ModelError, VideoError
from reelcheck.models.types import Scorer
from reelcheck.store import records
from reelcheck.store.layout import Namespace, Run
from reelcheck.video.types import DecodedClip


@dataclass(frozen=True)
class Stored:
    object_key: str
    letter_masses: list[float]
    latency_seconds: float  # of each call


@dataclass(frozen=True)
class Decoded:
    failure: str | None
    objects: list[str]  # in the unit's folder by now, some perhaps from another Evaluation
    seconds: float = 0


def decode(
    unit: Unit, namespace: Namespace, deadline_seconds: float
) -> tuple[Decoded, DecodedClip | None]:
    """The outcome comes apart from the frames, which the driver never fetches."""
    started = time.monotonic()
    try:
        failure, clip = None, decode_unit(unit, deadline_seconds)
    except VideoError as error:
        failure, clip = str(error), None
    objects = records.objects_in(namespace.records, unit.folder)
    return Decoded(failure, objects, time.monotonic() - started), clip


class ScoringWorker:
    """Holds one model at a time, so that a whole panel fits on one GPU."""

    def __init__(self, namespace: Namespace, run: Run, threads: int, on_gpu: bool) -> None:
        self._records = namespace.records
        self._run = run
        self._threads = threads
        self._on_gpu = on_gpu
        self._device_name = "cpu"
        self._loaded: dict[str, Scorer] = {}

    def ready(self) -> None:
        self._run.require_visible()

    def score(self, unit: Unit, clip: DecodedClip) -> Stored:
        try:
            if unit.model.key not in self._loaded:
                self._load(unit)
            scored = score_unit(self._loaded[unit.model.key], unit, clip, self._device_name)
        except ModelError as error:
            raise ModelError(f"model {unit.model.name}: {error}") from error
        key = records.write_batch(self._records, unit.folder, scored)
        return Stored(key, [record.letter_mass for record in scored], scored[0].latency_seconds)

    def _load(self, unit: Unit) -> None:
        self._loaded.clear()
        self._loaded[unit.model.key], self._device_name = load_pinned(
            unit.model, unit.weights, self._threads, self._on_gpu
        )
