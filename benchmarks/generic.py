"""Times scoring and generation against their plain paths, on a model without a family.

Run: python -m benchmarks.generic
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.scoring import DEADLINE_SECONDS, load_warm, part_of, plan_batch, run
from reelcheck.calls.views import View
from reelcheck.collect.batches import Batch, decode_batch
from reelcheck.models import types
from reelcheck.models.scorer import load_scorer
from reelcheck.models.self_check import sample_clip
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck.video.types import Sampling

QUESTIONS, SCORING_TARGET, GENERATION_TARGET = 29, 12, 8
LONG_REPLY = 64  # tokens


def time_scoring(batch: Batch, namespace: Namespace, sampled: int) -> bool:
    """Print the speed-up of scoring, and return whether it meets its target."""
    sample = part_of(batch, range(QUESTIONS)[-sampled:])
    reference, (decoding, scoring, storing) = run(load_warm(batch, "plain"), sample, namespace)
    scores, parts = run(load_warm(batch, "shared-prefix"), batch, namespace)
    plain, shared = decoding + storing + scoring * QUESTIONS / sampled, sum(parts)
    difference = max(np.abs(np.subtract(scores[key], p)).max() for key, p in reference.items())
    print(
        f"Scoring: shared prefix {shared:.0f} s, plain {plain:.0f} s, "
        f"{plain / shared:.1f}x (target {SCORING_TARGET}x). "
        f"Largest difference in a probability: {difference:.1e}",
        flush=True,
    )
    return plain / shared >= SCORING_TARGET


def time_generation(batch: Batch, sampled: int) -> bool:
    """Print the speed-up on the base view, for the model's own replies and for long ones."""
    batch = replace(batch, calls=[call for call in batch.calls if call.view.name == "base"])
    clip, prompts = decode_batch(batch, DEADLINE_SECONDS), [call.prompt for call in batch.calls]
    config = replace(batch.role.pinned.scorer_config(), generates=True)
    fast, plain = (load_scorer(replace(config, route=r)) for r in ("shared-prefix", "plain"))
    if fast.route == "plain":
        sys.exit(" ".join(fast.warnings))
    plain.generate(sample_clip(), "first", prompts[:1], types.Sampling(2, (0,)))  # to warm it up

    def timed(writer: types.Generator, asked: list[types.Prompt], least: int | None) -> tuple:
        writer.family.model.generation_config.min_new_tokens = least
        sampling, start = types.Sampling(LONG_REPLY, (0,) * len(asked)), time.perf_counter()
        return writer.generate(clip, "base", asked, sampling), time.perf_counter() - start

    met = True
    for least in (None, LONG_REPLY):
        reference, seconds = timed(plain, prompts[-sampled:], least)
        replies, shared = timed(fast, prompts, least)
        seconds *= QUESTIONS / sampled
        same = sum(a == b for a, b in zip(reference, replies[-sampled:], strict=True))
        print(
            f"Generating {np.mean([reply.output_tokens for reply in replies]):.0f} tokens a reply: "
            f"shared prefix {shared:.0f} s, plain {seconds:.0f} s, {seconds / shared:.1f}x "
            f"(target {GENERATION_TARGET}x). Same text: {same} of {sampled}",
            flush=True,
        )
        met &= seconds / shared >= GENERATION_TARGET and same == sampled
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    parser.add_argument(
        "--frames", type=int, help="use one view of this many, not the default four"
    )
    parser.add_argument(
        "--plain-questions",
        type=int,
        default=1,
        choices=range(1, QUESTIONS + 1),
        metavar="N",
        help="time the plain path on this many questions, and multiply (default: 1)",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        namespace = Namespace(open_store(scratch), "default")
        batch = plan_batch(Path(scratch), namespace, {"name": "model", "model": options.model})
        if options.frames:
            view = View("base", Sampling("even", options.frames))
            calls = [call._replace(view=view) for call in batch.calls if call.view.name == "base"]
            batch = replace(batch, calls=calls)
        met = time_scoring(batch, namespace, options.plain_questions)
        met &= time_generation(batch, options.plain_questions)
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
