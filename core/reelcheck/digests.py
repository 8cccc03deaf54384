"""SHA-256 helpers, from which every checksum and cache key in the store is made."""

import hashlib
import json

SHORT_LENGTH = 16
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def of_values(*values: object) -> str:
    """Return the digest of some JSON values. Different lists of values never share an encoding."""
    return of_bytes(_encode(values).encode())


def short(digest: str) -> str:
    """Return the start of a digest, as it is used in names."""
    return digest[:SHORT_LENGTH]
