"""A served panel member's option probabilities, from the log-probabilities of its first token."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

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
