"""The few calls of vLLM that the GPU benchmark makes, answered by plain transformers.

Like vLLM, it gives the video and its options to the checkpoint's own processor.
"""

from types import SimpleNamespace

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.video_utils import VideoMetadata

SamplingParams = SimpleNamespace


class LLM:
    def __init__(self, model, *, dtype, max_model_len, mm_processor_kwargs, **_):
        self.model = AutoModelForImageTextToText.from_pretrained(model, dtype=dtype)
        self.processor, self.longest = AutoProcessor.from_pretrained(model), max_model_len
        self.options, self.filled = mm_processor_kwargs["videos_kwargs"], set()

    def reset_mm_cache(self):
        self.filled.discard("processor")

    def reset_encoder_cache(self):
        self.filled.discard("encoder")

    def reset_prefix_cache(self):
        self.filled.discard("prefix")
        return True

    def generate(self, prompts, sampling, *, use_tqdm):
        assert not self.filled, "an earlier repeat would answer for this one"
        assert sampling.logprobs == len(sampling.logprob_token_ids)
        self.filled = {"processor", "encoder", "prefix"}
        return [self._answer(prompt, sampling.logprob_token_ids) for prompt in prompts]

    @torch.inference_mode()
    def _answer(self, prompt, wanted):
        frames, given = prompt["multi_modal_data"]["video"]
        times = dict(given)
        options = self.options | {"do_sample_frames": times.pop("do_sample_frames")}
        inputs = self.processor(
            text=prompt["prompt"],
            videos=[frames],
            videos_kwargs=options | {"video_metadata": [VideoMetadata(**times)]},
            return_tensors="pt",
        )
        ids = inputs["input_ids"][0].tolist()
        assert len(ids) < self.longest
        logprobs = self.model(**inputs).logits[0, -1].log_softmax(0)
        found = {token: SimpleNamespace(logprob=float(logprobs[token])) for token in wanted}
        outputs = [SimpleNamespace(logprobs=[found])]
        return SimpleNamespace(outputs=outputs, prompt_token_ids=ids, num_cached_tokens=None)
