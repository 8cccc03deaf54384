"""The folder or S3 prefix that an archive is unpacked into. No file is left half written."""

import fcntl
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO, cast

from reelcheck import digests
from reelcheck.errors import DiskError, InputError, StoreError
from reelcheck.files import locations, s3
from reelcheck.files.archives.members import Member

_SMALL_BYTES = 8 << 20


def open_destination(location: str) -> "_Folder | _Prefix":
    if s3.is_s3(location):
        return _Prefix(location.rstrip("/"))
    if "://" in location:
        raise InputError(f"{location}: the destination must be a folder or an s3:// URI")
    return _Folder(Path(location).expanduser())


class _Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def size_of(self, name: str) -> int | None:
        path = self._root / name
        with _explained(str(path), DiskError):
            return path.stat().st_size if path.is_file() else None

    def write(self, member: Member) -> None:
        path = self._root / member.name
        # The temporary name is always the same, so that a killed command's leftover is reused.
        staged = path.with_name(f".{digests.short(digests.of_values(path.name))}.unpacking")
        with _explained(str(path), DiskError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with staged.open("ab") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                locked = os.fstat(file.fileno())
                if not (staged.exists() and os.path.samestat(staged.stat(), locked)):
                    raise DiskError(f"{path}: another command is unpacking it too")
                try:
                    file.truncate(0)
                    shutil.copyfileobj(member, file, 1 << 20)
                    file.flush()
                    os.fsync(file.fileno())
                    staged.replace(path)
                except BaseException:
                    staged.unlink(missing_ok=True)
                    raise

    def location_of(self, name: str) -> str:
        return str(self._root / name)

    def start(self, task: Callable[[], None]) -> None:
        task()

    def finish(self) -> None:
        """Do nothing, since each write is complete when it returns."""


class _Prefix:
    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._entries_in = cache(locations.entries_in)
        self._pool = ThreadPoolExecutor(s3.PARALLEL_REQUESTS)
        self._pending: deque[Future[None]] = deque()

    def size_of(self, name: str) -> int | None:
        folder, _, file = f"{self._uri}/{name}".rpartition("/")
        fingerprint = self._entries_in(folder).get(file)
        return fingerprint.size if fingerprint else None

    def write(self, member: Member) -> None:
        uri = self.location_of(member.name)
        if member.size > _SMALL_BYTES:
            with _explained(uri, StoreError):
                s3.client().upload_fileobj(cast(BinaryIO, member), *s3.bucket_and_key(uri))
            return
        self.start(partial(_put, uri, member.read()))

    def location_of(self, name: str) -> str:
        return f"{self._uri}/{name}"

    def start(self, task: Callable[[], None]) -> None:
        """Run a task beside others, or an archive of frames would mostly wait for replies."""
        self._pending.append(self._pool.submit(task))
        if len(self._pending) > s3.PARALLEL_REQUESTS:
            self._pending.popleft().result()

    def finish(self) -> None:
        """Wait until all the tasks so far have finished."""
        while self._pending:
            self._pending.popleft().result()


def _put(uri: str, content: bytes) -> None:
    bucket, key = s3.bucket_and_key(uri)
    with _explained(uri, StoreError):
        s3.client().put_object(Bucket=bucket, Key=key, Body=content)


@contextmanager
def _explained(location: str, kind: type[DiskError | StoreError]) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, *s3.ERRORS) as error:
        raise kind(f"cannot write {location}: {s3.cause_of(error)}") from error
