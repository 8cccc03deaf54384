"""Generated replies, against transformers' own `generate`."""

import numpy as np
import pytest
import torch

from reelcheck.models.rows import ForkedRows, PackedRows
from reelcheck.models.types import Generated, Sampling
from tests.models.samples import FAMILIES, PROMPTS, make_clip
from tests.support.tiny_architectures import ARCHITECTURES

CLIP = make_clip({"base": [0, 3, 6, 9]}, shape=(64, 96))
GREEDY = Sampling(8, seeds=(0, 1, 2))
NOT_ALL_FULL_ATTENTION = {
    *("cohere2_vision", "exaone4_5", "gemma3", "gemma4", "lfm2_vl", "llama4", "minicpmv4_6"),
    *("mllama", "qwen3_5", "qwen3_5_moe", "qwen4"),
}


@torch.inference_mode()
def stock_tokens(writer, prompt, cap=8, seed=0, **settings):
    """The prompt's length, and the tokens that `generate` adds to it."""
    view = writer.runner.tokenize(CLIP, "base", [prompt.text])
    inputs = writer.runner.model_inputs(CLIP, view, 0)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        [ids] = writer.family.model.generate(**inputs, max_new_tokens=cap, **settings)
    return len(view.rows[0]), ids[len(view.rows[0]) :].tolist()


def stock_reply(writer, prompt, cap=8, seed=0, **settings):
    length, tokens = stock_tokens(writer, prompt, cap, seed, **settings)
    ended = tokens[-1] in np.ravel(writer.family.model.generation_config.eos_token_id)
    text = writer.family.processor.tokenizer.decode(tokens[:-1] if ended else tokens)
    return Generated(text, not ended, length, len(tokens))


@pytest.mark.parametrize("name", [*FAMILIES, *ARCHITECTURES])
def test_a_batch_writes_what_greedy_generate_writes(load, name):
    writer = load(name, generates=True)
    assert (writer.route, writer.warnings, writer.cue) == ("shared-prefix", (), "")
    assert writer.rows is (ForkedRows if name in NOT_ALL_FULL_ATTENTION else PackedRows)
    replies = writer.generate(CLIP, "base", PROMPTS, GREEDY)
    assert replies == [stock_reply(writer, prompt) for prompt in PROMPTS]
