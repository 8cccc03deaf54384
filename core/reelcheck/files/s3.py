"""Files in S3, through one client per process that the usual AWS variables and files set up.

boto3 takes a while to import, so that waits until the first request.
"""

import logging
import math
import os
import random
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar
from urllib.parse import urlsplit

from botocore.exceptions import ClientError

from reelcheck.errors import InputError, SourceUnavailableError
from reelcheck.files import s3_faults
from reelcheck.files.ranged import open_ranged
from reelcheck.files.s3_faults import ERRORS as ERRORS
from reelcheck.files.s3_faults import cause_of as cause_of
from reelcheck.files.s3_faults import error_code as error_code
from reelcheck.files.sources import BLOCK_BYTES, Entries, Fingerprint, NoSuchFileError
from reelcheck.files.transfers import OnBytes

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

T = TypeVar("T")

logger = logging.getLogger(__name__)

PARALLEL_REQUESTS = 16
FIRST_WAIT_SECONDS = 2.0
_LONGEST_WAIT_SECONDS = 20.0
_PATIENCE_SECONDS = 60.0  # from a request's first failure, be that in botocore's own tries
_AWS_DOMAINS = (".amazonaws.com", ".amazonaws.com.cn", ".api.aws")
_CHECKSUM_SETTINGS = ("request_checksum_calculation", "response_checksum_validation")
_TRIED_IN_FULL = "botocore has used up its own tries."

_has_worked = threading.Event()
# Without this, threads that start together would each build a client, at 17 MB apiece.
_making_client = threading.Lock()


class RefusedError(InputError):
    """S3 refuses a request because of who asks or how, and not because of the object itself."""


class OtherVersionError(Exception):
    """S3 did not give a range of the version that was asked for. The bytes may yet be the same."""


@cache
def client() -> "S3Client":
    import boto3
    from botocore.config import Config

    config = Config(
        connect_timeout=10,
        max_pool_connections=2 * PARALLEL_REQUESTS,
        retries={"mode": "standard", "total_max_attempts": _attempts()},
        signature_version="s3v4",
    )
    made = boto3.session.Session().client("s3", config=config)
    if not (urlsplit(made.meta.endpoint_url).hostname or "").endswith(_AWS_DOMAINS):
        # Over HTTPS, boto3 would send each body in chunks with a checksum after them, which many
        # other servers refuse. Without that it signs the body's SHA-256, which protects it as well.
        for name in _CHECKSUM_SETTINGS:
            if f"AWS_{name.upper()}" not in os.environ:
                setattr(made.meta.config, name, "when_required")
    made.meta.events.register_first("needs-retry.s3", _before_botocore_retries)
    return made


def expect_to_work() -> None:
    """Say that S3 has served this run, or its operator, with the settings of this process.

    Until then, missing credentials or an unreachable server are more likely a mistake than a
    fault, and the user is told soon. A process that no user watches says so as it starts: the
    operator, a cluster job's driver, and a Ray worker.
    """
    _has_worked.set()


def request(send: Callable[["S3Client"], T]) -> T:
    """Return what `send` makes of the client, and call it again after a fault that may pass.

    botocore's own retries miss KMS's faults, those of fetching credentials, and a body that breaks
    off. They also end for a while once many requests have failed.
    """
    tries_left, wait, deadline = _attempts() // 2, FIRST_WAIT_SECONDS, math.inf
    while True:
        began = time.monotonic()
        try:
            with _making_client:
                made = client()
            result = send(made)
        except (*ERRORS, OSError, RuntimeError) as raised:
            error = s3_faults.as_botocore_error(raised)
            # A client looks for its credentials only once. A new one takes seconds, which a user
            # who has none would wait again for each video.
            if s3_faults.is_of_credentials(error) and _has_worked.is_set():
                client.cache_clear()
            failing_since = began if _was_tried_in_full(error) else time.monotonic()
            tries_left, deadline = tries_left - 1, min(deadline, failing_since + _PATIENCE_SECONDS)
            if tries_left <= 0 or time.monotonic() > deadline or not _is_worth_retrying(error):
                if error is raised:
                    raise
                raise error from raised
            logger.warning("A request to S3 failed, and is tried again: %s", cause_of(error))
            time.sleep(wait * random.uniform(0.5, 1))
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS)
        else:
            expect_to_work()
            return result


def pages_of(bucket: str, **options: Any) -> Iterator[Any]:
    """The pages of a listing, each with up to 1,000 objects and prefixes."""
    while True:
        yield (page := request(lambda s3: s3.list_objects_v2(Bucket=bucket, **options)))
        if not (page.get("IsTruncated") and page.get("NextContinuationToken")):
            return
        options["ContinuationToken"] = page["NextContinuationToken"]


def is_s3(location: str) -> bool:
    return location.startswith("s3://")


def bucket_and_key(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key


def fingerprint(uri: str) -> Fingerprint:
    bucket, key = bucket_and_key(uri)
    if not key or key.endswith("/"):
        raise NoSuchFileError(f"{uri}: not a file")
    head = _request_with_head(uri, lambda s3: s3.head_object(Bucket=bucket, Key=key))
    return Fingerprint(head["ETag"], head["ContentLength"])


def entries_in(folder: str, max_pages: int | None = None) -> Entries:
    """The objects and prefixes directly under a prefix. A page lists up to 1,000 of them."""
    bucket, prefix = bucket_and_key(f"{folder.rstrip('/')}/")
    entries: Entries = {}
    with _explained(folder):
        for page in islice(pages_of(bucket, Prefix=prefix, Delimiter="/"), max_pages):
            for subfolder in page.get("CommonPrefixes", []):
                entries.setdefault(subfolder["Prefix"][len(prefix) : -1], None)
            for item in page.get("Contents", []):
                entries[item["Key"].removeprefix(prefix)] = Fingerprint(item["ETag"], item["Size"])
    entries.pop("", None)  # the empty object with which the AWS console marks a folder
    return entries


def open_file(uri: str) -> BinaryIO:
    return open_ranged(partial(_blocks, uri, set()), lambda: fingerprint(uri).size)


def read_range(uri: str, version: Fingerprint, span: range) -> bytes:
    """Some bytes of exactly this version of an object, or else `OtherVersionError`."""
    bucket, key = bucket_and_key(uri)
    wanted = f"{span.start}-{span.stop - 1}"

    def read(s3: "S3Client") -> bytes:
        # Unlike a version id, this needs no versioned bucket and no further permission.
        reply = s3.get_object(
            Bucket=bucket, Key=key, Range=f"bytes={wanted}", IfMatch=version.version
        )
        with closing(reply["Body"]) as body:
            # Some servers ignore the condition, or the range.
            expected = version.version, f"bytes {wanted}/{version.size}"
            if (reply.get("ETag"), reply.get("ContentRange")) != expected:
                raise OtherVersionError(uri)
            return body.read()

    with _explained(uri):
        try:
            return request(read)
        except ERRORS as error:
            if error_code(error) in ("PreconditionFailed", "412", "InvalidRange"):
                raise OtherVersionError(uri) from error
            raise


def download(uri: str, path: Path, on_bytes: OnBytes) -> None:
    """Copy an object to `path`. A large one is fetched in several parts at once."""
    from boto3.exceptions import RetriesExceededError

    bucket, key = bucket_and_key(uri)
    try:
        _request_with_head(
            uri, lambda s3: s3.download_file(bucket, key, str(path), Callback=on_bytes)
        )
    except RetriesExceededError as error:
        raise SourceUnavailableError(f"{uri}: the download keeps breaking off") from error


def _request_with_head(uri: str, send: Callable[["S3Client"], T]) -> T:
    """`request`, for what begins with a HEAD.

    The answer to a HEAD has no body, so an expired token or a throttled key is a bare 400 like any
    bad request. A GET then learns the error's name.
    """
    bucket, key = bucket_and_key(uri)

    def named(s3: "S3Client") -> T:
        try:
            return send(s3)
        except ERRORS as error:
            if not s3_faults.is_nameless(error):
                raise
            try:
                s3.get_object(Bucket=bucket, Key=key, Range="bytes=0-0")["Body"].close()
            except ERRORS as told:
                if error_code(told) != "InvalidRange":  # that of an empty object
                    raise
            raise

    with _explained(uri):
        return request(named)


def _blocks(uri: str, etags_seen: set[str], start: int) -> Generator[bytes]:
    bucket, key = bucket_and_key(uri)
    part: dict[str, Any] = {"Range": f"bytes={start}-"} if start else {}

    # The first block belongs to the request, since the stream resumes only after progress.
    def begin(s3: "S3Client") -> tuple[Any, bytes]:
        reply = s3.get_object(Bucket=bucket, Key=key, **part)
        return reply, reply["Body"].read(BLOCK_BYTES)

    with _explained(uri):
        try:
            reply, first = request(begin)
        except ERRORS as error:
            if error_code(error) == "InvalidRange":
                return
            raise
        with closing(reply["Body"]) as body:
            etags_seen.add(reply["ETag"])
            if len(etags_seen) > 1:
                raise InputError(f"{uri}: changed while it was being read")
            if first:
                yield first
                yield from body.iter_chunks(BLOCK_BYTES)


def _attempts() -> int:
    return int(os.environ.get("AWS_MAX_ATTEMPTS", 12))


def _before_botocore_retries(
    response: tuple[Any, Any] | None,
    caught_exception: Exception | None,
    operation: Any,
    attempts: int,
    **_: object,
) -> None:
    """Keep botocore from trying the same expired token or untrusted certificate again.

    This raises, because botocore 1.36 takes an answer of False for a wait of 0 s, without end.
    """
    if response and s3_faults.is_expired(response[1].get("Error", {}).get("Code")):
        raise ClientError(response[1], operation.name)
    if caught_exception and s3_faults.is_untrusted(caught_exception):
        raise caught_exception
    if caught_exception and attempts >= _attempts():
        caught_exception.add_note(_TRIED_IN_FULL)


def _was_tried_in_full(error: Exception) -> bool:
    if isinstance(error, ClientError):
        return "MaxAttemptsReached" in error.response.get("ResponseMetadata", {})
    return _TRIED_IN_FULL in getattr(error, "__notes__", ())


def _is_worth_retrying(error: Exception) -> bool:
    if s3_faults.is_untrusted(error):
        return False
    may_be_a_mistake = s3_faults.is_of_credentials(error) or s3_faults.is_unreachable(error)
    return s3_faults.is_passing(error) or (may_be_a_mistake and _has_worked.is_set())


@contextmanager
def _explained(uri: str) -> Iterator[None]:
    """Turn boto3's errors into ours."""
    try:
        yield
    except (ValueError, *ERRORS) as error:
        code, message = error_code(error), f"{uri}: {cause_of(error)}"
        if code in {"404", "NoSuchKey"}:
            raise NoSuchFileError(f"{uri}: not found") from error
        if (
            _is_worth_retrying(error)
            or s3_faults.is_unreachable(error)
            or s3_faults.is_expired(code)
        ):
            raise SourceUnavailableError(message) from error
        is_archived = code == "InvalidObjectState"
        raise (InputError if is_archived else RefusedError)(message) from error
