"""Times lmms-eval's `huggingface` model. benchmarks.scoring runs this in lmms-eval's environment.

As shipped, lmms-eval loads SmolVLM2 without its head and in bfloat16, and picks its own frames.
Those three things are changed here. Its time includes neither decoding nor storage.
"""

import json
import sys
import time

import numpy as np
from lmms_eval.api.instance import Instance
from lmms_eval.models.chat.huggingface import Huggingface
from transformers import AutoModelForImageTextToText
from transformers.video_utils import VideoMetadata


class GivenFrames:
    """Wraps a processor so that it uses our decoded frames in place of a video file."""

    def __init__(self, processor, frames, views, rate):
        self.processor, self.frames, self.views, self.rate = processor, frames, views, rate

    def __getattr__(self, name):
        return getattr(self.processor, name)

    def __call__(self, *, videos, images, audios, **options):
        (indices,) = (self.views[view] for view in videos)
        duration = (max(indices) + 1) / self.rate
        times = VideoMetadata(
            len(indices), self.rate, duration=duration, frames_indices=sorted(indices)
        )
        video = np.stack([self.frames[str(index)] for index in indices])
        return self.processor(
            videos=[[video]], video_metadata=[times], do_sample_frames=False, **options
        )


def message(document):
    parts = [{"type": "video", "url": document["view"]}, {"type": "text", "text": document["text"]}]
    return [{"role": "user", "content": parts}]


def main(job):
    peer = Huggingface(job["model"], device=job["device"], device_map=job["device"])
    loaded = AutoModelForImageTextToText.from_pretrained(job["model"], dtype=job["precision"])
    peer._model = loaded.to(job["device"]).eval()
    views = job["views"] | {"warm-up": job["views"]["base"][:2]}
    peer.processor = GivenFrames(peer.processor, np.load(job["frames"]), views, job["rate"])

    def ask(views, texts):
        documents = [{"view": view, "text": text} for view in views for text in texts]
        peer.task_dict = {"task": {"test": documents}}
        metadata = {"task": "task", "doc_id": 0, "repeats": 1}
        requests = [
            Instance(
                "generate_until",
                ("", message, {"max_new_tokens": 16}, n, "task", "test"),
                0,
                metadata,
            )
            for n in range(len(documents))
        ]
        started = time.perf_counter()
        replies = [reply.text for reply in peer.generate_until(requests)]
        return {"replies": replies, "seconds": time.perf_counter() - started}

    ask(["warm-up"], job["texts"][:1])
    print(json.dumps(ask(job["views"], job["texts"])))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
