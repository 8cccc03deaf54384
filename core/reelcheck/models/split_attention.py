"""Attention for a pack of suffixes with no mask, so that the fastest kernels can run it.

Each token attends to the whole prefix and, apart from that, causally to its own suffix. The two
results are then weighted by the sums of their exponentials, which is what one softmax would give.
The prefix's keys and values are read where they lie, and never copied.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

_NAME = "reelcheck_split"


class Pack:
    def __init__(self, prefix_cache: Any, lengths: Tensor) -> None:
        self.prefix_cache = prefix_cache
        steps = torch.arange(int(lengths.max()), device=lengths.device)
        # One row for each suffix. A short one repeats its last token, which no earlier one sees.
        ends = lengths.cumsum(0)[:, None]
        self.rows = torch.minimum(ends - lengths[:, None] + steps, ends - 1)
        self.real = (steps < lengths[:, None]).flatten().nonzero()[:, 0]


@contextmanager
def split_attention(decoder: Any) -> Iterator[None]:
    """Within this, the decoder takes a `Pack` as `reelcheck_pack`, and neither cache nor mask."""
    usual = decoder.config._attn_implementation
    decoder.config._attn_implementation = _NAME
    try:
        yield
    finally:
        decoder.config._attn_implementation = usual


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: None, **options: Any
) -> tuple[Tensor, None]:
    pack, scale = options["reelcheck_pack"], options["scaling"]
    prefix = pack.prefix_cache.layers[module.layer_idx]
    _, heads, tokens, width = query.shape
    # With no mask, the heads that share keys can pass for one head with more queries.
    folded = query.reshape(1, key.shape[1], -1, width)
    shared, shared_weight = attend(folded, prefix.keys, prefix.values, scale, causal=False)

    key, value = (part.repeat_interleave(heads // key.shape[1], dim=1) for part in (key, value))
    query, key, value = (part[0][:, pack.rows].transpose(0, 1) for part in (query, key, value))
    own, own_weight = (
        part.transpose(0, 1).flatten(1, 2)[:, pack.real]
        for part in attend(query, key, value, scale, causal=True)
    )
    share = (own_weight - shared_weight.reshape(heads, tokens)).sigmoid()[..., None]
    merged = shared.reshape(own.shape).float().lerp(own.float(), share)
    return merged.to(own.dtype).transpose(0, 1)[None], None


def attend(
    query: Tensor, key: Tensor, value: Tensor, scale: float, *, causal: bool
) -> tuple[Tensor, Tensor]:
    """The output, and the log-sum-exp that `scaled_dot_product_attention` does not return."""
    if query.is_cuda and query.dtype == torch.float32:  # only the self-check's few tokens
        scores = scale * query @ key.mT
        if causal:
            scores = scores + torch.full_like(scores, -torch.inf).triu(1)
        return scores.softmax(-1) @ value, scores.logsumexp(-1)
    kernel = (
        torch.ops.aten._scaled_dot_product_flash_attention
        if query.is_cuda
        else torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    )
    output, weight, *_ = kernel(query, key, value, is_causal=causal, scale=scale)
    return output, weight


AttentionInterface.register(_NAME, _attention)
