"""Files in S3, through one client per process that the usual AWS variables and files set up.

boto3 takes a while to import, so that waits until the first request.
"""

import os
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from http import HTTPStatus
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from botocore import exceptions

from reelcheck.errors import InputError, SourceUnavailableError
from reelcheck.files.ranged import open_ranged
from reelcheck.files.sources import BLOCK_BYTES, Entries, Fingerprint, NoSuchFileError
from reelcheck.files.transfers import OnBytes

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

ERRORS = (exceptions.BotoCoreError, exceptions.ClientError)
_OUTAGES = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)
PARALLEL_REQUESTS = 16


@cache
def client() -> "S3Client":
    import boto3
    from botocore.config import Config

    # The waits are random. Twelve tries take 75 s on average, and hardly ever under 30 s.
    attempts = int(os.environ.get("AWS_MAX_ATTEMPTS", 12))
    config = Config(
        connect_timeout=10,
        max_pool_connections=2 * PARALLEL_REQUESTS,
        retries={"mode": "standard", "total_max_attempts": attempts},
        signature_version="s3v4",
    )
    return boto3.session.Session().client("s3", config=config)


def is_s3(location: str) -> bool:
    return location.startswith("s3://")


def bucket_and_key(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key


def fingerprint(uri: str) -> Fingerprint:
    bucket, key = bucket_and_key(uri)
    if not key or key.endswith("/"):
        raise NoSuchFileError(f"{uri}: not a file")
    with _explained(uri):
        head = client().head_object(Bucket=bucket, Key=key)
    return Fingerprint(head["ETag"], head["ContentLength"])


def entries_in(folder: str, max_pages: int | None = None) -> Entries:
    """The objects and prefixes directly under a prefix. A page lists up to 1,000 of them."""
    bucket, prefix = bucket_and_key(f"{folder.rstrip('/')}/")
    entries: Entries = {}
    with _explained(folder):
        pages = client().get_paginator("list_objects_v2")
        for page in islice(pages.paginate(Bucket=bucket, Prefix=prefix, Delimiter="/"), max_pages):
            for subfolder in page.get("CommonPrefixes", []):
                entries.setdefault(subfolder["Prefix"][len(prefix) : -1], None)
            for item in page.get("Contents", []):
                entries[item["Key"].removeprefix(prefix)] = Fingerprint(item["ETag"], item["Size"])
    entries.pop("", None)  # the empty object with which the AWS console marks a folder
    return entries


def open_file(uri: str) -> BinaryIO:
    return open_ranged(partial(_blocks, uri, set()), lambda: fingerprint(uri).size)


def download(uri: str, path: Path, on_bytes: OnBytes) -> None:
    """Copy an object to `path`. A large one is fetched in several parts at once."""
    from boto3.exceptions import RetriesExceededError

    try:
        with _explained(uri):
            client().download_file(*bucket_and_key(uri), str(path), Callback=on_bytes)
    except RetriesExceededError as error:
        raise SourceUnavailableError(f"{uri}: the download keeps breaking off") from error


def error_code(error: Exception) -> str | None:
    """S3's name for the error, such as `NoSuchKey`, if S3 answered at all."""
    if isinstance(error, exceptions.ClientError):
        return error.response["Error"].get("Code")
    return None


def cause_of(error: Exception) -> str:
    """The cause of an S3 or system error, in words that hold no credentials."""
    if type(error) is exceptions.HTTPClientError:  # its text quotes the header, with the key
        return "the request could not be sent; look for a line break in the AWS_ variables"
    return str(getattr(error, "strerror", None) or error)


def _blocks(uri: str, etags_seen: set[str], start: int) -> Generator[bytes]:
    bucket, key = bucket_and_key(uri)
    with _explained(uri):
        request = partial(client().get_object, Bucket=bucket, Key=key)
        try:
            reply = request(Range=f"bytes={start}-") if start else request()
        except ERRORS as error:
            if error_code(error) == "InvalidRange":
                return
            raise
        with closing(reply["Body"]) as body:
            etags_seen.add(reply["ETag"])
            if len(etags_seen) > 1:
                raise InputError(f"{uri}: changed while it was being read")
            yield from body.iter_chunks(BLOCK_BYTES)


def _is_outage(error: Exception) -> bool:
    if isinstance(error, exceptions.ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
    # A bare HTTPClientError is a request that could not be sent. Its subclasses are lost replies.
    return isinstance(error, _OUTAGES) and type(error) is not exceptions.HTTPClientError


@contextmanager
def _explained(uri: str) -> Iterator[None]:
    """Turn boto3's errors into ours."""
    try:
        yield
    except (ValueError, *ERRORS) as error:
        if error_code(error) in {"404", "NoSuchKey"}:
            raise NoSuchFileError(f"{uri}: not found") from error
        kind = SourceUnavailableError if _is_outage(error) else InputError
        raise kind(f"{uri}: {cause_of(error)}") from error
