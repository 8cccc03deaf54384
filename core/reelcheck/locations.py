"""Users' files, named by a path or an s3:// URI."""

import hashlib
import os
import posixpath
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from reelcheck import s3
from reelcheck.errors import InputError, SourceUnavailableError


def resolve(name: str, base: str) -> str:
    """Where `name` is when it is written relative to the folder or prefix `base`."""
    if "://" in name:
        return name
    if name.startswith("~/"):
        return str(Path(name).expanduser())
    if s3.is_s3(base) and not name.startswith("/"):
        return "s3://" + posixpath.normpath(f"{base.removeprefix('s3://')}/{name}")
    return os.path.normpath(Path(base, name))


def parent(location: str) -> str:
    return posixpath.dirname(location)


def names_in(folder: str) -> list[str]:
    """What lies directly in a folder or under an S3 prefix. Nothing, if there is no such place."""
    with _explained(folder):
        if not s3.is_s3(folder):
            return [path.name for path in Path(folder).glob("*")]
        bucket, prefix = s3.bucket_and_key(f"{folder}/")
        pages = s3.client().get_paginator("list_objects_v2")
        return [
            item["Key"].removeprefix(prefix)
            for page in pages.paginate(Bucket=bucket, Prefix=prefix, Delimiter="/")
            for item in page.get("Contents", [])
        ]


def stamp(location: str) -> str:
    """A cheap mark that changes whenever the file's bytes do."""
    with _explained(location):
        if s3.is_s3(location):
            bucket, key = s3.bucket_and_key(location)
            head = s3.client().head_object(Bucket=bucket, Key=key)
            return f"{head['ETag']}:{head['ContentLength']}"
        status = Path(location).stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{location}: not a file")
        # ctime too, because `cp -p` and rsync put the old mtime back.
        return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


@contextmanager
def open_binary(location: str) -> Iterator[BinaryIO]:
    with _explained(location):
        if s3.is_s3(location):
            bucket, key = s3.bucket_and_key(location)
            stream = cast(BinaryIO, s3.client().get_object(Bucket=bucket, Key=key)["Body"])
        else:
            stream = Path(location).open("rb")  # noqa: SIM115
        try:
            yield stream
        finally:
            stream.close()


def download(uri: str, path: Path) -> None:
    with _explained(uri):
        s3.client().download_file(*s3.bucket_and_key(uri), str(path))


def checksum(location: str) -> str:
    digest = hashlib.sha256()
    with open_binary(location) as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def read_bytes(location: str, limit: int) -> bytes:
    with open_binary(location) as stream:
        return read_limited(stream, limit, location)


def read_limited(stream: BinaryIO, limit: int, location: str) -> bytes:
    blocks: list[bytes] = []
    size = 0
    while block := stream.read(1 << 20):
        blocks.append(block)
        size += len(block)
        if size > limit:
            raise InputError(f"{location}: larger than the limit of {limit >> 20} MiB")
    return b"".join(blocks)


def decode_text(content: bytes, location: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{location}, line {line}: not UTF-8 text; save it as UTF-8") from error


@contextmanager
def _explained(location: str) -> Iterator[None]:
    if "://" in location and not s3.is_s3(location):
        raise InputError(f"{location}: only paths and s3:// URIs can be read")
    try:
        yield
    except (OSError, ValueError, *s3.ERRORS) as error:
        if s3.is_outage(error):
            raise SourceUnavailableError(f"{location}: {s3.cause_of(error)}") from error
        missing = isinstance(error, FileNotFoundError) or s3.error_code(error) in {
            "404",
            "NoSuchKey",
        }
        cause = "not found" if missing else s3.cause_of(error)
        raise InputError(f"{location}: {cause}") from error
