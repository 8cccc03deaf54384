"""Which attention runs a pack faster depends on the card, so it is measured when a model loads."""

import time
from dataclasses import dataclass
from typing import Any, get_args

import torch

from reelcheck.models.family import Family
from reelcheck.models.paths import Attention, Packing, Prefix
from reelcheck.models.self_check import find_fault, first_layers_only

PREFIX_TOKENS = 8192
SUFFIX_TOKENS = 128
_TIMINGS = 3
# The self-check has proved the method in float32. This catches a kernel that returns nonsense.
_BFLOAT16_TOLERANCE = 0.05


@dataclass(frozen=True)
class Trial:
    seconds: dict[Attention, float]
    difference: float


def choose_attention(family: Family) -> Attention:
    """Only bfloat16 on a GPU is timed: elsewhere a result has to repeat, bit for bit."""
    model = family.model
    if model.device.type != "cuda" or model.get_decoder().dtype != torch.bfloat16:
        return "masked"
    return faster_attention(family)


def faster_attention(family: Family) -> Attention:
    try:
        if find_fault(family, "split"):
            return "masked"
        trial = try_both(family.model.get_decoder(), PREFIX_TOKENS)
    except RuntimeError:  # this card has no such kernel, or no room for the trial
        return "masked"
    is_faster = trial.seconds["split"] < trial.seconds["masked"]
    return "split" if is_faster and trial.difference <= _BFLOAT16_TOLERANCE else "masked"


def try_both(decoder: Any, prefix_tokens: int) -> Trial:
    """One pack of random tokens through the decoder's first layers."""
    embed, random = decoder.get_input_embeddings(), torch.Generator().manual_seed(0)
    shapes = ((1, prefix_tokens), (Packing().questions, SUFFIX_TOKENS))
    ids, suffixes = (torch.randint(embed.num_embeddings, s, generator=random) for s in shapes)
    positions = torch.arange(prefix_tokens, device=decoder.device)[None]
    states, seconds = {}, dict.fromkeys(get_args(Attention), float("inf"))
    with first_layers_only(decoder):
        inputs = {"inputs_embeds": embed(ids.to(decoder.device)), "position_ids": positions}
        prefix = Prefix(decoder, inputs)
        for attention in get_args(Attention) * _TIMINGS:
            started = time.perf_counter()
            # The copy to the host waits for the card.
            states[attention] = prefix.run(suffixes.tolist(), attention).float().cpu()
            seconds[attention] = min(seconds[attention], time.perf_counter() - started)
    difference = (states["split"] - states["masked"]).norm() / states["masked"].norm()
    return Trial(seconds, float(difference))
