"""The provider for any server with OpenAI's chat completions API, through the openai SDK."""

from functools import cache, partial
from string import ascii_uppercase
from typing import Any

# The SDK uses httpx if it is in sys.modules, even while another thread is still importing it.
import httpx  # noqa: F401
import openai

from reelcheck.providers.client import BrokenReplyError, VendorClient
from reelcheck.providers.endings import ending_of
from reelcheck.providers.faults import ErrorResponse, openai_fault
from reelcheck.providers.lookup import check_by_list
from reelcheck.providers.openai_requests import request_body
from reelcheck.providers.thinking import split_thinking
from reelcheck.providers.types import Ending, Frames, Provider, Reply, Request, Usage
from reelcheck.spec.models import ModelSource, PanelModel

_LETTERS = frozenset(ascii_uppercase)
_WITHOUT_EXACT_LETTERS = "Remove exactLetters, or ask for more with extraBody: {top_logprobs: 200}"


class OpenAICompatible(Provider):
    """Asks about frames, for a written reply or for the first token's log-probabilities."""

    def __init__(self, model: ModelSource) -> None:
        self._model = model
        self._client = VendorClient(model, openai_fault)
        self._sdk = self._client.open_sdk(openai.OpenAI)
        self._complete = self._sdk.chat.completions.with_raw_response.create
        self._list_models = self._sdk.models.with_raw_response.list
        self._exact_letters = isinstance(model, PanelModel) and model.exact_letters
        self._token_ids = cache(self._tokenize)

    def check(self, frames: int = 0) -> None:
        check_by_list(self._client, self._list_models)
        if self._exact_letters:
            self._letter_ids(1)

    def ask(self, request: Request) -> Reply:
        if not isinstance(request.media, Frames):
            problem = "an OpenAI-compatible server takes frames, not a video"
            raise self._client.error("fatal", problem)
        letter_ids = self._letter_ids(request.option_count) if self._exact_letters else []
        body = request_body(self._model, request, letter_ids)
        messages = body.pop("messages")
        send = partial(self._complete, model=self._model.model, messages=messages, extra_body=body)
        read = _read_first_token if request.first_token_only else _read_reply
        reply = self._client.generate(send, read, streamed=False)
        if request.first_token_only and reply.first_token is None and reply.ending != "refused":
            problem = "the server returns no log-probabilities, which a panel member needs"
            raise self._client.error("fatal", problem, may_be_billed=True)
        # A server that knows the field lists only our tokens and the one that it sampled.
        if letter_ids and sum(t.strip() not in _LETTERS for t, _ in reply.first_token or ()) > 1:
            problem = f"the server ignores logprob_token_ids. {_WITHOUT_EXACT_LETTERS}"
            raise self._client.error("fatal", problem, may_be_billed=True)
        return reply

    def _letter_ids(self, count: int) -> list[int]:
        """The tokens that spell the first `count` letters, alone or after a space."""
        spellings = (space + letter for letter in ascii_uppercase[:count] for space in ("", " "))
        return sorted({ids[0] for ids in map(self._token_ids, spellings) if len(ids) == 1})

    def _tokenize(self, text: str) -> list[int]:
        url = f"{str(self._sdk.base_url).rstrip('/').removesuffix('/v1')}/tokenize"
        body = {"model": self._model.model, "prompt": text, "add_special_tokens": False}
        post = partial(self._sdk.post, url, body=body, cast_to=object)
        match self._client.fetch(post, self._model.timeout_seconds):
            case {"tokens": [*ids]} if ids:
                return ids
            case ErrorResponse(usual_fault="transient" | "throttled") as failure:
                raise self._client.error_for(failure)
        problem = f"the server does not answer /tokenize as vLLM does. {_WITHOUT_EXACT_LETTERS}"
        raise self._client.error("fatal", problem)


def _read_reply(body: Any) -> Reply:
    if body.get("error") or not body.get("choices"):
        raise BrokenReplyError(f"the reply holds no answer: {body.get('error') or body}")
    choice = body["choices"][0]
    message = choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return Reply(
        text=split_thinking(content)[1],  # a server with no reasoning parser leaves it in
        ending="refused" if message.get("refusal") else _ending(choice.get("finish_reason")),
        model_version=body.get("model"),
        usage=_usage(body.get("usage") or {}),
        raw=body,
    )


def _read_first_token(body: Any) -> Reply:
    reply = _read_reply(body)
    tokens = (body["choices"][0].get("logprobs") or {}).get("content")
    likeliest = None
    if tokens and tokens[0].get("top_logprobs"):
        likeliest = [
            (str(entry["token"]), float(entry["logprob"]))
            for entry in tokens[0]["top_logprobs"]
            if entry["logprob"] is not None  # Minus infinity, which JSON cannot hold.
        ]
    elif not reply.text.strip() and (tokens == [] or reply.ending != "truncated"):
        likeliest = []  # The reply is empty, which does not show that the server never lists any.
    # Only one token was requested, so a reply that stops there is not truncated.
    ending = "refused" if reply.ending == "refused" else "complete"
    return reply.model_copy(update={"first_token": likeliest, "ending": ending})


def _ending(finish_reason: str | None) -> Ending:
    if not finish_reason or finish_reason in ("abort", "error"):
        raise BrokenReplyError(f"the reply did not finish (finish reason: {finish_reason})")
    return ending_of("openai", finish_reason)


def _usage(counts: dict[str, Any]) -> Usage | None:
    prompt, total = counts.get("prompt_tokens"), counts.get("total_tokens")
    completion = counts.get("completion_tokens")
    if prompt is None or (completion is None and total is None):
        return None
    details = counts.get("prompt_tokens_details") or {}
    cached, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    # Some servers count thinking in the total alone.
    output = max(completion or 0, (total or 0) - prompt)
    return Usage(
        input=max(prompt - cached - written, 0),
        cached_input=cached,
        cache_write=written,
        output=output,
        thinking=(counts.get("completion_tokens_details") or {}).get("reasoning_tokens"),
    )
