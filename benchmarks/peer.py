"""lmms-eval's `huggingface` model, which benchmarks.scoring runs in lmms-eval's own environment.

As shipped, lmms-eval loads SmolVLM2 without its head and in bfloat16, and decodes the clip again
for every question. Here it has the whole model in float32, and frames that were decoded once. Its
prompt ends with our answer cue and it generates one token, so it reads the same tokens as we do.
Its loading includes the bfloat16 copy that it first makes, which is then replaced.

Usage: peer.py MODEL CUE. Each line of input is a job. Its answers follow ANSWERS in the output.
"""

import json
import sys

import numpy as np
import torch
from lmms_eval.api.instance import Instance
from lmms_eval.models.chat.huggingface import Huggingface
from transformers import AutoModelForImageTextToText
from transformers.video_utils import VideoMetadata

MILLISECONDS = 1000


class GivenFrames:
    """Wraps a processor so that it uses a job's frames in place of a video file."""

    def __init__(self, processor, cue, job):
        self.processor, self.cue, self.job, self.lengths = processor, cue, job, []
        self.frames = np.load(job["frames"])

    def __getattr__(self, name):
        return getattr(self.processor, name)

    def __call__(self, *, text, videos, images, audios, **options):
        indices = [round(second * MILLISECONDS) for second in self.job["seconds"]]
        times = VideoMetadata(
            len(indices), MILLISECONDS, duration=self.job["duration"], frames_indices=indices
        )
        inputs = self.processor(
            text=[chat + self.cue for chat in text],
            videos=[[self.frames]],
            video_metadata=[times],
            do_sample_frames=False,
            **options,
        )
        self.lengths.append(inputs.input_ids.shape[1])
        return inputs


def message(text):
    parts = [{"type": "video", "url": "clip"}, {"type": "text", "text": text}]
    return [{"role": "user", "content": parts}]


def answer(peer, processor, texts):
    """Return each text's reply and the length of its prompt."""
    peer.processor, peer.task_dict = processor, {"task": {"test": texts}}
    metadata = {"task": "task", "doc_id": 0, "repeats": 1}
    arguments = [("", message, {"max_new_tokens": 1}, n, "task", "test") for n in range(len(texts))]
    replies = peer.generate_until([Instance("generate_until", a, 0, metadata) for a in arguments])
    return [(reply.text.strip(), n) for reply, n in zip(replies, processor.lengths, strict=True)]


def main(model, cue):
    torch.set_num_threads(1)
    peer = Huggingface(model, device="cpu", device_map="cpu")
    peer._model = AutoModelForImageTextToText.from_pretrained(model, dtype="float32").eval()
    processor = peer.processor
    for job in map(json.loads, sys.stdin):
        answers = answer(peer, GivenFrames(processor, cue, job), job["texts"])
        print("\nANSWERS", json.dumps(answers), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
