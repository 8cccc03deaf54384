"""Uploading clips to Gemini's Files API, and deleting them."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from google.genai import types
from google.genai.files import Files

from reelcheck.providers.client import VendorClient
from reelcheck.providers.faults import ErrorResponse, gemini_fault
from reelcheck.providers.types import CallError, Upload

_LONGEST_ID = 40
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0
_SHORT_CALL_SECONDS = 30

File = dict[str, Any]


class GeminiFiles:
    """Uploads each clip under a name taken from its digest, so that workers share one upload."""

    def __init__(self, client: VendorClient, files: Files) -> None:
        self._client = client
        self._files = files
        self._renamed: dict[str, str] = {}
        self._short_call_seconds = min(_SHORT_CALL_SECONDS, client.model.timeout_seconds)

    def upload(self, path: Path, mime_type: str, identity: str) -> Upload:
        """Return the clip's upload once it is usable, sending the file only if it is absent."""
        name = self._name(identity)
        file = (
            self._get(name)
            or self._create(path, mime_type, name)
            # The name is taken, either by another worker's upload or by a deleted file.
            or self._get(name)
            or self._create(path, mime_type, None)
        )
        if file is None:
            raise self._client.error("transient", "the Files API refused every name for the upload")
        if file["name"] != name:
            self._renamed[identity] = file["name"]
        file = self._when_processed(file)
        if file.get("state") == "ACTIVE":
            return Upload(file["name"], file["uri"], file.get("mimeType") or mime_type)
        with suppress(CallError):  # Report the error below. The file expires anyway.
            self.delete(identity)
        problem = f"the upload is still PROCESSING after {self._client.model.timeout_seconds:g} s"
        if file.get("state") == "FAILED":
            problem = f"processing the upload FAILED: {file.get('error') or 'no reason given'}"
        raise self._client.error("rejected", problem)

    def delete(self, identity: str) -> None:
        """Delete the clip's upload, if there is one."""
        name = self._name(identity)
        found = self._client.fetch(partial(self._files.delete, name=name), self._short_call_seconds)
        if isinstance(found, ErrorResponse) and not _is_absent(found):
            raise self._client.error_for(found)
        self._renamed.pop(identity, None)

    def _name(self, identity: str) -> str:
        return self._renamed.get(identity, f"files/{identity[:_LONGEST_ID].lower()}")

    def _get(self, name: str) -> File | None:
        found = self._client.fetch(partial(self._files.get, name=name), self._short_call_seconds)
        return None if isinstance(found, ErrorResponse) and _is_absent(found) else self._file(found)

    def _create(self, path: Path, mime_type: str, name: str | None) -> File | None:
        """Upload the clip and return its file, or None if the name is taken."""
        config = types.UploadFileConfig(name=name, mime_type=mime_type)
        try:
            # Given a path, the SDK puts the file's name in a header, which must be ASCII.
            with path.open("rb") as clip:
                send = partial(self._files.upload, file=clip, config=config)
                made = self._client.fetch(send, self._client.model.timeout_seconds)
        except OSError as error:
            raise self._client.error("rejected", f"cannot read the clip: {error}") from None
        if isinstance(made, ErrorResponse):
            return None if made.status == 409 else self._file(made)
        return self._file(made.get("file"))

    def _file(self, found: Any) -> File:
        """Return a response that describes a file, and raise `CallError` for any other."""
        if isinstance(found, ErrorResponse):
            raise self._client.error_for(found)
        file: File = found
        match file:
            case {"name": str(), "uri": str()} | {"name": str(), "state": "PROCESSING" | "FAILED"}:
                return file
        raise self._client.error("transient", f"the Files API's reply describes no file: {found}")

    def _when_processed(self, file: File) -> File:
        """Poll until the file is ACTIVE or FAILED or time runs out, and return its last state."""
        deadline = time.monotonic() + self._client.model.timeout_seconds
        pause = _FIRST_PAUSE
        while file.get("state") not in ("ACTIVE", "FAILED") and time.monotonic() < deadline:
            time.sleep(max(min(pause, deadline - time.monotonic()), 0))
            pause = min(pause * 1.5, _LONGEST_PAUSE)
            try:
                latest = self._get(file["name"])
            except CallError as error:
                if error.fault in ("transient", "throttled") and time.monotonic() < deadline:
                    continue
                raise
            if latest is None:
                raise self._client.error("transient", "the upload disappeared during processing")
            file = latest
        return file


def _is_absent(failure: ErrorResponse) -> bool:
    return failure.status == 404 or gemini_fault(failure) == "media-gone"
