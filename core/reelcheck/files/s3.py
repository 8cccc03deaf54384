"""One S3 client for each process, set up by the usual AWS variables and files."""

import os
from functools import cache
from http import HTTPStatus
from typing import TYPE_CHECKING

import boto3
from boto3.exceptions import RetriesExceededError
from botocore import exceptions
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

ERRORS = (BotoCoreError, ClientError, RetriesExceededError)
_OUTAGES = (
    RetriesExceededError,
    exceptions.ConnectionError,
    exceptions.ConnectionClosedError,
    exceptions.IncompleteReadError,
    exceptions.ReadTimeoutError,
    exceptions.ResponseStreamingError,
)
PARALLEL_REQUESTS = 16


@cache
def client() -> "S3Client":
    config = Config(
        connect_timeout=10,
        max_pool_connections=2 * PARALLEL_REQUESTS,
        # The waits are random. Twelve tries take 75 s on average, and hardly ever under 30 s.
        retries={
            "mode": "standard",
            "total_max_attempts": int(os.environ.get("AWS_MAX_ATTEMPTS", 12)),
        },
        signature_version="s3v4",
    )
    return boto3.session.Session().client("s3", config=config)


def is_s3(location: str) -> bool:
    return location.startswith("s3://")


def bucket_and_key(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key


def error_code(error: Exception) -> str | None:
    return error.response["Error"].get("Code") if isinstance(error, ClientError) else None


def is_outage(error: Exception) -> bool:
    if isinstance(error, ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
    return isinstance(error, _OUTAGES)


def cause_of(error: Exception) -> str:
    if type(error) is HTTPClientError:  # its text quotes the header that it refused, key and all
        return "the request could not be sent; look for a line break in the AWS_ variables"
    return str(getattr(error, "strerror", None) or error)
