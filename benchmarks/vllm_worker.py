"""Times vLLM on a job that benchmarks.vllm_peer wrote, in vLLM's own environment.

This has never been run with vLLM. Its calls follow the source of vLLM 0.36.0.

Usage: vllm_worker.py FOLDER, which holds job.json and frames.npy, and gets result.json.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from vllm import LLM, SamplingParams


def main(folder):
    job, frames = json.loads((folder / "job.json").read_text()), np.load(folder / "frames.npy")
    engine = LLM(
        job["model"],
        dtype=job["dtype"],
        max_model_len=job["longest_prompt"] + 1024,  # in case that it counts more tokens
        enable_prefix_caching=True,
        limit_mm_per_prompt={"image": 0, "video": 1},
        mm_processor_kwargs={"videos_kwargs": job["processor_options"]},
    )
    # A name for the video saves vLLM from hashing its frames again for each question.
    video = {"multi_modal_data": {"video": (frames, job["metadata"])}}
    video |= {"multi_modal_uuids": {"video": ["clip"]}}
    prompts = [{"prompt": chat, **video} for chat in job["chats"]]
    ids = [token for spellings in job["letters"] for token in spellings]
    sampling = SamplingParams(
        max_tokens=1, temperature=0, logprobs=len(ids), logprob_token_ids=ids, detokenize=False
    )
    seconds = []
    for _ in range(job["repeats"]):
        # Each repeat must see the clip for the first time, as ours does.
        engine.reset_mm_cache()
        engine.reset_encoder_cache()
        if not engine.reset_prefix_cache():
            sys.exit("vLLM could not empty its prefix cache.")
        started = time.perf_counter()
        outputs = engine.generate(prompts, sampling, use_tqdm=False)
        seconds.append(time.perf_counter() - started)
    found = [output.outputs[0].logprobs[0] for output in outputs]
    weights = np.array(
        [[sum(np.exp(f[t].logprob) for t in letter) for letter in job["letters"]] for f in found]
    )
    result = {
        "seconds": min(seconds),
        "probabilities": (weights / weights.sum(1, keepdims=True)).tolist(),
        "tokens": sum(len(output.prompt_token_ids) for output in outputs),
        "cached_tokens": sum(output.num_cached_tokens or 0 for output in outputs),
    }
    (folder / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
