"""The two ways to compute each prompt's last hidden state.

The plain path runs a whole forward pass for each prompt. The shared-prefix path runs the tokens
that a view's prompts share only once, and then runs the questions in small batches, called packs.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from reelcheck.models.chat import Chat
from reelcheck.models.family import Family, Inputs
from reelcheck.models.footage import Footage
from reelcheck.video.types import DecodedClip


@dataclass(frozen=True)
class Packing:
    """The shared-prefix path's batch sizes. They change a result only by rounding."""

    # Questions in a pack. Attention spans the whole pack, so its cost is quadratic in this.
    questions: int = 8
    # Groups of frames encoded at once. This bounds the memory of resizing and of the vision tower.
    groups: int = 8

    def halved(self) -> "Packing":
        """Return half these sizes, rounded up."""
        return Packing(questions=-(-self.questions // 2), groups=-(-self.groups // 2))


@dataclass(frozen=True)
class ViewPrompts:
    """One view's footage, and the token ids of each whole prompt about it."""

    footage: Footage
    rows: list[list[int]]


def tokenize_views(
    family: Family, chat: Chat, clip: DecodedClip, texts: Mapping[str, Sequence[str]]
) -> list[ViewPrompts]:
    """Return each view's prompts as token ids, given the texts under each view's name."""
    footage = {view: Footage.of(clip, view, family.group_size) for view in texts}
    return [ViewPrompts(footage[view], chat.tokenize(footage[view], texts[view])) for view in texts]


def run_plain(family: Family, clip: DecodedClip, views: Sequence[ViewPrompts]) -> list[Tensor]:
    """Return each view's last states from the model's own forward pass, one pass a prompt."""

    def last_state(footage: Footage, row: list[int]) -> Tensor:
        ids = torch.tensor([row], device=family.model.device)
        inputs = family.model_inputs(ids, _pixels(family, clip, footage.groups))
        state: Tensor = family.model.base_model(**inputs, use_cache=False).last_hidden_state
        return state[0, -1].clone()  # a tensor view would keep every position's state alive

    return [torch.stack([last_state(view.footage, row) for row in view.rows]) for view in views]


def run_shared_prefix(
    family: Family, clip: DecodedClip, views: Sequence[ViewPrompts], packing: Packing
) -> list[Tensor]:
    """Return each view's last states, encoding each frame once and prefilling each view once."""
    groups = list(dict.fromkeys(group for view in views for group in view.footage.groups))
    features: dict[tuple[int, ...], Tensor] = {}
    for start in range(0, len(groups), packing.groups):
        batch = groups[start : start + packing.groups]
        features.update(zip(batch, family.encode(_pixels(family, clip, batch)), strict=True))
    return [_run_view(family, view, features, packing) for view in views]


def _pixels(family: Family, clip: DecodedClip, groups: Iterable[tuple[int, ...]]) -> Inputs:
    frames = np.stack([clip.images[index] for group in groups for index in group])
    pixels = family.preprocess(torch.from_numpy(frames).permute(0, 3, 1, 2))
    return {name: tensor.to(family.model.device) for name, tensor in pixels.items()}


def _run_view(
    family: Family,
    view: ViewPrompts,
    features: Mapping[tuple[int, ...], Tensor],
    packing: Packing,
) -> Tensor:
    def prefill(ids: list[int]) -> Prefix:
        tokens = torch.tensor([ids], device=family.model.device)
        visual = torch.cat([features[group] for group in view.footage.groups])
        inputs = family.decoder_inputs(tokens, visual, view.footage)
        return Prefix(family.model.get_decoder(), inputs)

    if len(view.rows) == 1:  # one question is faster in a single pass
        return prefill(view.rows[0]).last_state
    # The prefix never includes a prompt's last token, whose state is the result.
    columns = zip(*(row[:-1] for row in view.rows), strict=False)
    shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    prefix = prefill(shared)
    suffixes = [row[len(shared) :] for row in view.rows]
    starts = range(0, len(suffixes), packing.questions)
    return torch.cat([prefix.run(suffixes[at : at + packing.questions]) for at in starts])


class Prefix:
    """The language model's cache after the tokens that a view's prompts share."""

    def __init__(self, decoder: Any, inputs: Inputs) -> None:
        self.decoder = decoder
        self.cache = DynamicCache(config=self.decoder.config)
        states = decoder(**inputs, cache=self.cache, use_cache=True).last_hidden_state
        self.last_state: Tensor = states[:, -1].clone()
        self.length = states.shape[1]
        # This is less than the length if a frame's tokens share positions, as in Qwen3-VL.
        self.next_position = int(inputs["position_ids"].max()) + 1
        self.dtype = inputs["inputs_embeds"].dtype
        self.device = inputs["inputs_embeds"].device

    def run(self, suffixes: Sequence[list[int]]) -> Tensor:
        """Return each suffix's last state, as if it alone followed the prefix. The cache stays."""
        lengths = torch.tensor([len(suffix) for suffix in suffixes], device=self.device)
        ids = torch.tensor([[token for suffix in suffixes for token in suffix]], device=self.device)
        states: Tensor = self.decoder(
            input_ids=ids,
            position_ids=pack_positions(lengths, self.next_position),
            attention_mask=pack_mask(lengths, self.length, self.dtype),
            cache=self.cache,
            use_cache=True,
        ).last_hidden_state
        self.cache.crop(-ids.shape[1])
        return states[0, lengths.cumsum(0) - 1]


def pack_positions(lengths: Tensor, first: int) -> Tensor:
    """Return a pack's position ids, which start again at `first` with each suffix."""
    starts = (lengths.cumsum(0) - lengths).repeat_interleave(lengths)
    return (first + torch.arange(len(starts), device=lengths.device) - starts)[None]


def pack_mask(lengths: Tensor, prefix_length: int, dtype: torch.dtype) -> Tensor:
    """Return the mask that lets a token see the prefix and its own suffix so far.

    The mask is additive because eager attention would silently add a boolean mask as 0 and 1.
    """
    owner = torch.repeat_interleave(lengths)
    visible = (owner[:, None] == owner[None, :]).tril()
    mask = torch.zeros(len(owner), prefix_length + len(owner), dtype=dtype, device=lengths.device)
    mask[:, prefix_length:].masked_fill_(~visible, torch.finfo(dtype).min)
    return mask[None, None]
