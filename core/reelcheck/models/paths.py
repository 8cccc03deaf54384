"""The two ways to the last hidden state of each prompt: plain, and with a shared prefix."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from reelcheck.models.chat import Chat
from reelcheck.models.family import Family, Inputs
from reelcheck.models.footage import Footage
from reelcheck.video.types import DecodedClip

# A pack's tokens attend over the whole pack, masked or not, so its cost grows with the square.
QUESTIONS_PER_PACK = 8
# Bounds the memory of resizing and of the vision tower, whatever the number of frames.
GROUPS_PER_BATCH = 8


@dataclass(frozen=True)
class ViewPrompts:
    """One view's footage, and the token ids of each whole prompt about it."""

    footage: Footage
    rows: list[list[int]]


def tokenize_views(
    family: Family, chat: Chat, clip: DecodedClip, texts: Mapping[str, Sequence[str]]
) -> list[ViewPrompts]:
    footage = {view: Footage.of(clip, view, family.group_size) for view in texts}
    return [ViewPrompts(footage[view], chat.tokenize(footage[view], texts[view])) for view in texts]


def run_plain(family: Family, clip: DecodedClip, views: Sequence[ViewPrompts]) -> list[Tensor]:
    """The reference: the model's own forward pass from the pixels up, for every prompt."""

    def last_state(footage: Footage, row: list[int]) -> Tensor:
        ids = torch.tensor([row], device=family.model.device)
        inputs = family.model_inputs(ids, _pixels(family, clip, footage.groups))
        state: Tensor = family.model.base_model(**inputs, use_cache=False).last_hidden_state
        return state[0, -1].clone()  # a view would keep every position's state alive

    return [torch.stack([last_state(view.footage, row) for row in view.rows]) for view in views]


def run_shared_prefix(
    family: Family,
    clip: DecodedClip,
    views: Sequence[ViewPrompts],
    questions_per_pack: int = QUESTIONS_PER_PACK,
) -> list[Tensor]:
    """Encode each frame once, prefill once a view, and run the questions in packs."""
    groups = list(dict.fromkeys(group for view in views for group in view.footage.groups))
    features: dict[tuple[int, ...], Tensor] = {}
    for start in range(0, len(groups), GROUPS_PER_BATCH):
        batch = groups[start : start + GROUPS_PER_BATCH]
        features.update(zip(batch, family.encode(_pixels(family, clip, batch)), strict=True))
    return [_run_view(family, view, features, questions_per_pack) for view in views]


def _pixels(family: Family, clip: DecodedClip, groups: Iterable[tuple[int, ...]]) -> Inputs:
    frames = np.stack([clip.images[index] for group in groups for index in group])
    pixels = family.preprocess(torch.from_numpy(frames).permute(0, 3, 1, 2))
    return {name: tensor.to(family.model.device) for name, tensor in pixels.items()}


def _run_view(
    family: Family,
    view: ViewPrompts,
    features: Mapping[tuple[int, ...], Tensor],
    questions_per_pack: int,
) -> Tensor:
    # Every prompt keeps its last token, whose state is the result.
    columns = zip(*(row[:-1] for row in view.rows), strict=False)
    shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    prefix = _Prefix(family, view.footage, shared, features)
    suffixes = [row[len(shared) :] for row in view.rows]
    starts = range(0, len(suffixes), questions_per_pack)
    return torch.cat([prefix.run(suffixes[at : at + questions_per_pack]) for at in starts])


class _Prefix:
    """The language model's cache after the tokens that a view's prompts share."""

    def __init__(
        self,
        family: Family,
        footage: Footage,
        ids: list[int],
        features: Mapping[tuple[int, ...], Tensor],
    ) -> None:
        inputs = family.decoder_inputs(
            torch.tensor([ids], device=family.model.device),
            torch.cat([features[group] for group in footage.groups]),
            footage,
        )
        self.decoder = family.model.get_decoder()
        self.cache = DynamicCache(config=self.decoder.config)
        self.decoder(**inputs, cache=self.cache, use_cache=True)
        self.length = len(ids)
        # Less than the length where a frame's tokens share positions, as in Qwen3-VL.
        self.next_position = int(inputs["position_ids"].max()) + 1
        self.dtype = inputs["inputs_embeds"].dtype
        self.device = inputs["inputs_embeds"].device

    def run(self, suffixes: Sequence[list[int]]) -> Tensor:
        """Run suffixes as one row in which each follows the prefix alone, then forget them."""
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
    """Positions that start again at `first` with each suffix."""
    starts = (lengths.cumsum(0) - lengths).repeat_interleave(lengths)
    return (first + torch.arange(len(starts), device=lengths.device) - starts)[None]


def pack_mask(lengths: Tensor, prefix_length: int, dtype: torch.dtype) -> Tensor:
    """Lets a token see the prefix and its own suffix so far.

    It is additive because eager attention would silently add a boolean mask as 0 and 1.
    """
    owner = torch.repeat_interleave(lengths)
    visible = (owner[:, None] == owner[None, :]).tril()
    mask = torch.zeros(len(owner), prefix_length + len(owner), dtype=dtype, device=lengths.device)
    mask[:, prefix_length:].masked_fill_(~visible, torch.finfo(dtype).min)
    return mask[None, None]
