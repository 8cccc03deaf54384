"""SHA-256, as every checksum and key in the store is made."""

import hashlib
import json

SHORT_LENGTH = 16


def of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def of_values(*values: object) -> str:
    """Digest JSON values, so that no two different lists of them share an encoding."""
    return of_bytes(json.dumps(values, sort_keys=True, separators=(",", ":")).encode())


def short(digest: str) -> str:
    return digest[:SHORT_LENGTH]
