"""The two kinds of store: a local folder and an S3 prefix."""

import glob
import os
import re
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from reelcheck.errors import InputError, StoreError, StoreUnsuitableError
from reelcheck.files import s3, s3_faults

_CONFLICT_TRIES = 8


class Stored(NamedTuple):
    """What a listing says of an object. Its `version` changes when its content does."""

    size: int
    written: datetime
    version: str


class Store(Protocol):
    """Objects by key. A reader sees the whole of an object or none of it."""

    @property
    def uri(self) -> str: ...

    def at(self, prefix: str) -> "Store":
        """Return the part of this store under `prefix`."""

    def get(self, key: str) -> bytes | None:
        """Return the object, or None if it does not exist."""

    def put(self, key: str, content: bytes) -> None: ...

    def create(self, key: str, content: bytes) -> bool:
        """Write the object unless it exists, and return whether this call wrote it. Of several
        writers at once, exactly one wins."""

    def list(self) -> list[str]:
        """Return every key under this prefix, sorted. Hidden files and folders are left out."""

    def folders(self) -> Sequence[str]:
        """Return the names of the folders directly under this prefix, sorted."""

    def delete(self, key: str) -> None:
        """Remove the object, if it exists."""

    def inventory(self, start: str = "") -> dict[str, Stored]:
        """Return the facts of each key that `list` gives and that begins with `start`."""


def open_store(uri: str) -> Store:
    """Return the store at a path or an s3:// URI."""
    if s3.is_s3(uri):
        return S3Store(uri.rstrip("/"))
    if "://" in uri:
        raise InputError(f"{uri}: the store must be a folder or an s3:// URI")
    return FolderStore(Path(uri).expanduser().absolute())


def try_as_folder(reference: str) -> Store:
    """Open what may be an output folder or else a run's name. A plain file holds nothing."""
    store = open_store(reference)
    return _Tried(store.root) if isinstance(store, FolderStore) else store


def keys_like(store: Store, pattern: str) -> list[str]:
    """Return the keys that match a regular expression, so that a stray file is never read."""
    return list(filter(re.compile(pattern).fullmatch, store.list()))


def drop_empty_folders(store: Store) -> None:
    """Remove the folders that deleting has emptied, which S3 does by itself.

    Nothing may be about to write into them.
    """
    if isinstance(store, FolderStore):
        for folder, _, _ in os.walk(store.root, topdown=False):
            with suppress(OSError):  # it is not empty
                Path(folder).rmdir()


def require_conditional_puts(store: Store, key: str, content: bytes) -> None:
    """Raise unless the store refuses to create an object again, which the caller has just created
    with this content. Some S3 servers ignore the condition, and let every writer win."""
    if isinstance(store, S3Store) and store.create(key, content):
        raise _unsuitable(store, "ignores")


def _unsuitable(store: Store, verb: str) -> StoreUnsuitableError:
    bucket, _ = s3.bucket_and_key(store.uri)
    return StoreUnsuitableError(
        f"the server of s3://{bucket} {verb} conditional puts (If-None-Match: *), without which "
        "two processes could work on one run and spend past its budget. Keep the store in Amazon "
        "S3, a recent MinIO or a folder. Videos and models may stay on this server"
    )


def _visible(keys: Iterable[str]) -> list[str]:
    return sorted(key for key in keys if "/." not in f"/{key}")


@dataclass(frozen=True)
class FolderStore:
    root: Path

    @property
    def uri(self) -> str:
        return str(self.root)

    def at(self, prefix: str) -> "FolderStore":
        return FolderStore(self.root / prefix)

    def get(self, key: str) -> bytes | None:
        with _explained("read", self, key):
            try:
                return (self.root / key).read_bytes()
            except FileNotFoundError:
                return None

    def put(self, key: str, content: bytes) -> None:
        with self._staged(key, content) as staged:
            staged.replace(self.root / key)

    def create(self, key: str, content: bytes) -> bool:
        with self._staged(key, content) as staged:
            try:
                os.link(staged, self.root / key)
            except FileExistsError:
                return False
            return True

    def list(self) -> list[str]:
        with _explained("list", self, ""):
            files = (path for path in self.root.rglob("*") if path.is_file())
            return _visible(path.relative_to(self.root).as_posix() for path in files)

    def folders(self) -> Sequence[str]:
        with _explained("list", self, ""):
            return _visible(path.name for path in self.root.glob("*/"))

    def delete(self, key: str) -> None:
        with _explained("delete", self, key):
            (self.root / key).unlink(missing_ok=True)

    def inventory(self, start: str = "") -> dict[str, Stored]:
        found = {}
        with _explained("list", self, ""):
            tops = self.root.glob(f"{glob.escape(start)}*")
            files = (path for top in tops for path in (top, *top.rglob("*")) if path.is_file())
            keys = _visible(path.relative_to(self.root).as_posix() for path in files)
        for key in keys:
            with _explained("list", self, key), suppress(FileNotFoundError):
                file = (self.root / key).stat()
                written = datetime.fromtimestamp(file.st_mtime, UTC)
                found[key] = Stored(file.st_size, written, f"{file.st_ino}-{file.st_mtime_ns}")
        return found

    @contextmanager
    def _staged(self, key: str, content: bytes) -> Iterator[Path]:
        """Write and sync a hidden file beside the key's, for the caller to move into place."""
        staged = (self.root / key).with_name(f".{uuid.uuid4().hex}")
        with _explained("write", self, key):
            staged.parent.mkdir(parents=True, exist_ok=True)
            try:
                with staged.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                yield staged
            finally:
                staged.unlink(missing_ok=True)


class _Tried(FolderStore):
    def get(self, key: str) -> bytes | None:
        with _explained("read", self, key):
            return super().get(key) if self.root.is_dir() else None


@dataclass(frozen=True)
class S3Store:
    uri: str

    def at(self, prefix: str) -> "S3Store":
        return S3Store(f"{self.uri}/{prefix}")

    def get(self, key: str) -> bytes | None:
        bucket, path = self._address(key)
        with _explained("read", self, key):
            try:
                return s3.request(lambda c: c.get_object(Bucket=bucket, Key=path)["Body"].read())
            except s3.ERRORS as error:
                if s3.error_code(error) != "NoSuchKey":
                    raise
                return None

    def put(self, key: str, content: bytes) -> None:
        bucket, path = self._address(key)
        with _explained("write", self, key):
            s3.request(lambda c: c.put_object(Bucket=bucket, Key=path, Body=content))

    def create(self, key: str, content: bytes) -> bool:
        bucket, path = self._address(key)
        with _explained("write", self, key):
            for attempt in range(_CONFLICT_TRIES):
                try:
                    s3.request(
                        lambda c: c.put_object(
                            Bucket=bucket, Key=path, Body=content, IfNoneMatch="*"
                        )
                    )
                    return True
                except s3.ERRORS as error:
                    if s3_faults.status_of(error) == HTTPStatus.PRECONDITION_FAILED:
                        return False
                    if s3.error_code(error) in ("NotImplemented", "501"):
                        raise _unsuitable(self, "refuses") from error
                    # AWS reports this while another write is in progress. boto3 does not retry.
                    if s3.error_code(error) != "ConditionalRequestConflict":
                        raise
                time.sleep(0.05 * 2**attempt)
        raise StoreError(f"cannot write {self.uri}/{key}: another write to it does not end")

    def list(self) -> list[str]:
        return _visible(key for key, _ in self._listed("Contents", "Key"))

    def folders(self) -> Sequence[str]:
        return _visible(p[:-1] for p, _ in self._listed("CommonPrefixes", "Prefix", Delimiter="/"))

    def delete(self, key: str) -> None:
        bucket, path = self._address(key)
        with _explained("delete", self, key):
            s3.request(lambda c: c.delete_object(Bucket=bucket, Key=path))

    def inventory(self, start: str = "") -> dict[str, Stored]:
        found = {
            key: Stored(item["Size"], item["LastModified"], item["ETag"])
            for key, item in self._listed("Contents", "Key", start)
        }
        return {key: found[key] for key in _visible(found)}

    def _listed(
        self, section: str, field: str, start: str = "", **options: Any
    ) -> Iterator[tuple[str, Any]]:
        bucket, prefix = self._address("")
        with _explained("list", self, ""):
            for page in s3.pages_of(bucket, Prefix=prefix + start, **options):
                for item in page.get(section, []):
                    yield item[field].removeprefix(prefix), item

    def _address(self, key: str) -> tuple[str, str]:
        return s3.bucket_and_key(f"{self.uri}/{key}")


@contextmanager
def _explained(action: str, store: Store, key: str) -> Iterator[None]:
    """Turn an error of the file system or of S3 into a `StoreError` that names the object."""
    try:
        yield
    except (OSError, ValueError, *s3.ERRORS) as error:
        raise StoreError(f"cannot {action} {store.uri}/{key}: {s3.cause_of(error)}") from error
