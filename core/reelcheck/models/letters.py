"""Reading the probabilities of a prompt's options from its last hidden state."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

import torch
from torch import Tensor

from reelcheck.errors import ModelError
from reelcheck.models.types import OptionScores


def letter_tokens(tokenizer: Any, letter: str) -> list[int]:
    """Return the single tokens that spell a letter, with or without a space before it."""
    spellings = (tokenizer.encode(s, add_special_tokens=False) for s in (letter, f" {letter}"))
    tokens = {ids[0] for ids in spellings if len(ids) == 1} - {tokenizer.unk_token_id}
    if not tokens:
        raise ModelError(f"its tokenizer has no single token for the letter {letter}")
    return sorted(tokens)


class LetterHead:
    """The model's output layer, with the letters' rows in float32 so that rounding adds no ties."""

    def __init__(self, head: torch.nn.Linear, tokenizer: Any) -> None:
        self._head = head
        self._letters = [letter_tokens(tokenizer, letter) for letter in ascii_uppercase]
        self._ids = [token for tokens in self._letters for token in tokens]
        self._weight = head.weight[self._ids].float()
        self._bias = None if head.bias is None else head.bias[self._ids].float()

    def read(self, states: Tensor, option_counts: Sequence[int]) -> list[OptionScores]:
        """Return the scores of each state, over as many letters as its prompt has options."""
        # The other rows only affect the letter mass, which does not justify a float32 copy.
        logits = self._head(states).float()
        logits[:, self._ids] = torch.nn.functional.linear(states.float(), self._weight, self._bias)
        if not logits.isfinite().all():
            raise ModelError("its logits are not finite (NaN or infinity)")
        letters = torch.stack([logits[:, ids].logsumexp(1) for ids in self._letters], dim=1)
        rows = zip(letters.cpu().double(), logits.logsumexp(1).tolist(), option_counts, strict=True)
        scores = []
        for row, total, count in rows:
            mass = min(1.0, (row[:count] - total).exp().sum().item())
            scores.append(OptionScores(tuple(row[:count].softmax(0).tolist()), mass))
        return scores
