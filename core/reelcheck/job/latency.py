"""How long each model's recent calls took."""

import math
from collections import defaultdict, deque

from reelcheck.base import Schema

_RECENT = 256


class Latency(Schema):
    median: float
    """The median seconds for a call."""
    p95: float
    """The seconds within which 95% of calls ended."""


class Latencies:
    def __init__(self) -> None:
        self._recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_RECENT))

    def add(self, model: str, seconds: float) -> None:
        self._recent[model].append(seconds)

    def summary(self) -> dict[str, Latency]:
        # Copied first, because another thread may be adding.
        ranked = {model: sorted(recent.copy()) for model, recent in self._recent.copy().items()}
        return {
            model: Latency(median=_rank(seconds, 0.5), p95=_rank(seconds, 0.95))
            for model, seconds in ranked.items()
            if seconds
        }


def _rank(ascending: list[float], share: float) -> float:
    return round(ascending[math.ceil(share * len(ascending)) - 1], 6)
