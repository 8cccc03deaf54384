"""Times scoring and generation against their plain routes, on a model without a family.

Run: python -m benchmarks.generic
Both routes answer all 29 questions, on one thread. The times are CPU seconds, without loading.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from benchmarks.contestants import agreement, reelcheck
from benchmarks.workload import (
    DEADLINE_SECONDS,
    MOST_QUESTIONS,
    Workload,
    cpu_seconds,
    decode_and_answer,
)
from reelcheck.collect.batches import Batch, decode_batch
from reelcheck.models.scorer import load_scorer
from reelcheck.models.self_check import sample_clip
from reelcheck.models.types import Sampling

ROUTES = ("shared-prefix", "plain")
MOST_REPLY_TOKENS = 64
SCORING_TARGET, GENERATION_TARGET = 12, 8

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    started, result = cpu_seconds(), work()
    return cpu_seconds() - started, result


def time_scoring(workload: Workload, batch: Batch) -> bool:
    """Print the speed-up of scoring, and return whether it meets its target."""
    runs = []
    for route in ROUTES:
        with reelcheck(workload, route) as answerer:
            decode_and_answer(answerer, workload.warm_up)
            runs.append(timed(partial(decode_and_answer, answerer, batch)))
    (shared, ours), (plain, expected) = runs
    print(
        f"Scoring: shared prefix {shared:.1f} s, plain {plain:.1f} s, {plain / shared:.1f}x "
        f"(target {SCORING_TARGET}x). The same: {agreement(ours, expected)}",
        flush=True,
    )
    return plain / shared >= SCORING_TARGET


def time_generation(batch: Batch, least_tokens: int | None) -> bool:
    """Print the speed-up of generating, and return whether it meets its target with equal texts."""
    clip, prompts = decode_batch(batch, DEADLINE_SECONDS), [call.prompt for call in batch.calls]
    config, runs = replace(batch.role.pinned.scorer_config(), generates=True), []
    for route in ROUTES:
        writer = load_scorer(replace(config, route=route), "cpu")
        if writer.route != route:
            sys.exit(" ".join(writer.warnings))
        writer.generate(sample_clip(), "first", prompts[:1], Sampling(2, (0,)))  # to warm it up
        writer.family.model.generation_config.min_new_tokens = least_tokens
        sampling = Sampling(MOST_REPLY_TOKENS, (0,) * len(prompts))
        runs.append(timed(partial(writer.generate, clip, "base", prompts, sampling)))
    (shared, replies), (plain, expected) = runs
    same = sum(a == b for a, b in zip(replies, expected, strict=True))
    print(
        f"Generating {np.mean([reply.output_tokens for reply in replies]):.0f} tokens a reply: "
        f"shared prefix {shared:.1f} s, plain {plain:.1f} s, {plain / shared:.1f}x "
        f"(target {GENERATION_TARGET}x). The same: {same} of {len(prompts)} texts",
        flush=True,
    )
    return plain / shared >= GENERATION_TARGET and same == len(prompts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument("--frames", type=int, default=2)
    options = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        model = {"model": options.model, "precision": "float32"}
        workload = Workload.plan(Path(scratch), model, options.frames)
        batch = workload.first(MOST_QUESTIONS)
        met = time_scoring(workload, batch)
        for least_tokens in (None, MOST_REPLY_TOKENS):
            met &= time_generation(batch, least_tokens)
    sys.exit(0 if met else "A target was missed, or the routes wrote different texts.")


if __name__ == "__main__":
    main()
