"""A scorer that sleeps in place of a GPU, and whose answers depend on the frames and prompt alone.

It stands in for the model only: decoding, Ray and the store around it are the real ones.
"""

import hashlib
import json
import math
import os
import time
from pathlib import Path

from reelcheck.models.types import Generated, OptionScores, ScorerPlugin

OPTIONS = ["red", "green", "blue", "white"]
# A folder that registers `PLUGIN`, as installing a lab's package would.
SITE = Path(__file__).with_name("site")
ENVIRONMENT = {"PYTHONPATH": os.pathsep.join(map(str, (SITE, Path(__file__).parents[3])))}


def write_model(folder, log, clip_seconds=0, question_seconds=0):
    """Just enough of a checkpoint for a plan to accept it."""
    folder.mkdir(parents=True)
    pace = {"log": str(log), "clip_seconds": clip_seconds, "question_seconds": question_seconds}
    config = {"model_type": "sleeper", "sleeper": pace | {"name": folder.name}}
    (folder / "config.json").write_text(json.dumps(config))
    for name in ("tokenizer.json", "tokenizer_config.json", "processor_config.json"):
        (folder / name).write_text("{}")
    (folder / "chat_template.jinja").write_text("")
    header = json.dumps({"w": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}).encode()
    (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + b"\0")
    return {"name": folder.name, "model": str(folder), "precision": "float32"}


def question(number, video):
    """Its last word is its answer, towards which the scorer leans."""
    answer = hashlib.sha256(str(number).encode()).digest()[0] % len(OPTIONS)
    return {
        "question_id": f"q{number:07d}",
        "video": video,
        "question": f"Which colour does thing {number} have, if not {OPTIONS[answer]}",
        "options": OPTIONS,
        "answer": "ABCD"[answer],
    }


def events(log, kind):
    lines = log.read_text().splitlines() if log.exists() else []
    return [event for event in map(json.loads, lines) if event["kind"] == kind]


def find(model, **changes):
    """The scorer, if this model is one that `write_model` made."""
    config = Path(model.source, "config.json")
    settings = json.loads(config.read_text()).get("sleeper") if config.is_file() else None
    return settings and Sleeper(**settings | changes)


PLUGIN = ScorerPlugin(lambda config, _device: find(config), version="1", takes_no_frames=True)


class Sleeper:
    route, warnings = "shared-prefix", ()

    def __init__(self, name, log, clip_seconds, question_seconds):
        self.name, self.log, self.pace = name, Path(log), (clip_seconds, question_seconds)
        self._note("load")

    def score(self, clip, prompts):
        started, seconds = (
            time.time(),
            self.pace[0] + self.pace[1] * max(map(len, prompts.values())),
        )
        time.sleep(seconds)
        self._note("score", start=started, seconds=seconds)
        scores = {}
        for view, asked in prompts.items():
            seen = self._seen(clip, view)
            scores[view] = [_answer(seen, prompt) for prompt in asked]
        return scores

    def generate(self, clip, view, prompts, sampling):
        """Thinks of A, and then writes its choice: in six tokens, and one for each option."""
        self._note("generate", questions=[p.question for p in prompts], seeds=sampling.seeds)
        replies = []
        for prompt in prompts:
            chances = _answer(self._seen(clip, view), prompt).probabilities
            thought = ["<think>", "Answer:", "A", *["hm"] * len(chances), "</think>"]
            words = [*thought, "Answer:", "ABCDEFGH"[chances.index(max(chances))]]
            kept = words[: sampling.max_output_tokens]
            replies.append(Generated(" ".join(kept), kept != words, 100, len(kept)))
        return replies

    def _seen(self, clip, view):
        pixels = b"".join(clip.images[i][::16, ::16].tobytes() for i in clip.views[view].indices)
        return hashlib.sha256(self.name.encode() + pixels).digest()

    def _note(self, kind, **facts):
        with self.log.open("a") as log:
            log.write(
                json.dumps({"kind": kind, "model": self.name, "pid": os.getpid(), **facts}) + "\n"
            )


def _answer(seen, prompt):
    noise = hashlib.sha256(seen + prompt.question.encode()).digest()
    weights = [
        math.exp(byte / 64 + 1.2 * prompt.question.endswith(option))
        for byte, option in zip(noise, prompt.options, strict=False)
    ]
    total = sum(weights)
    return OptionScores(tuple([weight / total for weight in weights]), letter_mass=1)
