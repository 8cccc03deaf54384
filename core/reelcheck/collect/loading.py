"""Loading an open model from exactly the weights that the plan pinned."""

import gc
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from reelcheck.collect.gpus import require_usable_gpus
from reelcheck.collect.pool import PoolShape
from reelcheck.errors import ModelError
from reelcheck.files import hub, s3
from reelcheck.files.versions import FileVersion
from reelcheck.job.request import REQUIRE_CUDA
from reelcheck.models.types import Scorer, ScorerConfig, ScorerPlugin
from reelcheck.runs.pinned_model import PinnedModel, PinnedScorer
from reelcheck.spec.plugins import load_plugin
from reelcheck.video.fitting import Fitting

Loader = Callable[[ScorerConfig, str], Scorer]


def load_pinned(
    model: PinnedModel, weights: Sequence[FileVersion], threads: int, gpus: float
) -> tuple[Scorer, str]:
    """Load a model onto this many GPUs, and return its scorer and the name of its device."""
    gc.collect()  # a model that was just dropped gives its memory back
    if gpus and not model.scorer:  # before the weights are downloaded; a plugin may not use torch
        require_usable_gpus(gpus)
    with ThreadPoolExecutor() as downloader:
        pins = (pin for pin in (model.base, model.adapter) if pin)
        downloads = [
            downloader.submit(hub.download_weights, p.source, p.commit) for p in pins if p.commit
        ]
        if model.scorer:
            load, device = _plugin_loader(model.scorer), "cuda" if gpus else "cpu"
            device_name = device
        else:
            load, device, device_name = _own_loader(threads, gpus)
    for download in downloads:
        download.result()
    config = replace(model.scorer_config(), gpus=max(1, int(gpus)))
    with ExitStack() as stack:
        source = stack.enter_context(_weights_on_disk(config.source, weights))
        adapter = config.adapter and stack.enter_context(_weights_on_disk(config.adapter, weights))
        return load(replace(config, source=source, adapter=adapter), device), device_name


def fitting_for_decoders(model: PinnedModel, scorer: Scorer, shape: PoolShape) -> Fitting | None:
    """Return how the decoders should resize this model's frames, if they should.

    Another package's scorer gets frames as they are decoded. So does one that shares its cores
    with the decoders, since torch makes the same pixels with less work.
    """
    if model.scorer or not shape.decoders_have_cores:
        return None
    hand_over: Callable[[], Fitting | None] | None = getattr(scorer, "hand_over_resizing", None)
    return hand_over() if hand_over else None


def _own_loader(threads: int, gpus: float) -> tuple[Loader, str, str]:
    """Return Reelcheck's own loader, the device to load onto, and that device's name."""
    # Imported here, so that the driver and the decoders start without torch.
    import torch

    from reelcheck.models.scorer import load_scorer

    torch.set_num_threads(threads)
    torch.cuda.empty_cache()
    if gpus and torch.cuda.is_available():
        name = torch.cuda.get_device_name()
        return load_scorer, "cuda", f"{gpus:g} x {name}" if gpus > 1 else name
    if gpus and os.environ.get(REQUIRE_CUDA) == "1":
        raise ModelError("its pod has a GPU, but CUDA is not available; check the node's driver")
    return load_scorer, "cpu", "cpu"


def _plugin_loader(pinned: PinnedScorer) -> Loader:
    """Return the loader of another package's scorer, which must have the version in the plan."""

    def load(config: ScorerConfig, device: str) -> Scorer:
        try:
            plugin = load_plugin("scorer", pinned.name, ScorerPlugin)
            if str(plugin.version) != pinned.version:
                raise ModelError(
                    f"this worker has its version {plugin.version}, but the run was planned with "
                    f"{pinned.version}; install the same version on every node"
                )
            scorer = plugin.load(config, device)
        except Exception as error:  # another package can raise any type
            raise ModelError(f"the scorer {pinned.name} cannot load it: {error}") from error
        if config.generates and not hasattr(scorer, "generate"):
            raise ModelError(
                f"the scorer {pinned.name} cannot generate; remove `answer: generate`, or give "
                "the scorer a `generate` method"
            )
        return scorer

    return load


@contextmanager
def _weights_on_disk(source: str, files: Sequence[FileVersion]) -> Iterator[str]:
    """Yield a folder or Hub id to load from, and fail if its files are not the pinned ones."""
    weights = [file for file in files if file.location == f"{source}/{Path(file.location).name}"]
    if s3.is_s3(source):
        with tempfile.TemporaryDirectory(prefix="reelcheck-") as folder:
            for file in weights:
                file.download(Path(folder, Path(file.location).name))
            yield folder
    else:
        yield source
        for file in weights:
            file.require_unchanged()
