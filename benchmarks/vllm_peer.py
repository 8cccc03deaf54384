"""Gives vLLM the checkpoint, frames and questions of benchmarks.gpu, and compares its answers.

This has never been run with vLLM, only with a stand-in for it on a CPU.
"""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from reelcheck.models.chat import Template
from reelcheck.models.footage import Footage
from reelcheck.models.letters import letter_tokens
from reelcheck.models.scorer import ModelScorer
from reelcheck.models.types import OptionScores, Prompt
from reelcheck.video.types import DecodedClip

# We normalise InternVL's colours unlike its video processor, and the benchmark's OneVision-2 has a
# fake vision tower. So only for this family can vLLM get the same model and the same input.
FAMILY = "qwen3_vl"


@dataclass(frozen=True)
class Comparison:
    """vLLM's time for all the questions, and how near its prompts and answers are to ours."""

    seconds: float
    tokens: int
    cached_tokens: int
    our_tokens: int
    difference: float


def write_job(
    folder: Path, scorer: ModelScorer, clip: DecodedClip, prompts: Sequence[Prompt], repeats: int
) -> None:
    """Describe the base view's calls in the folder from which the scorer was loaded."""
    family, texts = scorer.family, [prompt.text for prompt in prompts]
    footage = Footage.of(clip, "base", family.group_size)
    frames = np.stack([clip.images[index] for group in footage.groups for index in group])
    np.save(folder / "frames.npy", frames)
    opening, closing = Template(family).around([{"type": "video"}])
    lengths = [len(row) for row in scorer.runner.tokenize(clip, "base", texts).rows]
    least, most = (len(frames) * pixels for pixels in family._pixel_limits)
    size = {"shortest_edge": least, "longest_edge": most}
    times = ("total_num_frames", "fps", "duration", "frames_indices")
    metadata = {name: getattr(footage.metadata, name) for name in times}
    letters = ascii_uppercase[: len(prompts[0].options)]
    job = {
        "model": str(folder),
        "dtype": str(family.model.dtype).removeprefix("torch."),
        "chats": [opening + text + closing for text in texts],
        "longest_prompt": max(lengths),
        "our_tokens": sum(lengths),
        "metadata": metadata | {"do_sample_frames": False},
        "processor_options": {"size": size, "cap_pixels_per_frame": False},
        "letters": [letter_tokens(family.processor.tokenizer, letter) for letter in letters],
        "repeats": repeats,
    }
    (folder / "job.json").write_text(json.dumps(job))


def run_job(folder: Path, python: str, ours: Sequence[OptionScores]) -> Comparison:
    """Run the folder's job with this interpreter. vLLM needs the card to itself."""
    command = [python, "-P", Path(__file__).with_name("vllm_worker.py"), folder]
    offline = {"VLLM_NO_USAGE_STATS": "1", "HF_HUB_OFFLINE": "1"}
    subprocess.run(command, env=os.environ | offline, check=True)
    job, result = (json.loads((folder / f"{name}.json").read_text()) for name in ("job", "result"))
    gaps = np.subtract(result.pop("probabilities"), [scores.probabilities for scores in ours])
    return Comparison(**result, our_tokens=job["our_tokens"], difference=np.abs(gaps).max())
