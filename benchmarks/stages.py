"""Timing each stage of the shared-prefix path."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch

from reelcheck.models.family import Family
from reelcheck.models.paths import DecoderPrefix


def now() -> float:
    """Return the time, once the GPU has finished its queued work."""
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


@contextmanager
def timed_stages(family: Family) -> Iterator[Counter[str]]:
    """Yield a counter of the seconds that each stage takes inside this context."""
    seconds: Counter[str] = Counter()
    stages = {
        "resizing": (type(family), "preprocess"),
        "vision": (type(family), "encode"),
        "prefill": (DecoderPrefix, "__init__"),
        "packs": (DecoderPrefix, "run"),
    }

    def timed(stage, method):
        def run(*arguments, **options):
            started, result = now(), method(*arguments, **options)
            seconds[stage] += now() - started
            return result

        return run

    with ExitStack() as stack:
        for stage, (owner, name) in stages.items():
            stack.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        yield seconds


def describe(seconds: Counter[str]) -> str:
    return ", ".join(f"{stage} {spent:.2f} s" for stage, spent in seconds.items())
