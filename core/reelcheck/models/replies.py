"""Choosing a reply's tokens as transformers' `generate` would, and ending it where that would."""

from typing import Any

import torch
from torch import Tensor
from transformers import StoppingCriteriaList

from reelcheck.errors import ModelError
from reelcheck.models.loaded import Inputs, LoadedModel
from reelcheck.models.types import Generated, Sampling

# Whatever the checkpoint suggests, a prompt gets one reply, a token at a time and with no clock.
_ONE_REPLY = {
    **{"num_beams": 1, "num_return_sequences": 1, "use_cache": True},
    **dict.fromkeys(("penalty_alpha", "guidance_scale", "dola_layers", "max_time")),
    **dict.fromkeys(("prompt_lookup_num_tokens", "assistant_early_exit", "use_mtp")),
    **dict.fromkeys(("cache_implementation", "max_length")),
    "return_dict_in_generate": False,
}


class Reply:
    """One prompt's reply so far. It has its own random numbers, so a batch cannot change them."""

    def __init__(
        self, loaded: LoadedModel, prompt: list[int], sampling: Sampling, seed: int
    ) -> None:
        model, self._tokenizer = loaded.model, loaded.processor.tokenizer
        self._model, self._seed, self._prompt_length = model, seed, len(prompt)
        self._cap = sampling.max_output_tokens
        if loaded.context:  # the last token is not read, and so needs no room
            self._cap = max(1, min(self._cap, loaded.context - len(prompt) + 1))
        self._settings = _settings(model.generation_config, sampling, self._cap)
        self._config, _ = model._prepare_generation_config(None, **self._settings)
        model._prepare_special_tokens(self._config, True, model.device)
        ends = self._config._eos_token_tensor
        self._end_tokens = set() if ends is None else set(ends.tolist())
        # Without a length among them, these tell an end from a cut.
        self._stops = model._get_stopping_criteria(
            self._config, StoppingCriteriaList(), self._tokenizer
        )
        self._ids = torch.tensor([prompt], device=model.device)
        model._prepare_generated_length(self._config, *(True, True), "", len(prompt), self._ids)
        self._processors = model._get_logits_processor(
            self._config, len(prompt), self._ids, device=model.device, model_kwargs={}
        )
        self._random = torch.Generator(model.device).manual_seed(seed)
        self.tokens: list[int] = []
        self._ended = False

    @property
    def is_complete(self) -> bool:
        """Whether the model has ended the reply, or the cap has."""
        return self._ended or len(self.tokens) >= self._cap

    def add(self, logits: Tensor) -> int:
        """Choose the next token from its logits, and return it."""
        scores = self._processors(self._ids, logits[None].to(self._ids.device, copy=True))
        _require_finite(self._ids, scores)
        if self._config.do_sample:
            token = torch.multinomial(scores.softmax(1), 1, generator=self._random)
        else:
            token = scores.argmax(1, keepdim=True)
        self._take(torch.cat([self._ids, token], dim=1))
        return self.tokens[-1]

    def write_plainly(self, inputs: Inputs) -> None:
        """Write the whole reply with the model's own `generate`."""
        device = self._ids.device
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            torch.manual_seed(self._seed)
            given = {"tokenizer": self._tokenizer, "logits_processor": [_require_finite]}
            self._take(self._model.generate(**inputs, **self._settings, **given))

    def _take(self, ids: Tensor) -> None:
        self._ended = bool(self._stops(ids, None))
        self.tokens += ids[0, self._ids.shape[1] :].tolist()
        self._ids = ids

    def result(self, opening: str) -> Generated:
        """Return the reply, after the `opening` that the chat template wrote for it."""
        written = self.tokens[:-1] if self.tokens[-1] in self._end_tokens else self.tokens
        # Some models' thinking tags are special tokens, so those are kept.
        text = opening + self._tokenizer.decode(written, skip_special_tokens=False)
        return Generated(text, not self._ended, self._prompt_length, len(self.tokens))


def _require_finite(_: Tensor, scores: Tensor) -> Tensor:
    """Stop a model that has overflowed, whose greedy text would look like any other."""
    if not scores.max().isfinite():
        raise ModelError("its logits are not finite (NaN or infinity)")
    return scores


def _settings(own: Any, sampling: Sampling, cap: int) -> dict[str, Any]:
    """Return the arguments of `generate` that override the checkpoint's `own` config."""
    settings = _ONE_REPLY | {"max_new_tokens": cap, "do_sample": sampling.temperature > 0}
    if sampling.temperature > 0:
        settings["temperature"] = float(sampling.temperature)
        # transformers would keep 50 tokens where nobody has asked for a limit.
        settings["top_k"] = (own.top_k or 0) if sampling.top_k is None else sampling.top_k
        settings["top_p"] = own.top_p if sampling.top_p is None else sampling.top_p
    return settings
