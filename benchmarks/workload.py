"""One clip with its questions, and the clock by which every way to answer them is timed."""

import itertools
import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.videos import COLOURS, encode_stretch, repeat_stretch
from reelcheck.calls.views import View
from reelcheck.collect.batches import Batch, decode_batch
from reelcheck.collect.record_index import RecordIndex
from reelcheck.planning.prepare import prepare
from reelcheck.spec.loading import load_evaluation
from reelcheck.store.backends import open_store
from reelcheck.store.layout import Namespace
from reelcheck.video.types import DecodedClip, Sampling

MOST_QUESTIONS = 29
DEADLINE_SECONDS = 600


class Answer(NamedTuple):
    """What a contestant said to one question, and how long its prompt was."""

    letter: str
    tokens: int
    probabilities: list[float] | None = None


# Answers a batch's calls in their order, from the decoded clip.
Answerer = Callable[[Batch, DecodedClip], list[Answer]]


@dataclass(frozen=True)
class Workload:
    """The planned calls of one model on one clip, in one view."""

    batch: Batch
    namespace: Namespace
    folder: Path

    @classmethod
    def plan(cls, folder: Path, model: Mapping[str, object], frames: int) -> "Workload":
        """Write a 92-second clip and its questions into the folder, and plan them."""
        (folder / "clip.mp4").write_bytes(repeat_stretch(encode_stretch(640, 360, 60), 46, "clip"))
        (folder / "questions.json").write_text(json.dumps(_questions()))
        panel = {"models": [{"name": "model", **model}], "views": {"base": frames}}
        spec = {"dataset": {"questions": "questions.json"}, "panel": panel}
        document = {"apiVersion": "reelcheck.dev/v1alpha1", "kind": "Evaluation", "spec": spec}
        (folder / "spec.yaml").write_text(json.dumps(document | {"metadata": {"name": "speed"}}))
        namespace = Namespace(open_store(str(folder)), "default")
        prepared = prepare(load_evaluation(folder / "spec.yaml"), namespace, on_gpu=False)
        return cls(RecordIndex(prepared, namespace).batches()[0], namespace, folder)

    def first(self, count: int) -> Batch:
        """The calls of the first questions."""
        calls = sorted(self.batch.calls, key=lambda call: call.question_id)
        return replace(self.batch, calls=calls[:count])

    @property
    def warm_up(self) -> Batch:
        """One question on one frame, to page the weights in, pick kernels and start the decoder."""
        view = View("base", Sampling("centred", 1))
        return replace(self.batch, calls=[self.batch.calls[-1]._replace(view=view)])


def decode_and_answer(answerer: Answerer, batch: Batch) -> list[Answer]:
    return answerer(batch, decode_batch(batch, DEADLINE_SECONDS))


def cpu_seconds() -> float:
    """Return the CPU time of this process and of all that it started, running or ended."""
    own = psutil.Process()
    total = time.process_time() + sum(own.cpu_times()[2:4])
    for child in own.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


def _questions() -> list[dict[str, object]]:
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
        for n, (moment, colour, kind) in zip(range(MOST_QUESTIONS), asked, strict=False)
    ]
