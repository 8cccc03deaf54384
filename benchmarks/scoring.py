"""Times the shared-prefix path against the plain path and lmms-eval.

Run: python -m benchmarks.scoring
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.stages import describe, timed_stages
from benchmarks.videos import COLOURS, RATE, encode_stretch, repeat_stretch
from reelcheck.calls.views import View
from reelcheck.collect.batches import Batch, decode_batch
from reelcheck.collect.loading import load_pinned
from reelcheck.collect.record_index import RecordIndex
from reelcheck.collect.scoring import score_batch
from reelcheck.models.types import Scorer
from reelcheck.planning.prepare import prepare
from reelcheck.spec.loading import load_evaluation
from reelcheck.store import records
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck.video.types import Sampling

# For each number of questions a clip, the least speed-up over both other ways to score.
TARGETS = {1: 1.0, 4: 3.8, 29: 24.0}
DEADLINE_SECONDS = 600


def write_questions() -> list[dict[str, object]]:
    kinds = {
        "Where is the {} square {}?": ("left", "right", "in the middle", "not shown"),
        "Which way does the {} square move {}?": ("left", "right", "up", "down"),
        "How many {} squares are there {}?": ("one", "two", "three", "none"),
        "Is the {} square ahead {}?": ("yes", "no", "it is level", "it is hidden"),
    }
    asked = itertools.product(("at the start", "halfway through", "at the end"), COLOURS, kinds)
    return [
        {
            "question_id": f"{n:02d}",
            "video": "clip.mp4",
            "question": kind.format(colour, moment),
            "options": kinds[kind],
        }
        for n, (moment, colour, kind) in zip(range(max(TARGETS)), asked, strict=False)
    ]


def plan_batch(folder: Path, namespace: Namespace, model: dict[str, str]) -> Batch:
    """Plan all the questions on one 92-second clip, under the default views."""
    (folder / "clip.mp4").write_bytes(repeat_stretch(encode_stretch(640, 360, 60), 46, "clip"))
    (folder / "questions.json").write_text(json.dumps(write_questions()))
    spec = {"dataset": {"questions": "questions.json"}, "panel": {"models": [model]}}
    document = {"apiVersion": "reelcheck.dev/v1alpha1", "kind": "Evaluation", "spec": spec}
    (folder / "spec.yaml").write_text(json.dumps(document | {"metadata": {"name": "speed"}}))
    prepared = prepare(load_evaluation(folder / "spec.yaml"), namespace, on_gpu=False)
    return RecordIndex(prepared, namespace).batches()[0]


def part_of(batch: Batch, numbers: Sequence[int]) -> Batch:
    return replace(batch, calls=[call for call in batch.calls if int(call.question_id) in numbers])


def load_warm(batch: Batch, route: str) -> Scorer:
    model = batch.role.pinned.model_copy(update={"route": route})
    scorer, _ = load_pinned(model, batch.weights, torch.get_num_threads(), gpus=1)
    if scorer.route != route:
        sys.exit(" ".join(scorer.warnings))
    # The first call also pages the weights in, picks kernels and starts the decoder.
    one_frame = View("base", Sampling("even", 1))
    short = replace(batch, calls=[batch.calls[0]._replace(view=one_frame)])
    score_batch(scorer, "", short, decode_batch(short, DEADLINE_SECONDS))
    return scorer


def run(
    scorer: Scorer, batch: Batch, namespace: Namespace
) -> tuple[dict[str, object], list[float]]:
    """Return the probabilities by key, and the seconds to decode, to score and to store."""
    marks = [time.perf_counter()]
    clip = decode_batch(batch, DEADLINE_SECONDS)
    marks.append(time.perf_counter())
    scored, _ = score_batch(scorer, "", batch, clip)
    marks.append(time.perf_counter())
    records.write_batch(namespace.records, batch.folder, scored)
    return {r.key: r.probabilities for r in scored}, list(np.diff([*marks, time.perf_counter()]))


def lmms_eval_seconds(python: str, batch: Batch, folder: Path) -> float:
    clip = decode_batch(batch, DEADLINE_SECONDS)
    np.savez(folder / "frames.npz", **{str(index): image for index, image in clip.images.items()})
    job = {
        "model": batch.role.pinned.source,
        "precision": batch.role.pinned.precision,
        "device": "cuda" if torch.cuda.is_available() else "cpu",
        "frames": str(folder / "frames.npz"),
        "rate": RATE,
        "views": {name: view.indices for name, view in clip.views.items()},
        "texts": list({call.prompt.text for call in batch.calls}),
    }
    command = [python, "-P", Path(__file__).with_name("peer.py"), json.dumps(job)]
    result = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    print(f"lmms-eval replied {result['replies']}")
    return result["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM2-256M-Video-Instruct")
    parser.add_argument("--precision", default="float32", choices=("float32", "bfloat16"))
    parser.add_argument("--lmms-eval", metavar="PYTHON", help="the interpreter that has it")
    parser.add_argument(
        "--peer-questions",
        type=int,
        default=1,
        choices=range(1, max(TARGETS) + 1),
        metavar="N",
        help="time the peers on this many questions, and multiply (default: 1)",
    )
    options, missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as scratch:
        folder, namespace = Path(scratch), Namespace(open_store(scratch), "default")
        model = {"name": "model", "model": options.model, "precision": options.precision}
        batch = plan_batch(folder, namespace, model)
        # From the end, so that the comparison includes the last pack.
        sample = part_of(batch, range(max(TARGETS))[-options.peer_questions :])
        peers = {}  # seconds for a clip, and for each question
        if options.lmms_eval:
            seconds = lmms_eval_seconds(options.lmms_eval, sample, folder)
            peers["lmms-eval"] = 0, seconds / options.peer_questions
        reference, (decoding, scoring, storing) = run(load_warm(batch, "plain"), sample, namespace)
        peers["plain"] = decoding + storing, scoring / options.peer_questions

        fast = load_warm(batch, "shared-prefix")
        print(" | ".join(["questions", "shared prefix", *peers, "target", "stages"]))
        for count, target in TARGETS.items():
            with timed_stages(fast.family) as stages:
                scores, parts = run(fast, part_of(batch, range(count)), namespace)
            stages.update(decoding=parts[0], storing=parts[2])
            others = [once + count * each for once, each in peers.values()]
            gains = [f"{seconds:.0f} s, {seconds / sum(parts):.2f}x" for seconds in others]
            print(
                count,
                f"{sum(parts):.0f} s",
                *gains,
                target,
                describe(stages),
                sep=" | ",
                flush=True,
            )
            missed |= min(others) / sum(parts) < target
    difference = max(np.abs(np.subtract(scores[key], p)).max() for key, p in reference.items())
    print(f"Largest difference from the plain path in a probability: {difference:.1e}")
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main()
