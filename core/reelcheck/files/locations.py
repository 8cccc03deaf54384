"""Users' files, named by a path, an s3:// URI or an hf:// URI."""

import errno
import hashlib
import io
import os
import posixpath
import re
import shutil
import stat
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from reelcheck.errors import DiskError, InputError, SourceUnavailableError
from reelcheck.files import s3
from reelcheck.files.ranged import RangedFile

_HUB_REPOSITORY = re.compile(
    r"hf://((datasets|models|spaces)/)?[^/@]+/[^/@]+(@(refs/(convert|pr)/)?[^/]+)?"
)
_BLOCK_BYTES = 1 << 20


def is_hub(location: str) -> bool:
    return location.startswith("hf://")


def is_remote(location: str) -> bool:
    return s3.is_s3(location) or is_hub(location)


def resolve(name: str, base: str) -> str:
    """Where `name` is when it is written relative to the folder or prefix `base`."""
    if "://" in name:
        return name
    if name.startswith("~/"):
        return str(Path(name).expanduser())
    if s3.is_s3(base) and not name.startswith("/"):
        bucket, folder = s3.bucket_and_key(base)
        return _inside(f"s3://{bucket}", folder, name)
    if is_hub(base) and not name.startswith("/"):
        return _inside(*repository_and_path(base), name)
    return os.path.normpath(Path(base, name))


def _inside(root: str, folder: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(folder.strip("/"), name))
    if path.split("/")[0] == "..":
        raise InputError(f"{name} leads out of {root}")
    return root if path == "." else f"{root}/{path}"


def parent(location: str) -> str:
    if is_hub(location) and not repository_and_path(location)[1]:
        return location
    return posixpath.dirname(location)


def pin(location: str) -> str:
    """On the Hub, the same place at a full commit. Any other location is returned as it is."""
    if not is_hub(location):
        return location
    from reelcheck.files import hub

    return hub.pin(location)


def is_file(location: str) -> bool:
    """A refusal, such as a gated repository's, is no answer, and is raised."""
    try:
        stamp(location)
    except InputError as error:
        if is_no_file(error):
            return False
        raise
    return True


def is_no_file(error: InputError) -> bool:
    return str(error).endswith((": not found", ": not a file"))


def names_in(folder: str) -> list[str]:
    """What lies directly in a folder; in S3, only files. Nothing, if there is no such place."""
    return [name for name, mark in entries_in(folder).items() if mark or not s3.is_s3(folder)]


def entries_in(folder: str, most_pages: int | None = None) -> dict[str, str | None]:
    """Each file's stamp by its name, with no request for each. A subfolder has none."""
    if is_hub(folder):
        from reelcheck.files import hub

        return hub.entries_in(folder)
    entries: dict[str, str | None] = {}
    with _explained(folder):
        if not s3.is_s3(folder):
            for path in Path(folder).glob("*"):
                entries[path.name] = None
                with suppress(InputError):
                    entries[path.name] = stamp(str(path))
            return entries
        bucket, prefix = s3.bucket_and_key(f"{folder.rstrip('/')}/")
        pages = s3.client().get_paginator("list_objects_v2")
        for page in islice(pages.paginate(Bucket=bucket, Prefix=prefix, Delimiter="/"), most_pages):
            for subfolder in page.get("CommonPrefixes", []):
                entries.setdefault(subfolder["Prefix"][len(prefix) : -1], None)
            for item in page.get("Contents", []):
                entries[item["Key"].removeprefix(prefix)] = f"{item['ETag']}:{item['Size']}"
    entries.pop("", None)  # the console's marker for a folder
    return entries


def stamp(location: str) -> str:
    """A cheap mark that changes whenever the file's bytes do."""
    if is_hub(location):
        from reelcheck.files import hub

        return hub.stamp(location)
    with _explained(location):
        if s3.is_s3(location):
            bucket, key = s3.bucket_and_key(location)
            if not key or key.endswith("/"):
                raise InputError(f"{location}: not a file")
            head = s3.client().head_object(Bucket=bucket, Key=key)
            return f"{head['ETag']}:{head['ContentLength']}"
        status = Path(location).stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{location}: not a file")
        # ctime too, because `cp -p` and rsync put the old mtime back.
        return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"


def size_in(stamp: str) -> int:
    return int(stamp.rpartition(":")[2])


def checksum_in(stamp: str) -> str | None:
    """The Hub lists the SHA-256 of its large files."""
    return stamp.split(":")[1] if stamp.startswith("sha256:") else None


@contextmanager
def open_binary(location: str, start: int = 0) -> Iterator[BinaryIO]:
    """A seekable stream. A remote one goes on where it was if its connection drops."""
    with _explained(location), _open(location, start) as stream:
        yield stream


def _open(location: str, start: int = 0) -> BinaryIO:
    if is_hub(location):
        from reelcheck.files import hub

        location = pin(location)  # so that every request reads the same bytes
        blocks = partial(hub.blocks_of, location)
    elif s3.is_s3(location):
        blocks = partial(_s3_blocks, location, set())
    else:
        file = Path(location).open("rb")  # noqa: SIM115
        if start:  # a pipe cannot seek
            file.seek(start)
        return file
    stream = io.BufferedReader(RangedFile(blocks, lambda: size_in(stamp(location))))
    stream.seek(start)
    stream.peek()  # an absent file is refused here
    return stream


def _s3_blocks(uri: str, etags: set[str], start: int) -> Generator[bytes]:
    bucket, key = s3.bucket_and_key(uri)
    with _explained(uri):
        request = partial(s3.client().get_object, Bucket=bucket, Key=key)
        try:
            reply = request(Range=f"bytes={start}-") if start else request()
        except s3.ERRORS as error:
            if s3.error_code(error) == "InvalidRange":
                return
            raise
        with closing(reply["Body"]) as body:
            etags.add(reply["ETag"])
            if len(etags) > 1:
                raise InputError(f"{uri}: changed while it was being read")
            yield from body.iter_chunks(_BLOCK_BYTES)


def download(uri: str, path: Path) -> None:
    with _explained(uri):
        if s3.is_s3(uri):
            s3.client().download_file(*s3.bucket_and_key(uri), str(path))
            return
        with _open(uri) as stream, path.open("wb") as file:
            shutil.copyfileobj(stream, file, _BLOCK_BYTES)


def checksum(location: str) -> str:
    digest = hashlib.sha256()
    with open_binary(location) as stream:
        while block := stream.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


def read_bytes(location: str, limit: int) -> bytes:
    with open_binary(location) as stream:
        return read_limited(stream, limit, location)


def read_limited(stream: BinaryIO, limit: int, location: str) -> bytes:
    blocks: list[bytes] = []
    size = 0
    while block := stream.read(_BLOCK_BYTES):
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


def repository_and_path(location: str) -> tuple[str, str]:
    found = _HUB_REPOSITORY.match(location)
    repository = found[0] if found else location
    return repository, location.removeprefix(repository).strip("/")


@contextmanager
def _explained(location: str) -> Iterator[None]:
    if "://" in location and not is_remote(location):
        raise InputError(f"{location}: only paths, s3:// and hf:// URIs can be read")
    try:
        yield
    except (OSError, ValueError, *s3.ERRORS) as error:
        if s3.is_outage(error):
            raise SourceUnavailableError(f"{location}: {s3.cause_of(error)}") from error
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskError(f"{location}: the disk is too full to fetch it") from error
        absent = isinstance(error, FileNotFoundError | NotADirectoryError)
        missing = absent or s3.error_code(error) in {"404", "NoSuchKey"}
        cause = "not found" if missing else s3.cause_of(error)
        raise InputError(f"{location}: {cause}") from error
