"""The ways to answer a workload. Each loads the model in float32, and computes on one thread."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from benchmarks.workload import Answer, Answerer, Workload
from reelcheck.collect.batches import Batch
from reelcheck.collect.loading import load_pinned
from reelcheck.collect.scoring import score_batch
from reelcheck.store import records
from reelcheck.video.types import DecodedClip

CUE = " Answer:"  # that of our SmolVLM family
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


def most_likely(probabilities: list[float], tokens: int) -> Answer:
    return Answer(ascii_uppercase[np.argmax(probabilities)], tokens, probabilities)


def agreement(ours: Sequence[Answer], theirs: Sequence[Answer]) -> str:
    """Say how far a contestant's answers are from ours."""
    both = list(zip(ours, theirs, strict=True))
    same = f"{sum(a.letter == b.letter for a, b in both)} of {len(both)} letters"
    if any(answer.probabilities is None for answer in theirs):
        return same
    gap = max(np.abs(np.subtract(a.probabilities, b.probabilities)).max() for a, b in both)
    return f"{same}, probabilities within {gap:.1e}"


@contextmanager
def reelcheck(workload: Workload, route: str) -> Iterator[Answerer]:
    """Score and store, as a run's worker does."""
    model = workload.batch.role.pinned.model_copy(update={"route": route})
    scorer, device = load_pinned(model, workload.batch.weights, threads=1, gpus=0)
    if scorer.route != route:
        sys.exit(" ".join(scorer.warnings))
    tokenize, rows = scorer.runner.tokenize, []

    def keep_rows(*arguments: object) -> object:
        view = tokenize(*arguments)
        rows[:] = view.rows
        return view

    def answer(batch: Batch, clip: DecodedClip) -> list[Answer]:
        scored, _ = score_batch(scorer, device, batch, clip)
        records.write_batch(workload.namespace.records, batch.folder, scored)
        both = zip(scored, rows, strict=True)
        return [most_likely(list(record.probabilities), len(row)) for record, row in both]

    scorer.runner.tokenize = keep_rows
    yield answer


@contextmanager
def lmms_eval(workload: Workload, python: str) -> Iterator[Answerer]:
    """Ask benchmarks/peer.py, in the environment of this interpreter."""
    source, frames = workload.batch.role.pinned.source, workload.folder / "frames.npy"
    command = [python, "-P", Path(__file__).with_name("peer.py"), source, CUE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | ONE_THREAD, **pipes) as process:

        def answer(batch: Batch, clip: DecodedClip) -> list[Answer]:
            np.save(frames, np.stack([clip.images[at] for at in clip.views["base"].indices]))
            job = {"frames": str(frames), "seconds": clip.seconds("base")}
            job |= {"duration": clip.duration, "texts": [call.prompt.text for call in batch.calls]}
            print(json.dumps(job), file=process.stdin, flush=True)
            for line in process.stdout:  # lmms-eval logs there too
                if line.startswith("ANSWERS"):
                    return [Answer(*reply) for reply in json.loads(line.removeprefix("ANSWERS"))]
            sys.exit("lmms-eval ended without an answer. Its error is above.")

        yield answer
