"""What runs on the cluster's nodes: decoding, scoring, and the final check."""

import gc
from dataclasses import dataclass

from reelcheck.collect import decode_unit, score_unit
from reelcheck.errors import ModelError, StoreError, VideoError
from reelcheck.models.types import Scorer
from reelcheck.planning.ledger import Unit
from reelcheck.store import layout, records
from reelcheck.store.layout import Namespace, Run
from reelcheck.video.types import DecodedClip


@dataclass(frozen=True)
class Stored:
    object_key: str
    letter_masses: list[float]


@dataclass(frozen=True)
class Decoded:
    failure: str | None
    objects: list[str]  # in the unit's folder by now, some perhaps from another Evaluation


def decode(
    unit: Unit, namespace: Namespace, deadline_seconds: float
) -> tuple[Decoded, DecodedClip | None]:
    """The outcome comes apart from the frames, which the driver never fetches."""
    try:
        failure, clip = None, decode_unit(unit, deadline_seconds)
    except VideoError as error:
        failure, clip = str(error), None
    return Decoded(failure, records.objects_in(namespace.records, unit.folder)), clip


def require_shared_store(run: Run) -> None:
    if run.store.get(layout.PLAN) is None:
        raise StoreError(
            f"a worker cannot see {run.store.uri}; with several nodes the store must be in S3 or "
            "on a volume that they all share"
        )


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
        require_shared_store(self._run)

    def score(self, unit: Unit, clip: DecodedClip) -> Stored:
        try:
            if unit.model.key not in self._loaded:
                self._load(unit)
            scored = score_unit(self._loaded[unit.model.key], unit, clip, self._device_name)
        except ModelError as error:
            raise ModelError(f"model {unit.model.name}: {error}") from error
        key = records.write_batch(self._records, unit.folder, scored)
        return Stored(key, [record.letter_mass for record in scored])

    def _load(self, unit: Unit) -> None:
        # Imported here, so that the driver and the decoders start without torch.
        import torch

        from reelcheck.models.scorer import load_scorer

        torch.set_num_threads(self._threads)
        self._loaded.clear()
        gc.collect()
        torch.cuda.empty_cache()
        device = "cuda" if self._on_gpu and torch.cuda.is_available() else "cpu"
        self._device_name = torch.cuda.get_device_name() if device == "cuda" else device
        scorer = load_scorer(unit.model.scorer_config(), device)
        for file in unit.weights:
            file.require_unchanged()
        self._loaded[unit.model.key] = scorer
