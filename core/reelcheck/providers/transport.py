"""The HTTP client that every SDK uses, and the deadline on an SDK's call.

An SDK's timeout bounds one read, so a server that trickles bytes could hold a call for ever. Each
call therefore runs on a thread of its own, which is abandoned at the deadline and ends at its next
read or write.

The client also keeps the response as it came, since the SDKs drop fields they do not know.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial

import httpx2

_CONNECT_SECONDS = 10
_KEEP_ALIVE_SECONDS = 4  # vLLM hangs up after 5, which could cut off a call that is just starting.
_UPLOAD_BYTES_AT_ONCE = 256 * 1024
_PROTOCOL_HEADERS = (
    *("host", "connection", "accept", "accept-encoding", "content-type", "content-length"),
    *("transfer-encoding", "user-agent", "anthropic-version", "x-server-timeout"),
)


@dataclass
class Exchange:
    """The outcome of one call to an SDK."""

    deadline: float
    sent: bool = False
    """Whether a request may have been sent."""
    response: httpx2.Response | None = None
    """The response to the last request. If `error` is set, its body may be missing."""
    error: BaseException | None = None


_current: ContextVar[Exchange] = ContextVar("exchange")


def open_client(connections: int, only_credentials: Mapping[str, str] | None) -> httpx2.Client:
    """Return an HTTP client for SDK calls that are made through `run_within`.

    With `only_credentials`, headers that an SDK took from the environment are dropped, so that a
    custom endpoint receives no secret but those.
    """
    before: list[Callable[[httpx2.Request], None]] = [_start_request]
    if only_credentials is not None:
        before.append(partial(_drop_environment_headers, only_credentials))
    return httpx2.Client(
        # No call waits for a connection: the caller limits how many run at once.
        limits=httpx2.Limits(
            max_connections=None,
            max_keepalive_connections=connections,
            keepalive_expiry=_KEEP_ALIVE_SECONDS,
        ),
        follow_redirects=False,  # A redirect would take the key to another host.
        event_hooks={"request": before, "response": [_read_response]},
    )


def run_within(seconds: float, call_sdk: Callable[[], object]) -> Exchange:
    """Run an SDK's call on its own thread, and return the outcome within `seconds`."""
    exchange = Exchange(time.monotonic() + seconds)

    def run() -> None:
        _current.set(exchange)
        try:
            call_sdk()
        except Exception as error:
            # Two SDKs wrap the HTTP client's error in a bare "Connection error".
            cause = error.__cause__
            exchange.error = cause if isinstance(cause, httpx2.HTTPError) else error

    thread = threading.Thread(target=run, name="provider-call", daemon=True)
    thread.start()
    thread.join(seconds)
    if thread.is_alive():
        return replace(exchange, sent=True, error=httpx2.ReadTimeout("the deadline has passed"))
    return exchange


def _seconds_until(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise httpx2.ReadTimeout("the deadline has passed")
    return seconds


def _start_request(request: httpx2.Request) -> None:
    exchange = _current.get()
    exchange.response = None
    seconds = _seconds_until(exchange.deadline)
    timeout = httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
    request.extensions["timeout"] = timeout.as_dict()
    if isinstance(request.stream, httpx2.ByteStream):
        request.stream = _TimedUpload(request.content, exchange.deadline)
    exchange.sent = True


def _drop_environment_headers(credentials: Mapping[str, str], request: httpx2.Request) -> None:
    for name in list(request.headers):
        if name in credentials:
            request.headers[name] = credentials[name]
        elif name not in _PROTOCOL_HEADERS and not name.startswith("x-goog-upload-"):
            del request.headers[name]


def _read_response(response: httpx2.Response) -> None:
    exchange = _current.get()
    exchange.response = response
    assert isinstance(response.stream, httpx2.SyncByteStream)
    response.stream = _TimedBody(response.stream, exchange.deadline)
    response.read()
    response.raise_for_status()  # Otherwise google-genai sends a refused chunk twice more.


@dataclass
class _TimedUpload(httpx2.SyncByteStream):
    """A request body that breaks off at the deadline, so that it cannot arrive long after it."""

    content: bytes
    deadline: float

    def __iter__(self) -> Iterator[bytes]:
        for start in range(0, len(self.content), _UPLOAD_BYTES_AT_ONCE):
            _seconds_until(self.deadline)
            yield self.content[start : start + _UPLOAD_BYTES_AT_ONCE]


@dataclass
class _TimedBody(httpx2.SyncByteStream):
    """A response body that raises a timeout when it is read after the deadline."""

    body: httpx2.SyncByteStream
    deadline: float

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self.body:
            _seconds_until(self.deadline)
            yield chunk

    def close(self) -> None:
        self.body.close()
