"""Reading the probabilities of a prompt's options from its last hidden state."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from string import ascii_uppercase
from typing import Any

import torch
from torch import Tensor

from reelcheck.errors import ModelError
from reelcheck.models.loaded import LoadedModel
from reelcheck.models.types import OptionScores


def letter_tokens(tokenizer: Any, letter: str) -> list[int]:
    """Return the single tokens that spell a letter, with or without a space before it."""
    spellings = (tokenizer.encode(s, add_special_tokens=False) for s in (letter, f" {letter}"))
    tokens = {ids[0] for ids in spellings if len(ids) == 1} - {tokenizer.unk_token_id}
    if not tokens:
        raise ModelError(f"its tokenizer has no single token for the letter {letter}")
    return sorted(tokens)


def at_columns(states: Tensor, columns: Tensor) -> Tensor:
    """Return the state at one column of each row, or at any columns of a single row."""
    return states[torch.arange(len(states)), columns.cpu()]


class LetterHead:
    """The model's output layer, with the letters' rows in float32 so that rounding adds no ties."""

    def __init__(
        self, head: torch.nn.Linear, tokenizer: Any, letters: str = ascii_uppercase
    ) -> None:
        self._head = head
        self._letters = [letter_tokens(tokenizer, letter) for letter in letters]
        self._ids = [token for tokens in self._letters for token in tokens]
        self._weight = head.weight[self._ids].float()
        self._bias = None if head.bias is None else head.bias[self._ids].float()

    @classmethod
    def of(cls, loaded: LoadedModel) -> "LetterHead":
        """Return a model's head. One that generates needs no letters, and keeps its own logits."""
        letters = "" if loaded.generates else ascii_uppercase
        return cls(loaded.model.get_output_embeddings(), loaded.processor.tokenizer, letters)

    def logits(self, states: Tensor) -> Tensor:
        """Return the logits of hidden states."""
        return self._widened(states, self._head(states))

    @contextmanager
    def only_at(self, columns: Tensor) -> Iterator[None]:
        """Make the model's own forward pass compute these `logits`, only `at_columns`."""

        def select(_: object, given: tuple[Tensor]) -> Tensor:
            return at_columns(given[0], columns)[:, None]

        def widen(_: object, given: tuple[Tensor], logits: Tensor) -> Tensor:
            return self._widened(given[0], logits)

        with self._head.register_forward_pre_hook(select), self._head.register_forward_hook(widen):
            yield

    def _widened(self, states: Tensor, logits: Tensor) -> Tensor:
        # The other rows only affect the letter mass, which does not justify a float32 copy.
        logits, states = logits.float(), states.to(self._weight)
        exact = torch.nn.functional.linear(states, self._weight, self._bias)
        logits[..., self._ids] = exact.to(logits.device)
        return logits

    def read(self, states: Tensor, option_counts: Sequence[int]) -> list[OptionScores]:
        """Return the scores of each state, over as many letters as its prompt has options."""
        return self.read_logits(self.logits(states), option_counts)

    def read_logits(self, logits: Tensor, option_counts: Sequence[int]) -> list[OptionScores]:
        """Return the scores of each row of logits."""
        if not logits.isfinite().all():
            raise ModelError("its logits are not finite (NaN or infinity)")
        letters = torch.stack([logits[:, ids].logsumexp(1) for ids in self._letters], dim=1)
        rows = zip(letters.cpu().double(), logits.logsumexp(1).tolist(), option_counts, strict=True)
        scores = []
        for row, total, count in rows:
            mass = min(1.0, (row[:count] - total).exp().sum().item())
            scores.append(OptionScores(tuple(row[:count].softmax(0).tolist()), mass))
        return scores
