"""Clips and prompts for the scorer's tests."""

from contextlib import contextmanager

import numpy as np
import torch

from reelcheck.models.families import supported_model_types
from reelcheck.models.types import OptionScores, Prompt
from reelcheck.video.types import DecodedClip, ViewFrames

FAMILIES = sorted(supported_model_types())
REAL_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
PROMPTS = [
    Prompt("Does it move?", ("yes", "no")),
    Prompt("What colour comes first?", ("red", "green", "blue", "white", "black")),
    Prompt("How many squares are there at the end?", tuple("12345678")),
]


def draw_frame(index, shape):
    blocks = np.random.default_rng(index).integers(0, 256, (2, 2, 3), dtype=np.uint8)
    rows, columns = (np.arange(length) * 2 // length for length in shape)
    return blocks[rows][:, columns]


def make_clip(views, *, rate=2.0, start=0.0, duration=None, shape=(96, 160)):
    """`views` maps names to frame indices. Frame i is shown i / rate seconds after `start`."""
    indices = {index for listed in views.values() for index in listed}
    return DecodedClip(
        images={index: draw_frame(index, shape) for index in indices},
        views={
            name: ViewFrames(tuple(listed), tuple(start + index / rate for index in listed))
            for name, listed in views.items()
        },
        start=start,
        duration=duration or (max(indices) + 1) / rate,
    )


def largest_difference(first, second):
    """Over the probabilities and letter masses of two results of `score`."""
    assert first.keys() == second.keys()
    return max(
        abs(x - y)
        for view in first
        for a, b in zip(first[view], second[view], strict=True)
        for x, y in zip(
            (*a.probabilities, a.letter_mass), (*b.probabilities, b.letter_mass), strict=True
        )
    )


@torch.no_grad()
def stock_scores(model, tokenizer, inputs, prompt):
    everything = model(**inputs).logits[0, -1].softmax(0)
    shares = [
        sum(everything[tokenizer.convert_tokens_to_ids(token)].item() for token in (x, f"Ġ{x}"))
        for x in "ABCDEFGH"[: len(prompt.options)]
    ]
    return {"base": [OptionScores(tuple(share / sum(shares) for share in shares), sum(shares))]}


@contextmanager
def recorded_calls(module):
    """The (arguments, keyword arguments) of every call of a torch module."""
    calls = []
    with module.register_forward_pre_hook(lambda _, *call: calls.append(call), with_kwargs=True):
        yield calls


def embedded_ids(scorer, clip, view, prompt=PROMPTS[0]):
    """The token ids that the model embeds for one prompt, on either route."""
    with recorded_calls(scorer.family.model.get_input_embeddings()) as calls:
        scorer.score(clip, {view: [prompt]})
    return [token for (ids,), _ in calls for token in ids[0].tolist()]


@contextmanager
def room_for(scorer, at_once, in_all=10**6):
    """Limits the tokens in a pass, and those with the cache's. Yields the size of each pass."""
    sizes = []

    def limit(_, given, named):
        tokens = given[0] if given else named["hidden_states"]
        sizes.append(size := tokens.shape[0] * tokens.shape[1])
        held = named["cache"].get_seq_length() if named.get("cache") is not None else 0
        if size > at_once or size + held > in_all:
            raise torch.OutOfMemoryError("CUDA out of memory")

    first = scorer.family.model.get_decoder().layers[0]
    with first.register_forward_pre_hook(limit, with_kwargs=True):
        yield sizes
