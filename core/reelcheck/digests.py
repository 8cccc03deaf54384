"""SHA-256 helpers, from which every checksum and cache key in the store is made."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from json.encoder import encode_basestring_ascii as _quoted

SHORT_LENGTH = 16
_LONG_DIGEST = re.compile("([0-9a-f]{8})[0-9a-f]{32,}")
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def of_values(*values: object) -> str:
    """Return the digest of some JSON values. Different lists of values never share an encoding."""
    return of_bytes(_encode(values).encode())


def opening(*values: object) -> bytes:
    """Encode the first values of a list, for digests that have them in common."""
    return _encode(values)[:-1].encode() + b","


def closing(*values: object) -> bytes:
    """Encode the rest of a list. The digest of `opening` and `closing` is that of `of_values`."""
    return _encode(values)[1:].encode()


def closing_texts(text: str, texts: Iterable[str]) -> bytes:
    """`closing(text, texts)`, in a third of the time."""
    return f"{_quoted(text)},[{','.join(map(_quoted, texts))}]]".encode()


def around_list(start: bytes, parts: Iterable[Sequence[object]], end: bytes) -> str:
    """`of_values` for an `opening`, one long list that comes in parts, and a `closing`."""
    digest = hashlib.sha256(start + b"[")
    for place, part in enumerate(filter(None, parts)):
        digest.update(f"{',' if place else ''}{_encode(part)[1:-1]}".encode())
    digest.update(b"]," + end)
    return digest.hexdigest()


def short(digest: str) -> str:
    """Return the start of a digest, as it is used in names."""
    return digest[:SHORT_LENGTH]


def abbreviated(revision: str) -> str:
    """Return a model's revision as tables show it, with each digest in it cut to its start."""
    return _LONG_DIGEST.sub(r"\1", revision)
