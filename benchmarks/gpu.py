"""Times the paper's three architectures on long prompts.

Run: PYTHONPATH=core python -m benchmarks.gpu
It needs torch, torchvision, transformers and accelerate, 31 GB of temporary disk space, and no
network. With no GPU the models are small. Nothing here has been run on a GPU, or with vLLM.
"""

import argparse
import gc
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from benchmarks import architectures, vllm_peer
from benchmarks.stages import describe, now, timed_stages
from reelcheck.models.family import Family
from reelcheck.models.paths import FamilyRunner
from reelcheck.models.prefix import shared_length
from reelcheck.models.scorer import ModelScorer
from reelcheck.models.types import OptionScores, Prompt
from reelcheck.video.types import DecodedClip, ViewFrames
from tests.models.samples import largest_difference

# The tokenizer makes a token of each byte, so a question has about 125 tokens, as in the paper.
QUESTIONS = [
    Prompt(f"{number}: what colour is the thing that moves first?", ("red", "green", "blue", "no"))
    for number in range(29)
]
LEAST_SPEED_UP, LEAST_SHARE_OF_PEAK = 18, 0.45
# Dense bfloat16, in 10^12 operations a second. The first matching name is used.
PEAKS = {"H100 PCIe": 756, "H100 NVL": 835, "H100": 989, "H200 NVL": 835, "H200": 989, "A100": 312}


@dataclass(frozen=True)
class Measurement:
    """The shared-prefix path's speed and memory, and its difference from the plain path."""

    calls_a_second: float
    speed_up: float
    prefill_rate: float
    peak_gigabytes: float | None
    difference: float
    stages: str
    scores: list[OptionScores]


def clip_for(family: Family, tokens: int) -> tuple[DecodedClip, int]:
    """Return the 720p clip whose prompt is nearest to `tokens` long, and that prompt's length."""
    blocks = np.random.default_rng(0).integers(0, 256, (9, 16, 3), dtype=np.uint8)
    frame, runner, step = (
        blocks.repeat(80, 0).repeat(80, 1),
        FamilyRunner(family),
        family.group_size,
    )

    def of(count: int) -> tuple[DecodedClip, int]:
        images = {index: np.roll(frame, 20 * index, axis=1) for index in range(count)}
        view = ViewFrames(tuple(images), tuple(map(float, images)))
        clip = DecodedClip(images, {"base": view}, start=0, duration=count)
        return clip, len(runner.tokenize(clip, "base", [QUESTIONS[0].text]).rows[0])

    one, two = of(step)[1], of(2 * step)[1]
    return of(step * max(1, 1 + round((tokens - one) / (two - one))))


def prefill_operations(family: Family, tokens: int) -> float:
    """Count a prefill's operations: two for each weight and token, plus causal attention."""
    decoder = family.model.get_decoder()
    weights = sum(weight.numel() for weight in decoder.layers.parameters() if weight.ndim > 1)
    width = decoder.config.num_attention_heads * decoder.config.head_dim
    return 2 * weights * tokens + 2 * len(decoder.layers) * width * tokens**2


def timed(
    scorer: ModelScorer, clip: DecodedClip, prompts: list[Prompt], repeats: int
) -> tuple[float, list[OptionScores]]:
    """Return the shortest time of several, since the first also picks kernels, and the scores."""
    seconds = []
    for _ in range(repeats):
        started, scores = now(), scorer.score(clip, {"base": prompts})["base"]
        seconds.append(now() - started)
    return min(seconds), scores


def measure(scorer: ModelScorer, clip: DecodedClip, repeats: int) -> Measurement:
    family = scorer.family
    plain = ModelScorer("random", family, "plain")
    plain.score(clip, {"base": QUESTIONS[:1]})  # to pick its kernels
    plain_seconds, expected = timed(plain, clip, QUESTIONS, repeats=1)
    shared = shared_length(scorer.runner.tokenize(clip, "base", [q.text for q in QUESTIONS]).rows)
    if on_gpu := family.model.device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    seconds, scores = timed(scorer, clip, QUESTIONS, repeats)
    with timed_stages(family) as stages:
        scorer.score(clip, {"base": QUESTIONS})
    return Measurement(
        calls_a_second=len(QUESTIONS) / seconds,
        speed_up=plain_seconds / seconds,
        prefill_rate=prefill_operations(family, shared) / stages["prefill"],
        peak_gigabytes=torch.cuda.max_memory_allocated() / 1e9 if on_gpu else None,
        difference=largest_difference({"": scores}, {"": expected}),
        stages=describe(stages),
        scores=scores,
    )


def time_family(name: str, folder: Path, options: argparse.Namespace) -> Measurement:
    """Measure a family, whose model is freed on return, and leave a job for vLLM in the folder."""
    on_gpu = torch.cuda.is_available()
    size = (architectures.FULL if on_gpu else architectures.SMALL)[name]
    device, repeats = ("cuda", 3) if on_gpu else ("cpu", 1)
    scorer = architectures.load_random(name, size, device, options.dtype, folder)
    if scorer.route != "shared-prefix":
        sys.exit(f"{name}: {' '.join(scorer.warnings)}")
    clip, tokens = clip_for(scorer.family, options.tokens)
    weights = sum(weight.numel() for weight in scorer.family.model.parameters())
    print(f"{name}: {weights / 1e9:.2f}B weights, {tokens:,} tokens")
    if options.vllm and name == vllm_peer.FAMILY:
        vllm_peer.write_job(folder, scorer, clip, QUESTIONS, repeats)
    return measure(scorer, clip, repeats)


def time_vllm(folder: Path, python: str, ours: Measurement) -> None:
    gc.collect()
    torch.cuda.empty_cache()
    found = vllm_peer.run_job(folder, python, ours.scores)
    rate = len(QUESTIONS) / found.seconds
    print(
        f"vLLM: {rate:.1f} calls/s, {rate / ours.calls_a_second:.2f} times our speed. "
        f"It read {found.tokens:,} tokens to our {found.our_tokens:,}, {found.cached_tokens:,} of "
        f"them from its cache. Largest difference in a probability: {found.difference:.1e}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--family", nargs="+", choices=architectures.FULL, default=architectures.FULL
    )
    parser.add_argument("--tokens", type=int, default=12_000)
    parser.add_argument("--dtype", choices=("bfloat16", "float32"), default="bfloat16")
    parser.add_argument("--peak", type=float, help="the peak TFLOP/s of a card that is not listed")
    parser.add_argument(
        "--vllm", metavar="PYTHON", help=f"also time {vllm_peer.FAMILY} in this interpreter's vLLM"
    )
    options, on_gpu = parser.parse_args(), torch.cuda.is_available()
    if options.vllm and vllm_peer.FAMILY not in options.family:
        parser.error(f"--vllm needs {vllm_peer.FAMILY} among the families")
    card = torch.cuda.get_device_name() if on_gpu else "No GPU: small models, and no targets"
    peak = options.peak or next((rate for name, rate in PEAKS.items() if name in card), None)
    print(f"{card}\ncalls/s | over plain | prefill | peak memory | difference | stages")
    missed = False
    for name in options.family:
        with tempfile.TemporaryDirectory() as scratch:
            found = time_family(name, Path(scratch), options)
            share = f", {found.prefill_rate / peak / 1e12:.0%} of peak" if peak else ""
            memory = f"{found.peak_gigabytes:.1f} GB" if on_gpu else "-"
            print(
                f"{found.calls_a_second:.1f} | {found.speed_up:.1f}x | "
                f"{found.prefill_rate / 1e12:.2f} TFLOP/s{share} | {memory} | "
                f"{found.difference:.1e} | {found.stages}",
                flush=True,
            )
            if options.vllm and name == vllm_peer.FAMILY:
                time_vllm(Path(scratch), options.vllm, found)
        if "H100" in card:
            missed |= found.speed_up < LEAST_SPEED_UP
            missed |= found.prefill_rate < LEAST_SHARE_OF_PEAK * peak * 1e12
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main()
