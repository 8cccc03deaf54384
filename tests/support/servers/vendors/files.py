"""Gemini's Files API."""

import io
import json
import re
import threading
import uuid
from dataclasses import dataclass, field

import av

from tests.support.servers.vendors.gemini import error
from tests.support.servers.vendors.script import Verbatim

ABSENT = error(403, "PERMISSION_DENIED", "You may not access the File, or it may not exist.")
TAKEN = error(409, "ALREADY_EXISTS", "A file of that name exists.")


@dataclass
class HeldFile:
    name: str
    mime_type: str
    content: bytes = field(default=b"", repr=False)
    seconds: float = 0
    state: str = "PROCESSING"
    fate: str = "ACTIVE"  # the state from the first poll on


class FileStore:
    def __init__(self, vendors):
        self._vendors = vendors
        self._unfinished = {}
        self._lock = threading.Lock()

    def start(self, request):
        asked = json.loads(request.content)["file"]
        name = asked.get("name") or f"files/{uuid.uuid4().hex}"
        if not re.fullmatch(r"files/(?!-)[a-z0-9-]{1,40}(?<!-)", name):
            return error(400, "INVALID_ARGUMENT", "The name is invalid.")
        if name in self._vendors.files:
            return TAKEN
        path = f"/upload/sessions/{uuid.uuid4().hex}"
        mime_type = request.headers["x-goog-upload-header-content-type"]
        self._unfinished[path] = HeldFile(name, mime_type)
        return Verbatim(200, {}, {"x-goog-upload-url": self._vendors.url + path})

    def receive_chunk(self, request):
        file = self._unfinished.get(request.path)
        if not file or int(request.headers["x-goog-upload-offset"]) != len(file.content):
            return error(400, "INVALID_ARGUMENT", "The chunk fits no upload.")
        file.content += request.content
        if "finalize" not in request.headers["x-goog-upload-command"]:
            return Verbatim(200, "", {"x-goog-upload-status": "active"})
        del self._unfinished[request.path]
        file.seconds = video_seconds(file.content)
        file.fate = self._vendors.upload_fate if file.seconds else "FAILED"
        with self._lock:
            if file.name in self._vendors.files:
                return TAKEN
            self._vendors.files[file.name] = file
            self._vendors.uploads.append(file.content)
        return Verbatim(200, {"file": self._describe(file)}, {"x-goog-upload-status": "final"})

    def get(self, name):
        if not (file := self._vendors.files.get(name)):
            return ABSENT
        file.state = file.fate
        return Verbatim(200, self._describe(file))

    def delete(self, name):
        return Verbatim(200, {}) if self._vendors.files.pop(name, None) else ABSENT

    def attach(self, call):
        """Give the call its video. Returns the error if it cannot have it."""
        file = self._vendors.files.get(call.file_uri.partition("/v1beta/")[2])
        if not file:
            return ABSENT
        if file.state != "ACTIVE":
            return error(400, "FAILED_PRECONDITION", "The File is not in an ACTIVE state.")
        call.video, call.video_seconds = file.content, file.seconds
        return None

    def _describe(self, file):
        cause = {"error": {"code": 3, "message": "The video could not be processed."}}
        return (cause if file.state == "FAILED" else {}) | {
            "name": file.name,
            "uri": f"{self._vendors.url}/v1beta/{file.name}",
            "mimeType": file.mime_type,
            "sizeBytes": str(len(file.content)),
            "state": file.state,
        }


def video_seconds(content):
    """Zero for what is no video."""
    try:
        with av.open(io.BytesIO(content)) as container:
            return (container.duration or 0) / av.time_base if container.streams.video else 0
    except (av.FFmpegError, OSError):
        return 0
