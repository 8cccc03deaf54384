"""Claude's wire format."""

import json
from base64 import b64decode

from tests.support.servers.vendors.script import Call, Trouble, Verbatim, halves

STOP_REASONS = {"complete": "end_turn", "truncated": "max_tokens", "refused": "refusal"}


def read_call(request):
    body = json.loads(request.content)
    if sampling := body.keys() & {"temperature", "top_p", "top_k"}:
        raise ValueError(f"{sampling} is not supported")
    blocks = [block for message in body["messages"] for block in message["content"]]
    images = [block for block in blocks if block["type"] == "image"]
    if len(images) > 600:
        raise ValueError("too many images")
    if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
        raise ValueError("text content blocks must contain non-whitespace text")
    marks = [count for count, block in enumerate(blocks, 1) if "cache_control" in block]
    cached = blocks[: max(marks, default=0)]
    return Call(
        vendor="anthropic",
        model=body["model"],
        text="".join(block.get("text", "") for block in blocks),
        images=[b64decode(image["source"]["data"]) for image in images],
        body=body,
        headers=request.headers,
        output_cap=body["max_tokens"],
        streamed=body.get("stream", False),
        cache_marked=sum(block["type"] == "image" for block in cached),
        cache_marked_text="".join(block.get("text", "") for block in cached),
        system=body.get("system", ""),
    )


def answer(call, reply, tokens, trouble=None):
    message = {"id": "msg_1", "type": "message", "role": "assistant"}
    message["model"] = reply.model_version or call.model
    read = {
        "input_tokens": tokens.input,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_write,
        "service_tier": call.tier,
    }
    written = {
        "output_tokens": tokens.output,
        "output_tokens_details": {"thinking_tokens": tokens.thinking},
    }
    ending = {"stop_reason": STOP_REASONS.get(reply.ending, reply.ending)}
    blocks = [{"type": "thinking", "thinking": "", "signature": "c2ln"}] if tokens.thinking else []
    blocks += [{"type": "text", "text": reply.text}] if reply.text else []
    if not call.streamed:
        return Verbatim(200, message | ending | {"content": blocks, "usage": read | written})

    message |= {"content": [], "stop_reason": None, "usage": read | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": message}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        events += [event | {"index": index} for event in block_events(block)]
    if trouble is Trouble.MID_STREAM_ERROR:
        events.append(refuse(Trouble.OVERLOADED).body)
    elif trouble is not Trouble.CUT_STREAM:
        events.append({"type": "message_delta", "delta": ending, "usage": written})
        events.append({"type": "message_stop"})
    return Verbatim.stream(events)


def block_events(block):
    if block["type"] == "text":
        start = block | {"text": ""}
        deltas = [{"type": "text_delta", "text": half} for half in halves(block["text"])]
    else:
        start = block | {"signature": ""}
        deltas = [{"type": "signature_delta", "signature": block["signature"]}]
    return [
        {"type": "content_block_start", "content_block": start},
        *({"type": "content_block_delta", "delta": delta} for delta in deltas),
        {"type": "content_block_stop"},
    ]


def error(status, kind, message, code=None, headers=None):
    fields = {"type": kind, "message": message}
    if code:
        fields["details"] = {"error_code": code}
    return Verbatim(status, {"type": "error", "error": fields}, headers or {})


def refuse(trouble, subject=""):
    invalid, limited = "invalid_request_error", "rate_limit_error"
    return {
        Trouble.OVERLOADED: error(529, "overloaded_error", "The model is overloaded."),
        Trouble.THROTTLED: error(429, limited, "Too many calls.", headers={"retry-after": "0.05"}),
        Trouble.DAILY_QUOTA: error(
            429, limited, "The quota for this month is spent.", "enforced_spend_limit_reached"
        ),
        Trouble.NO_CREDIT: error(400, invalid, "Your credit balance is too low."),
        Trouble.BAD_REQUEST: error(400, invalid, f"The request is invalid. {subject}"),
        Trouble.TOO_LARGE: error(413, "request_too_large", "The request is too large."),
        Trouble.WRONG_KEY: error(401, "authentication_error", f"API key not valid: {subject}"),
        Trouble.UNKNOWN_MODEL: error(404, "not_found_error", f"model {subject} is not found."),
    }.get(trouble)


def describe_model(model):
    return {"type": "model", "id": model, "display_name": model}


def list_models(models):
    return {"data": [describe_model(model) for model in models], "has_more": False}
