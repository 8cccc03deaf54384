"""A batch of prompts that go on from one prefix, a few tokens at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor

from reelcheck.models.prefix import Prefix, pack_mask

# The most tokens that a row takes in one pass, which bounds the pass's memory.
_MOST_TOKENS = 256


class Rows(ABC):
    """Each row sees the prefix and its own tokens, as if it were alone. There is no padding."""

    copies_the_prefix: ClassVar[bool]

    @abstractmethod
    def __init__(self, prefix: Prefix, count: int) -> None: ...

    @abstractmethod
    def advance(self, tokens: Sequence[list[int]]) -> tuple[list[int], Tensor]:
        """Give each row one or more of its tokens. Return how many, and the logits after them."""

    @abstractmethod
    def keep(self, places: Sequence[int]) -> None:
        """Drop all rows but these, and free their part of the cache."""


class PackedRows(Rows):
    """All rows in one sequence, masked from each other. Only full attention allows this."""

    copies_the_prefix = False

    def __init__(self, prefix: Prefix, count: int) -> None:
        # A copy might not fit, so the rows borrow the prefix's own cache from any earlier batch.
        self._prefix, self._cache, self._lengths = prefix, prefix.cache, [0] * count
        self._keep_columns(slice(prefix.length))
        # The row of each token that follows the prefix.
        self._owners = torch.zeros(0, dtype=torch.long, device=prefix.device)

    def advance(self, tokens: Sequence[list[int]]) -> tuple[list[int], Tensor]:
        prefix, taken = self._prefix, [row[:_MOST_TOKENS] for row in tokens]
        added = [
            (token, self._lengths[place] + step, place)
            for place, row in enumerate(taken)
            for step, token in enumerate(row)
        ]
        ids, steps, owners = torch.tensor(added, device=prefix.device).T
        counts = [len(row) for row in taken]
        self._lengths = [sum(both) for both in zip(self._lengths, counts, strict=True)]
        self._owners = torch.cat([self._owners, owners])
        mask = pack_mask(self._owners, len(ids), prefix.length, prefix.dtype)
        last = torch.tensor(counts).cumsum(0) - 1
        return counts, prefix.next_logits(self._cache, ids[None], steps[None], last, mask)

    def keep(self, places: Sequence[int]) -> None:
        device, length = self._prefix.device, self._prefix.length
        renumbered = [places.index(at) if at in places else -1 for at in range(len(self._lengths))]
        owners = torch.tensor(renumbered, device=device)[self._owners]
        [kept] = torch.where(owners >= 0)
        self._owners, self._lengths = owners[kept], [self._lengths[at] for at in places]
        # On the CPU, an index serves layers on any card.
        self._keep_columns(torch.cat([torch.arange(length), length + kept.cpu()]))

    def _keep_columns(self, columns: Tensor | slice) -> None:
        for layer in self._cache.layers:
            if layer.is_initialized:
                layer.keys, layer.values = layer.keys[:, :, columns], layer.values[:, :, columns]


class ForkedRows(Rows):
    """Each row on its own copy of the cache. This suits every kind of layer, even recurrent ones.

    All rows take equally many tokens, so one may still read its question while another answers.
    """

    copies_the_prefix = True

    def __init__(self, prefix: Prefix, count: int) -> None:
        self._prefix, self._cache, self._length = prefix, prefix.fork(count), 0

    def advance(self, tokens: Sequence[list[int]]) -> tuple[list[int], Tensor]:
        device, width = self._prefix.device, min(_MOST_TOKENS, *map(len, tokens))
        ids = torch.tensor([row[:width] for row in tokens], device=device)
        steps = self._length + torch.arange(width, device=device).expand_as(ids)
        self._length += width
        last = torch.full((len(tokens),), width - 1)
        return [width] * len(tokens), self._prefix.next_logits(self._cache, ids, steps, last)

    def keep(self, places: Sequence[int]) -> None:
        self._cache.reorder_cache(torch.tensor(places, device=self._prefix.device))
