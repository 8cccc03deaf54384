"""Sending one request through a vendor's SDK, and reading the response."""

import json
import math
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import httpx2
from pydantic import ValidationError

from reelcheck.providers.faults import ErrorResponse
from reelcheck.providers.keys import find_key
from reelcheck.providers.transport import open_client, run_within
from reelcheck.providers.types import CallError, Fault, Reply
from reelcheck.providers.vendors import vendor_of
from reelcheck.spec.models import ModelSource

Sdk = TypeVar("Sdk")
SdkCall = Callable[[], object]

_LONGEST_MESSAGE = 1000
_NEVER_ARRIVED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, httpx2.SSEError)


class BrokenReplyError(ValueError):
    """A response with status 200 that does not hold a complete reply."""


class VendorClient:
    """Runs an SDK's call, and returns its JSON or raises `CallError`, with the API key removed.

    Errors are raised outside `except` blocks, since a chained exception could contain the key.
    """

    def __init__(self, model: ModelSource, fault_of: Callable[[ErrorResponse], Fault]) -> None:
        self.model = model
        self.key = find_key(model)
        self.fault_of = fault_of
        header, template = vendor_of(model).key_header
        credentials = {header: template.format(self.key.value)} if model.endpoint else None
        self.http = open_client(model.max_concurrency, credentials)
        weakref.finalize(self, self.http.close).atexit = False

    def open_sdk(self, sdk_class: Callable[..., Sdk]) -> Sdk:
        """Create OpenAI's or Anthropic's SDK client, which take the same arguments."""
        return sdk_class(
            api_key=self.key.value,
            base_url=self.model.endpoint,
            http_client=self.http,
            max_retries=0,
            timeout=self.model.timeout_seconds,
        )

    def generate(self, call: SdkCall, read: Callable[[Any], Reply], *, streamed: bool) -> Reply:
        """Make a paid call. `read` gets the body's JSON, or the list of a stream's events."""
        response = self.send(call, self.model.longest_call_seconds, billable=True)
        if isinstance(response, ErrorResponse):
            raise self.error_for(response)
        return self.checked_reply(
            lambda: read(list(self._events(response)) if streamed else self.parse(response.content))
        )

    def checked_reply(self, read: Callable[[], Reply]) -> Reply:
        """Read a reply that has been paid for, or raise `CallError` if it is broken."""
        try:
            reply = read()
            if reply.text and reply.usage and not reply.usage.output:  # text has at least one token
                reply = reply.model_copy(update={"usage": None})
            # A stream may split the key between events, so hide it again in the joined text.
            return reply.model_copy(update={"text": self.key.hide_in_reply(reply.text)})
        except BrokenReplyError as error:
            problem = str(error)
        except _MALFORMED as error:
            problem = f"the reply is malformed ({_describe(error)})"
        raise self.error("transient", problem, may_be_billed=True)

    def fetch(self, call: SdkCall, seconds: float) -> dict[str, Any] | ErrorResponse:
        """Make a free call, and return its JSON object or its HTTP error."""
        response = self.send(call, seconds, billable=False)
        if isinstance(response, ErrorResponse):
            return response
        body = self._json_or_text(response) or {}
        if not isinstance(body, dict):
            raise self.error("transient", f"the reply is malformed: {body}")
        return body

    def error(self, fault: Fault, problem: str, may_be_billed: bool = False) -> CallError:
        """Return an error with a one-line message that names the model and hides the key."""
        return CallError(fault, self._message(problem), may_be_billed)

    def error_for(self, failure: ErrorResponse) -> CallError:
        """Return the error for an HTTP response, classified by the vendor's rules."""
        quotas = f"{failure.quota_ids}: " if failure.quota_ids else ""
        problem = f"HTTP {failure.status}: {quotas}{failure.reason}"
        fault, message = self.fault_of(failure), self._message(problem)
        return CallError(
            fault, message, failure.may_be_billed, failure.retry_after, failure.is_overload
        )

    def _message(self, problem: str) -> str:
        message = " ".join(self.key.hide_in_error(f"{self.model.model}: {problem}").split())
        is_long = len(message) > _LONGEST_MESSAGE
        return message[: _LONGEST_MESSAGE - 3] + "..." if is_long else message

    def send(
        self, call: SdkCall, seconds: float, billable: bool
    ) -> httpx2.Response | ErrorResponse:
        """Make a call, and return its response as it came. Read the body with `parse`."""
        exchange = run_within(seconds, call)
        response, error = exchange.response, exchange.error
        if response is not None and not response.is_success:
            return ErrorResponse.of(response, self._json_or_text(response))
        if response is not None and not isinstance(error, httpx2.HTTPError):
            with suppress(*_MALFORMED):
                if failure := ErrorResponse.before_any_output(response, self._events(response)):
                    return failure
        # A reply that the SDK cannot parse is still paid for, so try to read it ourselves.
        if response is not None and (error is None or (billable and isinstance(error, _MALFORMED))):
            return response
        if isinstance(error, _NEVER_ARRIVED):
            raise self.error("transient", f"cannot connect ({_describe(error)})")
        if isinstance(error, httpx2.TimeoutException):
            problem = f"timed out after {seconds:g} s"
            raise self.error("transient", problem, billable and exchange.sent)
        if not exchange.sent or isinstance(error, httpx2.UnsupportedProtocol):
            raise self.error("fatal", f"cannot make the request ({_describe(error)})")
        raise self.error("transient", f"the reply broke off ({_describe(error)})", billable)

    def _events(self, response: httpx2.Response) -> Iterator[Any]:
        events = httpx2.EventSource(response, max_event_size=None)
        return (self.parse(event.data) for event in events if event.data not in ("", "[DONE]"))

    def _json_or_text(self, response: httpx2.Response) -> Any:
        try:
            return self.parse(response.content)
        except httpx2.ResponseNotRead:
            return ""
        except _MALFORMED:
            return self._storable(response.text)

    def parse(self, text: str | bytes) -> Any:
        """Return the JSON in a response, fit to be stored."""
        return self._storable(json.loads(text))

    def _storable(self, value: Any) -> Any:
        """Return JSON without the key, lone surrogates, NaN or infinity."""
        if isinstance(value, str):
            return self.key.hide_in_reply(value).encode(errors="replace").decode()
        if isinstance(value, dict):
            return {self._storable(name): self._storable(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._storable(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value


def _describe(error: BaseException | None) -> str:
    if isinstance(error, ValidationError):  # Its own text may quote part of the key.
        return "; ".join(f"{item['loc']}: {item['msg']}" for item in error.errors())
    return f"{type(error).__name__}: {error}"
