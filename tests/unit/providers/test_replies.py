import math
from dataclasses import replace

import pytest

from reelcheck.providers.types import Reply, Usage
from tests.support.servers.vendors import Answer, Verbatim
from tests.unit.providers.asking import REQUEST, error_of, every_vendor, provider_for, reply_to

FIRST_TOKEN = replace(REQUEST, first_token_only=True)


def completion(message, finish_reason="stop", logprobs=None, **fields):
    choice = {"message": message, "finish_reason": finish_reason, "logprobs": logprobs}
    return Verbatim(200, {"choices": [choice], **fields})


@pytest.mark.parametrize(("vendor", "read"), [("gemini", 2244), ("anthropic", 8), ("openai", 8)])
def test_a_reply_has_the_text_the_version_and_the_usage(vendors, vendor, read):
    text = "Café \u2028 声\nAnswer: B"
    answer = Answer(text, output_tokens=70, thinking_tokens=50, model_version="successor")
    reply = reply_to(vendors, vendor, answer)
    assert (reply.text, reply.ending, reply.model_version) == (text, "complete", "successor")
    assert reply.usage == Usage(input=read, output=70, thinking=50)
    assert Reply.model_validate_json(reply.model_dump_json()) == reply


@every_vendor
def test_thinking_that_spends_the_whole_cap_is_truncated_and_charged(vendors, vendor):
    reply = reply_to(vendors, vendor, Answer("", "truncated", thinking_tokens=10**6))
    assert (reply.text, reply.ending) == ("", "truncated")
    assert reply.usage.output == reply.usage.thinking == vendors.calls[0].output_cap


@every_vendor
@pytest.mark.parametrize("ending", ["refused", "complete"])
def test_a_refusal_and_an_empty_reply_are_told_apart(vendors, vendor, ending):
    reply = reply_to(vendors, vendor, Answer("", ending))
    assert (reply.text, reply.ending) == ("", ending)


def test_a_prompt_that_gemini_blocks_is_refused(vendors):
    blocked = Verbatim.stream([{"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}])
    reply = reply_to(vendors, "gemini", blocked)
    assert (reply.text, reply.ending, reply.usage) == ("", "refused", None)


def test_geminis_thoughts_and_unknown_fields_stay_in_the_raw_reply_alone(vendors):
    parts = [{"text": "Surely A", "thought": True}, {"text": "B", "thoughtSignature": "c2ln"}]
    event = {
        "candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": 100,
            "cachedContentTokenCount": 60,
            "totalTokenCount": 130,
        },
        "newField": 1,
    }
    reply = reply_to(vendors, "gemini", Verbatim.stream([event]))
    assert (reply.text, reply.raw) == ("B", [event])
    assert reply.usage == Usage(input=40, cached_input=60, output=30)


def gemini_event(part, finish_reason="STOP", **counts):
    candidate = {"content": {"parts": [part]}, "finishReason": finish_reason}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 100, **counts}}


def test_a_whole_reply_is_kept_although_geminis_sdk_rejects_it(vendors):
    event = gemini_event({"text": "B", "thoughtSignature": "not base64!é"}, candidatesTokenCount=3)
    reply = reply_to(vendors, "gemini", Verbatim.stream([event]))
    assert (reply.text, reply.ending, reply.usage) == ("B", "complete", Usage(input=100, output=3))


def test_a_reply_that_gemini_calls_malformed_is_kept_with_its_counts(vendors):
    event = gemini_event({"text": "B"}, "MALFORMED_RESPONSE", thoughtsTokenCount=900)
    reply = reply_to(vendors, "gemini", Verbatim.stream([event]))
    assert (reply.ending, reply.usage.output) == ("malformed", 900)


@pytest.mark.parametrize(
    ("vendor", "response"),
    [
        ("gemini", Verbatim.stream([gemini_event({"text": ""}, "MAX_TOKENS")])),
        ("gemini", Verbatim.stream([gemini_event({"text": "B"}, totalTokenCount=100)])),
        ("openai", completion({"content": ""}, "length", usage={"prompt_tokens": 100})),
        (
            "anthropic",
            Verbatim.stream(
                [
                    {
                        "type": "message_start",
                        "message": {"usage": {"input_tokens": 5, "output_tokens": 1}},
                    },
                    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
                ]
            ),
        ),
    ],
)
def test_output_that_was_not_counted_is_not_taken_as_none(vendors, vendor, response):
    assert reply_to(vendors, vendor, response).usage is None


def test_gemini_is_not_asked_to_continue(vendors):
    candidate = {"finishReason": "CONTINUATION", "continuationToken": "bW9yZQ=="}
    reply = reply_to(vendors, "gemini", Verbatim.stream([{"candidates": [candidate]}]))
    assert (reply.ending, len(vendors.calls)) == ("truncated", 1)


def test_claudes_last_counts_win_unless_they_are_null(vendors):
    start = {"usage": {"input_tokens": 5, "cache_read_input_tokens": 9, "output_tokens": 1}}
    events = [
        {"type": "message_start", "message": start},
        {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "A?"}},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "model_context_window_exceeded"},
            "usage": {"input_tokens": None, "output_tokens": 30},
        },
    ]
    reply = reply_to(vendors, "anthropic", Verbatim.stream(events))
    assert (reply.text, reply.ending, reply.raw) == ("", "truncated", events)
    assert reply.usage == Usage(input=5, cached_input=9, output=30)


@pytest.mark.parametrize(
    ("message", "text", "ending"),
    [
        ({"content": "B", "reasoning": "A?"}, "B", "complete"),
        ({"content": "<think>A?</think>\nB"}, "B", "complete"),
        ({"content": "A?</think>B"}, "B", "complete"),
        ({"content": "<think>Answer: A"}, "", "complete"),
        ({"content": [{"type": "thinking"}, {"type": "text", "text": "B"}]}, "B", "complete"),
        ({"content": None, "refusal": "No."}, "No.", "refused"),
        ({"content": "half a pair: \ud83d"}, "half a pair: ?", "complete"),
    ],
)
def test_the_ways_that_openai_servers_write_a_message(vendors, message, text, ending):
    reply = reply_to(vendors, "openai", completion(message))
    assert (reply.text, reply.ending, reply.usage) == (text, ending, None)
    assert Reply.model_validate_json(reply.model_dump_json()) == reply


def test_an_openai_servers_counts_do_not_overlap(vendors):
    usage = {"prompt_tokens": 100, "completion_tokens": 3, "total_tokens": 153}
    usage["prompt_tokens_details"] = {"cached_tokens": 60, "cache_write_tokens": 10}
    reply = reply_to(vendors, "openai", completion({"content": "B"}, usage=usage))
    assert reply.usage == Usage(input=30, cached_input=60, cache_write=10, output=53)


def test_the_first_tokens_come_back_as_the_server_gave_them(vendors):
    likeliest = [("B", -0.2), (" B", -2.0), ("A", -3.0)]
    vendors.script = lambda call: Answer(first_token=likeliest)
    reply = provider_for("openai").ask(FIRST_TOKEN)
    assert (reply.text, reply.ending, reply.first_token) == ("B", "complete", likeliest)


def test_an_impossible_token_is_left_out(vendors):
    top = [{"token": "B", "logprob": 0}, {"token": "A", "logprob": -math.inf}]
    logprobs = {"content": [{"top_logprobs": top}]}
    vendors.script = lambda call: completion({"content": "B"}, "length", logprobs)
    assert provider_for("openai").ask(FIRST_TOKEN).first_token == [("B", 0)]


def test_a_server_without_log_probabilities_is_fatal_but_a_refusal_is_not(vendors):
    provider = provider_for("openai")
    vendors.script = lambda call: Answer(first_token=[])
    error = error_of(provider.ask, FIRST_TOKEN)
    assert (error.fault, error.may_be_billed) == ("fatal", True)
    assert "log-probabilities" in error.message
    vendors.script = lambda call: Answer("", "refused")
    assert provider.ask(FIRST_TOKEN).ending == "refused"


def test_geminis_tool_use_is_input_and_its_sound_is_counted(vendors):
    counts = {"promptTokenCount": 100, "toolUsePromptTokenCount": 50_000, "candidatesTokenCount": 3}
    counts["totalTokenCount"] = 50_103
    counts["promptTokensDetails"] = [{"modality": "AUDIO", "tokenCount": 25}, {"modality": "TEXT"}]
    candidate = {"content": {"parts": [{"text": "B"}]}, "finishReason": "STOP"}
    stream = Verbatim.stream([{"candidates": [candidate], "usageMetadata": counts}])
    assert reply_to(vendors, "gemini", stream).usage == Usage(input=50_100, output=3, audio=25)
