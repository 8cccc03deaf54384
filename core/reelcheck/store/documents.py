"""Reading stored objects, with checks for damage and for newer formats."""

import json
from contextlib import suppress
from typing import TypeVar

from pydantic import ValidationError

from reelcheck import digests
from reelcheck.base import Document
from reelcheck.errors import IntegrityError, NewerFormatError
from reelcheck.store.backends import Store

D = TypeVar("D", bound=Document)
_CHECKSUM = "checksum"


class Checksummed(Document):
    """A document that carries its own checksum, because no other object holds one for it.

    Release 0.1 wrote these documents without it, and ignores it.
    """

    def to_bytes(self) -> bytes:
        fields = json.loads(self.model_dump_json())
        return (
            json.dumps(fields | {_CHECKSUM: digests.of_values(fields)}, indent=1).encode() + b"\n"
        )


def read_sealed(store: Store, key: str, checksum: str | None = None) -> bytes:
    """Return an object that must exist, and that must match `checksum` (or its start) if given."""
    content, uri = store.get(key), f"{store.uri}/{key}"
    if content is None:
        raise IntegrityError(f"{uri} is missing", uri)
    if checksum is not None and not (checksum and digests.of_bytes(content).startswith(checksum)):
        raise IntegrityError(f"{uri} has changed since it was sealed", uri)
    return content


def read_document(store: Store, key: str, kind: type[D], checksum: str | None = None) -> D:
    """Return a JSON document that must exist, and that must match `checksum` if given."""
    return parse_document(read_sealed(store, key, checksum), kind, f"{store.uri}/{key}")


def find_document(store: Store, key: str, kind: type[D]) -> D | None:
    """Return a JSON document, or None if it does not exist."""
    content = store.get(key)
    return None if content is None else parse_document(content, kind, f"{store.uri}/{key}")


def parse_document(content: bytes, kind: type[D], uri: str) -> D:
    """Parse a document. A later format version or an unknown field means a newer release."""
    if issubclass(kind, Checksummed):
        with suppress(ValueError, KeyError, TypeError, AttributeError):  # no JSON, or no checksum
            fields = json.loads(content)
            if fields.pop(_CHECKSUM) != digests.of_values(fields):
                raise IntegrityError(f"{uri} is damaged: it does not match its checksum", uri)
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        problems = error.errors()
        version = next((p["input"] for p in problems if p["loc"] == ("formatVersion",)), None)
        is_later = isinstance(version, int) and version > Document().format_version
        if is_later or all(problem["type"] == "extra_forbidden" for problem in problems):
            field = ".".join(map(str, problems[0]["loc"]))
            raise NewerFormatError(
                f"{uri} was written by a newer Reelcheck (see its {field}); upgrade to read it"
            ) from error
        raise IntegrityError(f"{uri} is damaged: {problems[0]['msg']}", uri) from error
