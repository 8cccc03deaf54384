"""The downloads and checksums under way in this process, so that a terminal can show them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class Transfer:
    description: str
    total_bytes: int | None
    done_bytes: int = 0


active: list[Transfer] = []


@contextmanager
def tracked(description: str, total_bytes: int | None = None) -> Iterator[Transfer]:
    """List a transfer in `active` while it lasts. The caller adds to its `done_bytes`."""
    active.append(transfer := Transfer(description, total_bytes))
    try:
        yield transfer
    finally:
        active.remove(transfer)
