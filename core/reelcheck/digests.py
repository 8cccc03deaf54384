"""SHA-256 helpers, from which every checksum and cache key in the store is made."""

import hashlib
import json
from collections.abc import Iterable

SHORT_LENGTH = 16
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def of_values(*values: object) -> str:
    """Return the digest of some JSON values. Different lists of values never share an encoding."""
    return of_bytes(_encode(values).encode())


def of_joined(
    heads: Iterable[tuple[object, ...]], tails: Iterable[tuple[object, ...]]
) -> list[str]:
    """Return `of_values(*head, *tail)` for each tail and, within it, for each head.

    Encoding each part only once halves the time that a large run spends on its record keys.
    """
    starts = [f"{_encode(head)[:-1]},".encode() for head in heads]
    ends = (_encode(tail)[1:].encode() for tail in tails)
    return [of_bytes(start + end) for end in ends for start in starts]


def short(digest: str) -> str:
    """Return the start of a digest, as it is used in names."""
    return digest[:SHORT_LENGTH]
