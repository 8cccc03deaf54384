"""Files on this machine's disk."""

import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from reelcheck.files.sources import Entries, Fingerprint, NoSuchFileError


def fingerprint(path: str) -> Fingerprint:
    status = Path(path).stat()
    if not stat.S_ISREG(status.st_mode):
        raise NoSuchFileError(f"{path}: not a file")
    # The ctime is needed too, because `cp -p` and rsync restore the old mtime.
    return Fingerprint(f"{status.st_mtime_ns}:{status.st_ctime_ns}", status.st_size)


def entries_in(folder: str) -> Entries:
    entries: Entries = {}
    for path in Path(folder).glob("*"):
        entries[path.name] = None
        with suppress(OSError, NoSuchFileError):
            entries[path.name] = fingerprint(str(path))
    return entries


def open_file(path: str) -> BinaryIO:
    return Path(path).open("rb")
