"""Claude's Message Batches API, through the anthropic SDK. Each method makes one attempt."""

import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

import anthropic
import httpx2
from pydantic import AwareDatetime, BaseModel

from reelcheck import digests
from reelcheck.providers.claude import parameters_of, read_batched
from reelcheck.providers.client import SdkCall, VendorClient
from reelcheck.providers.faults import ErrorResponse, claude_fault
from reelcheck.providers.servers import server_here
from reelcheck.providers.types import CallError, Reply, Request
from reelcheck.spec.models import ModelSource

_LOOKUP_SECONDS = 60
_LISTED_AT_ONCE = 1000
_OVERLOADED = 529
_UNANSWERED = {"expired": "its batch expired", "canceled": "its batch was cancelled"}

Body = TypeVar("Body", bound=BaseModel)


class MessageBatch(BaseModel):
    """What the vendor says of a batch. It has no name of ours, and its times are the vendor's."""

    id: str
    created_at: AwareDatetime
    ended_at: AwareDatetime | None = None
    archived_at: AwareDatetime | None = None
    request_counts: dict[str, int]

    @property
    def size(self) -> int:
        return sum(self.request_counts.values())


class _Page(BaseModel):
    data: list[MessageBatch]
    has_more: bool


class _Line(BaseModel):
    custom_id: str
    result: dict[str, Any]


class ClaudeBatches:
    """The batches that one model's key and server can see. Methods raise only `CallError`."""

    def __init__(self, model: ModelSource) -> None:
        self._model = model
        self._client = VendorClient(model, claude_fault)
        self._sdk = self._client.open_sdk(anthropic.Anthropic)
        self._batches = self._sdk.messages.batches

    def account(self, salt: str) -> str:
        """A digest that tells whether the key or the server has changed, and shows neither."""
        parts = salt, server_here(self._model), self._client.key.value
        return digests.short(digests.of_values(*parts))

    def create(self, requests: Mapping[str, Request]) -> MessageBatch:
        """Send a batch, by custom id. An error that `may_be_billed` may have created it."""

        def send() -> None:
            self._batches.create(
                requests=[
                    {"custom_id": custom_id, "params": parameters_of(self._model, request)}
                    for custom_id, request in requests.items()
                ]
            )

        response = self._client.send(send, self._model.timeout_seconds, billable=True)
        if not isinstance(response, ErrorResponse):
            return self._read(MessageBatch, response.content, may_be_billed=True)
        error = self._client.error_for(response)
        # A server that failed, or a gateway in front of it, may have done so after the batch began.
        error.may_be_billed = error.fault == "transient" and response.status != _OVERLOADED
        raise error

    def get(self, batch_id: str) -> MessageBatch:
        return self._read(MessageBatch, self._fetch(partial(self._batches.retrieve, batch_id)))

    def newest(self) -> MessageBatch | None:
        return next(self.newest_first(at_once=1), None)

    def newest_first(self, at_once: int = _LISTED_AT_ONCE) -> Iterator[MessageBatch]:
        """Yield all the workspace's batches, whoever made them."""
        after: str | anthropic.Omit = anthropic.omit
        while True:
            listed = self._fetch(partial(self._batches.list, limit=at_once, after_id=after))
            page = self._read(_Page, listed)
            yield from page.data
            if not (page.has_more and page.data):
                return
            after = page.data[-1].id

    def results(self, batch_id: str) -> Iterator[tuple[str, Reply | CallError]]:
        """Yield each custom id of a batch that has ended, with its reply or why it has none."""
        # The SDK's own method would take the key to whatever host the batch's `results_url` names.
        path = f"/v1/messages/batches/{quote(batch_id, safe='')}/results"
        download = partial(self._sdk.get, path, cast_to=httpx2.Response)
        for text in filter(
            bytes.strip, io.BytesIO(self._fetch(download, self._model.timeout_seconds))
        ):
            line = self._read(_Line, text)
            yield line.custom_id, self._outcome(line.result)

    def _outcome(self, result: dict[str, Any]) -> Reply | CallError:
        match result:
            case {"type": "expired" | "canceled" as kind}:
                return self._client.error("transient", _UNANSWERED[kind])
            case {"type": "errored", "error": {"error": dict(error)} | dict(error)}:
                return self._client.error_for(ErrorResponse.in_a_batch(error))
        try:
            return self._client.checked_reply(lambda: read_batched(result["message"]))
        except CallError as broken:
            return CallError("faulty-reply", broken.message, may_be_billed=True)

    def _fetch(self, call: SdkCall, seconds: float = _LOOKUP_SECONDS) -> bytes:
        response = self._client.send(call, seconds, billable=False)
        if isinstance(response, ErrorResponse):
            raise self._client.error_for(response)
        return response.content

    def _read(self, kind: type[Body], text: bytes, may_be_billed: bool = False) -> Body:
        with suppress(ValueError, RecursionError):
            return kind.model_validate(self._client.parse(text))
        raise self._client.error("transient", "the batch API's reply is malformed", may_be_billed)
