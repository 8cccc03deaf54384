"""A served panel member's option probabilities, from the log-probabilities of its first token."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reelcheck.datasets.types import LETTERS


@dataclass(frozen=True)
class ServedScores:
    probabilities: list[float] | None  # None when the server listed no option's letter
    letter_mass: float
    absent_letters: int


def served_scores(first_token: Sequence[tuple[str, float]], option_count: int) -> ServedScores:
    masses: dict[str, float] = {}
    for token, log_probability in first_token:
        masses[token.strip(" ")] = masses.get(token.strip(" "), 0) + math.exp(
            min(log_probability, 0)
        )
    letters = LETTERS[:option_count]
    total = math.fsum(masses.get(letter, 0) for letter in letters)
    return ServedScores(
        probabilities=[masses.get(letter, 0) / total for letter in letters] if total else None,
        letter_mass=min(total, 1),
        absent_letters=sum(letter not in masses for letter in letters),
    )


class Opening(NamedTuple):
    """How a served panel member began its reply."""

    token: str
    letter_mass: float


def opening_of(first_token: Sequence[tuple[str, float]] | None, options: int) -> Opening | None:
    """The likeliest first token and the letters' probability, or None if no token is listed."""
    if not first_token:
        return None
    token, _ = max(first_token, key=lambda listed: listed[1])
    return Opening(token, served_scores(first_token, options).letter_mass)
