"""Clips in Gemini's Files API."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from google.genai import types
from google.genai.files import Files

from reelcheck.providers.client import VendorClient
from reelcheck.providers.failures import ErrorResponse
from reelcheck.providers.gemini_faults import fault_of, with_details
from reelcheck.providers.types import CallError, Upload

_LONGEST_ID = 40
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0
_SHORT_CALL_SECONDS = 30

File = dict[str, Any]


class GeminiFiles:
    def __init__(self, line: VendorClient, files: Files) -> None:
        self._line = line
        self._files = files
        self._renamed: dict[str, str] = {}
        self._short_call_seconds = min(_SHORT_CALL_SECONDS, line.model.timeout_seconds)

    def upload(self, path: Path, mime_type: str, identity: str) -> Upload:
        name = self._name(identity)
        file = (
            self._get(name)
            or self._create(path, mime_type, name)
            # The name is taken: by another worker just now, or by a file that has gone.
            or self._get(name)
            or self._create(path, mime_type, None)
        )
        if file is None:
            raise self._line.error("transient", "the Files API takes no name for the upload")
        if file["name"] != name:
            self._renamed[identity] = file["name"]
        file = self._when_processed(file)
        if file.get("state") == "ACTIVE":
            return Upload(file["name"], file["uri"], file.get("mimeType") or mime_type)
        with suppress(CallError):  # The cause matters more, and the file expires by itself.
            self.delete(identity)
        if file.get("state") == "FAILED":
            problem = f"processing the upload FAILED: {file.get('error') or 'no reason given'}"
        else:
            problem = f"the upload is still PROCESSING after {self._line.model.timeout_seconds:g} s"
        raise self._line.error("rejected", problem)

    def delete(self, identity: str) -> None:
        name = self._name(identity)
        found = self._line.fetch(partial(self._files.delete, name=name), self._short_call_seconds)
        if isinstance(found, ErrorResponse) and not _is_absent(found):
            raise self._line.error_for(with_details(found))
        self._renamed.pop(identity, None)

    def _name(self, identity: str) -> str:
        return self._renamed.get(identity, f"files/{identity[:_LONGEST_ID].lower()}")

    def _get(self, name: str) -> File | None:
        found = self._line.fetch(partial(self._files.get, name=name), self._short_call_seconds)
        return None if isinstance(found, ErrorResponse) and _is_absent(found) else self._file(found)

    def _create(self, path: Path, mime_type: str, name: str | None) -> File | None:
        """None if the name is taken."""
        config = types.UploadFileConfig(name=name, mime_type=mime_type)
        try:
            # Given a path, the SDK puts the file's name in a header, where only ASCII will do.
            with path.open("rb") as clip:
                send = partial(self._files.upload, file=clip, config=config)
                made = self._line.fetch(send, self._line.model.timeout_seconds)
        except OSError as error:
            raise self._line.error("rejected", f"cannot read the clip: {error}") from None
        if isinstance(made, ErrorResponse):
            return None if made.status == 409 else self._file(made)
        return self._file(made.get("file"))

    def _file(self, found: Any) -> File:
        if isinstance(found, ErrorResponse):
            raise self._line.error_for(with_details(found))
        file: File = found
        match file:
            case {"name": str(), "uri": str()} | {"name": str(), "state": "PROCESSING" | "FAILED"}:
                return file
        raise self._line.error("transient", f"the Files API described no file: {found}")

    def _when_processed(self, file: File) -> File:
        """The file once it is ACTIVE or FAILED, or else as it is at the deadline."""
        deadline = time.monotonic() + self._line.model.timeout_seconds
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
                raise self._line.error("transient", "the upload vanished while it was processed")
            file = latest
        return file


def _is_absent(failure: ErrorResponse) -> bool:
    return failure.status == 404 or fault_of(failure) == "media-gone"
