"""A family's two ways to compute each prompt's last hidden state.

The plain path runs a whole forward pass for each prompt. The shared-prefix path runs the tokens
that a view's prompts share only once, and then runs the questions in small batches, called packs.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from reelcheck.errors import VideoError
from reelcheck.models.chat import Chat
from reelcheck.models.family import Family, Inputs
from reelcheck.models.footage import Footage
from reelcheck.models.letters import LetterHead, at_columns
from reelcheck.models.prefix import Packing, Prefix, pack_mask, shared_length
from reelcheck.models.runner import Runner, ViewPrompts
from reelcheck.models.types import OptionScores
from reelcheck.video.types import DecodedClip

Features = Mapping[tuple[int, ...], Tensor]  # by group of frames


class FamilyRunner(Runner[ViewPrompts]):
    """Runs a family's model, and encodes each frame once. Its outputs are last hidden states."""

    def __init__(self, family: Family) -> None:
        self._family, self._chat = family, Chat(family)
        self._head = LetterHead.of(family)
        self.keeps_pixel_budget = family.keeps_pixel_budget

    def tokenize(
        self, clip: DecodedClip, view: str, texts: Sequence[str], system: str | None = None
    ) -> ViewPrompts:
        footage = Footage.of(clip, view, self._family.group_size)
        height, width = footage.height, footage.width
        if footage.groups and max(height, width) > self._family.max_aspect_ratio * min(
            height, width
        ):
            raise VideoError(f"frames of {width}x{height} are too narrow for this model")
        return ViewPrompts(footage, list(texts), self._chat.tokenize(footage, texts, system))

    def model_inputs(self, clip: DecodedClip, view: ViewPrompts, place: int) -> Inputs:
        ids = torch.tensor([view.rows[place]], device=self._family.model.device)
        groups = view.footage.groups
        return self._family.model_inputs(ids, self._pixels(clip, groups) if groups else {})

    def run_plain(self, clip: DecodedClip, views: Sequence[ViewPrompts]) -> list[Tensor]:
        def last_state(view: ViewPrompts, place: int) -> Tensor:
            model, inputs = self._family.model.base_model, self.model_inputs(clip, view, place)
            state: Tensor = model(**inputs, use_cache=False).last_hidden_state
            return state[0, -1].clone()  # a tensor view would keep every position's state alive

        return [torch.stack([last_state(v, at) for at in range(len(v.rows))]) for v in views]

    def run_shared(
        self, clip: DecodedClip, views: Sequence[ViewPrompts], packing: Packing
    ) -> list[Tensor]:
        features = self._features(clip, views, packing)
        return [self._run_view(view, features, packing) for view in views]

    def prefill(
        self, clip: DecodedClip, view: ViewPrompts, packing: Packing
    ) -> tuple[Prefix, list[list[int]]]:
        length, features = shared_length(view.rows), self._features(clip, [view], packing)
        return self._prefix(view, length, features, packing), [row[length:] for row in view.rows]

    def logits(self, outputs: Tensor) -> Tensor:
        return self._head.logits(outputs)

    def read(self, outputs: Tensor, option_counts: Sequence[int]) -> list[OptionScores]:
        return self._head.read(outputs, option_counts)

    def _pixels(self, clip: DecodedClip, groups: Iterable[tuple[int, ...]]) -> Inputs:
        family, images = self._family, [clip.images[index] for group in groups for index in group]
        is_fitted = clip.fitted_from is not None
        # As bytes, frames are a quarter of the size, and a GPU would idle while the CPU resized.
        device = family.model.device if is_fitted else family.resizing_device(family.resizer)
        frames = torch.from_numpy(np.stack(images)).to(device)
        pixels = family.preprocess(frames.permute(0, 3, 1, 2), clip.max_pixels, is_fitted=is_fitted)
        return {name: tensor.to(family.model.device) for name, tensor in pixels.items()}

    def _features(
        self, clip: DecodedClip, views: Sequence[ViewPrompts], packing: Packing
    ) -> Features:
        groups = list(dict.fromkeys(group for view in views for group in view.footage.groups))
        features: dict[tuple[int, ...], Tensor] = {}
        for start in range(0, len(groups), packing.groups):
            batch = groups[start : start + packing.groups]
            features.update(zip(batch, self._family.encode(self._pixels(clip, batch)), strict=True))
        return features

    def _prefix(
        self, view: ViewPrompts, length: int, features: Features, packing: Packing
    ) -> "DecoderPrefix":
        tokens = torch.tensor([view.rows[0][:length]], device=self._family.model.device)
        if view.footage.groups:
            visual = torch.cat([features[group] for group in view.footage.groups])
            inputs = self._family.decoder_inputs(tokens, visual, view.footage)
        else:
            inputs = self._family.text_inputs(tokens)
        return DecoderPrefix(self._family, self._head, inputs, packing.tokens)

    def _run_view(self, view: ViewPrompts, features: Features, packing: Packing) -> Tensor:
        if len(view.rows) == 1:  # one question is faster in a single pass
            return self._prefix(view, len(view.rows[0]), features, packing).last_state
        prefix = self._prefix(view, shared_length(view.rows), features, packing)
        suffixes = [row[prefix.length :] for row in view.rows]
        starts = range(0, len(suffixes), packing.questions)
        return torch.cat([prefix.run(suffixes[at : at + packing.questions]) for at in starts])


class DecoderPrefix(Prefix):
    """The language model's cache after the tokens that a view's prompts share."""

    def __init__(self, family: Family, head: LetterHead, inputs: Inputs, piece: int | None) -> None:
        self.decoder, self._head = family.model.get_decoder(), head
        self.cache = DynamicCache(config=self.decoder.config)
        embeddings = inputs["inputs_embeds"]
        self.length, self.dtype = embeddings.shape[1], embeddings.dtype
        self.device = embeddings.device
        for start in range(0, self.length, piece or self.length):
            part = family.piece_of(inputs, slice(start, start + piece)) if piece else inputs
            output = self.decoder(**part, cache=self.cache, use_cache=True)
            self.last_state: Tensor = output.last_hidden_state[:, -1].clone()
        # This is less than the length if a frame's tokens share positions, as in Qwen3-VL.
        self.next_position = int(inputs["position_ids"].max()) + 1

    def next_logits(
        self, cache: object, ids: Tensor, steps: Tensor, last: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        given = {"position_ids": self.next_position + steps, "attention_mask": mask}
        output = self.decoder(input_ids=ids, **given, cache=cache, use_cache=True)
        return self._head.logits(at_columns(output.last_hidden_state, last))

    def run(self, suffixes: Sequence[list[int]]) -> Tensor:
        """Return each suffix's last state, as if it alone followed the prefix. The cache stays."""
        lengths = torch.tensor([len(suffix) for suffix in suffixes], device=self.device)
        ids = torch.tensor([[token for suffix in suffixes for token in suffix]], device=self.device)
        owners = torch.repeat_interleave(lengths)
        states: Tensor = self.decoder(
            input_ids=ids,
            position_ids=pack_positions(lengths, self.next_position),
            attention_mask=pack_mask(owners, len(owners), self.length, self.dtype),
            cache=self.cache,
            use_cache=True,
        ).last_hidden_state
        self.cache.crop(-ids.shape[1])
        return at_columns(states, lengths.cumsum(0) - 1)


def pack_positions(lengths: Tensor, first: int) -> Tensor:
    """Return a pack's position ids, which start again at `first` with each suffix."""
    starts = (lengths.cumsum(0) - lengths).repeat_interleave(lengths)
    return (first + torch.arange(len(starts), device=lengths.device) - starts)[None]
