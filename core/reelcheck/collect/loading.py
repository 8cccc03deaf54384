"""Loading an open model from exactly the weights that the plan pinned."""

import gc
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from reelcheck.errors import ModelError
from reelcheck.files import hub, s3
from reelcheck.files.versions import FileVersion
from reelcheck.job.request import REQUIRE_CUDA
from reelcheck.models.types import Scorer
from reelcheck.runs.pinned_model import PinnedModel


def load_pinned(
    model: PinnedModel, weights: Sequence[FileVersion], threads: int, on_gpu: bool
) -> tuple[Scorer, str]:
    """Load a model, and return its scorer and the name of its device."""
    with ThreadPoolExecutor() as downloader:
        pins = (pin for pin in (model.base, model.adapter) if pin)
        downloads = [
            downloader.submit(hub.download_weights, p.source, p.commit) for p in pins if p.commit
        ]
        # Imported here, so that the driver and the decoders start without torch.
        import torch

        from reelcheck.models.scorer import load_scorer
    for download in downloads:
        download.result()
    torch.set_num_threads(threads)
    gc.collect()  # a model that was just dropped gives its memory back
    torch.cuda.empty_cache()
    device = "cuda" if on_gpu and torch.cuda.is_available() else "cpu"
    if on_gpu and device == "cpu" and os.environ.get(REQUIRE_CUDA) == "1":
        raise ModelError("its pod has a GPU, but CUDA is not available; check the node's driver")
    config = model.scorer_config()
    with ExitStack() as stack:
        source = stack.enter_context(_weights_on_disk(config.source, weights))
        adapter = config.adapter and stack.enter_context(_weights_on_disk(config.adapter, weights))
        scorer = load_scorer(replace(config, source=source, adapter=adapter), device)
    return scorer, torch.cuda.get_device_name() if device == "cuda" else device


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
