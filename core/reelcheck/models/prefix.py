"""The cache after the tokens that a view's prompts share, from which each prompt continues."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor

_FIRST_PIECE, _SMALLEST_PIECE = 4096, 512


@dataclass(frozen=True)
class Packing:
    """The shared-prefix path's batch sizes. They change a result only by rounding."""

    # Questions run at once, in one packed row or on as many copies of the cache.
    questions: int = 8
    # Groups of frames encoded at once. This bounds the memory of resizing and of the vision tower.
    groups: int = 8
    # Tokens prefilled at once. None prefills in one piece, which is fastest.
    tokens: int | None = None

    def halved(self, *, in_pieces: bool) -> "Packing":
        """Return half these sizes, rounded up. The prefill is cut only if `in_pieces` allows it."""
        tokens = max(_SMALLEST_PIECE, self.tokens // 2) if self.tokens else _FIRST_PIECE
        return Packing(-(-self.questions // 2), -(-self.groups // 2), tokens if in_pieces else None)


class Prefix(ABC):
    """A view's prefilled cache. Any number of suffixes can follow it, one batch after another."""

    cache: Any
    length: int
    device: torch.device
    dtype: torch.dtype

    @abstractmethod
    def next_logits(
        self, cache: Any, ids: Tensor, steps: Tensor, last: Tensor, mask: Tensor | None = None
    ) -> Tensor:
        """Add rows of tokens to a `fork`, and return each row's logits after its column `last`.

        `steps` has the shape of `ids`, and says how many tokens lie between the prefix and each.
        Under a `pack_mask` there is one row, and `last` may name several of its columns.
        """

    def fork(self, rows: int) -> Any:
        """Return a copy of the cache for a batch of this many rows."""
        cache = deepcopy(self.cache)
        cache.reorder_cache(torch.zeros(rows, dtype=torch.long, device=self.device))
        return cache

    def run_batch(self, suffixes: Sequence[list[int]]) -> Tensor:
        """Return the logits after each suffix. This suits every kind of layer, even recurrent ones.

        Rows are padded on the right, after the token that is read, and so need no mask.
        """
        width = max(map(len, suffixes))
        padded = [suffix + suffix[-1:] * (width - len(suffix)) for suffix in suffixes]
        ids = torch.tensor(padded, device=self.device)
        steps = torch.arange(width, device=self.device).expand_as(ids)
        last = torch.tensor([len(suffix) - 1 for suffix in suffixes], device=self.device)
        return self.next_logits(self.fork(len(suffixes)), ids, steps, last)


def shared_length(rows: Sequence[list[int]]) -> int:
    """Return how many tokens all rows begin with. Each row keeps at least its last token."""
    columns = zip(*(row[:-1] for row in rows), strict=False)
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))


def pack_mask(owners: Tensor, new: int, prefix_length: int, dtype: torch.dtype) -> Tensor:
    """Return the mask that lets each of the `new` last tokens see the prefix and its own suffix.

    `owners` gives the suffix of every token after the prefix. The mask is additive because eager
    attention would silently add a boolean mask as 0 and 1.
    """
    visible = (owners[-new:, None] == owners[None, :]).tril(len(owners) - new)
    mask = torch.zeros(new, prefix_length + len(owners), dtype=dtype, device=owners.device)
    mask[:, prefix_length:].masked_fill_(~visible, torch.finfo(dtype).min)
    return mask[None, None]
