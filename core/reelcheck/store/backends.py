"""A flat space of keys, in a folder or under an S3 prefix."""

import os
import time
import uuid
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from reelcheck.errors import InputError, StoreError
from reelcheck.files import s3

_CONFLICT_TRIES = 8


class Store(Protocol):
    """Readers see an object whole or not at all."""

    @property
    def uri(self) -> str: ...

    def at(self, prefix: str) -> "Store":
        """The part of this store under `prefix`."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, content: bytes) -> None: ...

    def create(self, key: str, content: bytes) -> bool:
        """Write unless the key exists, and say whether this call wrote. One racer wins."""

    def list(self) -> list[str]:
        """Every key, sorted."""


def open_store(uri: str) -> Store:
    if s3.is_s3(uri):
        return S3Store(uri.rstrip("/"))
    if "://" in uri:
        raise InputError(f"{uri}: the store must be a folder or an s3:// URI")
    return FolderStore(Path(uri).expanduser().absolute())


def blank_others(store: Store, folder: str, current: Container[str]) -> None:
    """Empty what an earlier result left in a folder that is used again. Stores cannot delete."""
    for key in (f"{folder}/{name}" for name in store.at(folder).list()):
        if key not in current and key.endswith((".csv", ".json")):
            store.put(key, b"")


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
            files = (path for path in self.root.rglob("[!.]*") if path.is_file())
            return sorted(path.relative_to(self.root).as_posix() for path in files)

    @contextmanager
    def _staged(self, key: str, content: bytes) -> Iterator[Path]:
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


@dataclass(frozen=True)
class S3Store:
    uri: str

    def at(self, prefix: str) -> "S3Store":
        return S3Store(f"{self.uri}/{prefix}")

    def get(self, key: str) -> bytes | None:
        bucket, path = self._address(key)
        with _explained("read", self, key):
            try:
                return s3.client().get_object(Bucket=bucket, Key=path)["Body"].read()
            except s3.client().exceptions.NoSuchKey:
                return None

    def put(self, key: str, content: bytes) -> None:
        bucket, path = self._address(key)
        with _explained("write", self, key):
            s3.client().put_object(Bucket=bucket, Key=path, Body=content)

    def create(self, key: str, content: bytes) -> bool:
        bucket, path = self._address(key)
        with _explained("write", self, key):
            for attempt in range(_CONFLICT_TRIES):
                try:
                    s3.client().put_object(Bucket=bucket, Key=path, Body=content, IfNoneMatch="*")
                    return True
                except s3.ERRORS as error:
                    if s3.error_code(error) == "PreconditionFailed":
                        return False
                    # AWS answers so while a rival's write is undecided, and boto3 does not retry.
                    if s3.error_code(error) != "ConditionalRequestConflict":
                        raise
                time.sleep(0.05 * 2**attempt)
        raise StoreError(f"cannot write {self.uri}/{key}: another write to it does not end")

    def list(self) -> list[str]:
        bucket, prefix = self._address("")
        with _explained("list", self, ""):
            pages = s3.client().get_paginator("list_objects_v2")
            return sorted(
                item["Key"].removeprefix(prefix)
                for page in pages.paginate(Bucket=bucket, Prefix=prefix)
                for item in page.get("Contents", [])
            )

    def _address(self, key: str) -> tuple[str, str]:
        return s3.bucket_and_key(f"{self.uri}/{key}")


@contextmanager
def _explained(action: str, store: Store, key: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, *s3.ERRORS) as error:
        raise StoreError(f"cannot {action} {store.uri}/{key}: {s3.cause_of(error)}") from error
