"""What one job has sent to one API model and got back, for monitoring."""

from collections import Counter

from reelcheck.providers.types import Usage


class Traffic:
    def __init__(self) -> None:
        self.attempts: Counter[str] = Counter()
        self.retries = 0
        self.tokens = {"input": 0, "cached": 0, "output": 0}
        self._unanswered: set[str] = set()

    def sent(self, key: str) -> None:
        self.retries += key in self._unanswered
        self._unanswered.add(key)

    def replied(self, key: str) -> None:
        self._unanswered.discard(key)
        self.attempts["replied"] += 1

    def count_tokens(self, usage: Usage | None) -> None:
        if usage:
            self.tokens["input"] += usage.input + usage.cache_write
            self.tokens["cached"] += usage.cached_input
            self.tokens["output"] += usage.output
