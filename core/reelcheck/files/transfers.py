"""The downloads and checksums under way in this process, so that a terminal can show them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# Called with the size of each block that has been moved. Usually a transfer's `advance`.
OnBytes = Callable[[int], None]


@dataclass(eq=False)
class Transfer:
    """One download or checksum, and how far it has got. Its total may not be known."""

    description: str
    total_bytes: int | None
    done_bytes: int = 0

    def advance(self, count: int) -> None:
        self.done_bytes += count


active: list[Transfer] = []


def untracked(_count: int) -> None:
    """The `OnBytes` of a caller that shows no progress."""


@contextmanager
def tracked(description: str, total_bytes: int | None = None) -> Iterator[Transfer]:
    """List a transfer in `active` while it lasts. The caller advances it."""
    active.append(transfer := Transfer(description, total_bytes))
    try:
        yield transfer
    finally:
        active.remove(transfer)
