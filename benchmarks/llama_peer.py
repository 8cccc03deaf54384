"""llama-server as a contestant: a server with a prefix cache, on SmolVLM2's own weights.

It gets our prompt as text, and adds one blank line of its own before each frame. A clip's first
question starts from an empty cache, and the others follow it one by one.
"""

import base64
import io
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from string import ascii_uppercase

import httpx
from huggingface_hub import snapshot_download
from num2words import num2words
from PIL import Image

from benchmarks.contestants import CUE, ONE_THREAD, most_likely
from benchmarks.smolvlm_gguf import convert
from benchmarks.workload import Answer, Answerer, Workload
from reelcheck.collect.batches import Batch
from reelcheck.video.types import DecodedClip
from tests.support.servers.processes import eventually, free_port, running

FRAME_SIZE, FRAME_MARKER = 512, "<__frame__>"


def llama_server(workload: Workload, program: str) -> AbstractContextManager[Answerer]:
    """Convert the weights, which is no part of loading, and return the server to be started."""
    model = workload.batch.role.pinned
    checkpoint = snapshot_download(
        model.source, revision=model.revision, allow_patterns=["*.json", "model.safetensors"]
    )
    language, vision = convert(Path(checkpoint), workload.folder)
    return _serving([program, "--model", language, "--mmproj", vision], workload.folder)


@contextmanager
def _serving(command: list[object], folder: Path) -> Iterator[Answerer]:
    port, log = free_port(), folder / "llama-server.log"
    command += ["--host", "127.0.0.1", "--port", port, "--offline", "--no-warmup"]
    command += ["--threads", 1, "--parallel", 1, "--cache-ram", 0]
    environment = ONE_THREAD | {"HOME": str(folder), "LLAMA_MEDIA_MARKER": FRAME_MARKER}
    # conda-forge's own kernels use only SSE3. These two settings hand attention and the vision
    # encoder's products to MKL, which takes two fifths off the time.
    command += ["--flash-attn", "off"]
    environment["MTMD_BACKEND_DEVICE"] = "BLAS"
    with (
        running(command, log, **environment) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False) as client,
    ):

        def is_ready() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"llama-server ended:\n{log.read_text()}")
            with suppress(httpx.TransportError):
                return client.get("/health").is_success
            return False

        def answer(batch: Batch, clip: DecodedClip) -> list[Answer]:
            opening, frames = _opening(clip), _frames(clip)
            answers: list[Answer] = []
            for call in batch.calls:
                text = f"{opening}{call.prompt.text}<end_of_utterance>\nAssistant:{CUE}"
                request = {"prompt": {"prompt_string": text, "multimodal_data": frames}}
                request |= {"n_predict": 1, "n_probs": 20, "cache_prompt": bool(answers)}
                reply = client.post("/completion", json=request).raise_for_status().json()
                answers.append(_read(reply, len(call.prompt.options)))
            return answers

        eventually(is_ready)
        yield answer


def _opening(clip: DecodedClip) -> str:
    """SmolVLM2's chat up to the question, as its processor writes it."""
    seconds = [int(second) for second in clip.seconds("base")]
    frames = "".join(f"\nFrame from {s // 60:02d}:{s % 60:02d}:{FRAME_MARKER}" for s in seconds)
    return (
        f"<|im_start|>User: You are provided the following series of {num2words(len(seconds))} "
        f"frames from a {timedelta(seconds=int(clip.duration))} [H:MM:SS] video.\n{frames}\n\n"
    )


def _frames(clip: DecodedClip) -> list[str]:
    """The frames without loss, and stretched to a square as in transformers."""
    encoded = []
    for index in clip.views["base"].indices:
        image = Image.fromarray(clip.images[index]).resize((FRAME_SIZE,) * 2, Image.LANCZOS)
        image.save(content := io.BytesIO(), "png", compress_level=1)
        encoded.append(base64.b64encode(content.getvalue()).decode())
    return encoded


def _read(reply: dict, options: int) -> Answer:
    weights = dict.fromkeys(ascii_uppercase[:options], 0.0)
    for entry in reply["completion_probabilities"][0]["top_logprobs"]:
        if (letter := entry["token"].strip()) in weights:
            weights[letter] += math.exp(entry["logprob"])
    total = sum(weights.values())
    return most_likely([weight / total for weight in weights.values()], reply["tokens_evaluated"])
