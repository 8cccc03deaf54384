"""Gemini's wire format."""

import json
from base64 import urlsafe_b64decode

from tests.support.servers.vendors.script import Call, Trouble, Verbatim, halves

FINISH_REASONS = {"complete": "STOP", "truncated": "MAX_TOKENS", "refused": "SAFETY"}


def read_call(request):
    body = json.loads(request.content)
    model, _, method = request.path.removeprefix("/v1beta/models/").partition(":")
    parts = [part for content in body["contents"] for part in content["parts"]]
    files = [part["fileData"] for part in parts if "fileData" in part]
    system = body.get("systemInstruction", {}).get("parts", [])
    return Call(
        vendor="gemini",
        model=model,
        text="".join(part.get("text", "") for part in parts),
        images=[urlsafe_b64decode(p["inlineData"]["data"]) for p in parts if "inlineData" in p],
        body=body,
        headers=request.headers,
        output_cap=body.get("generationConfig", {}).get("maxOutputTokens", 65_536),
        streamed=method.startswith("stream"),
        file_uri=files[0].get("file_uri", files[0].get("fileUri")) if files else None,
        system="".join(part["text"] for part in system),
        tier=body.get("serviceTier", "standard"),
    )


def answer(call, reply, tokens, trouble=None):
    def event(texts, **ending):
        content = {"content": {"role": "model", "parts": [{"text": text} for text in texts]}}
        return {
            "candidates": [(content if any(texts) else {}) | ending],
            "usageMetadata": usage if ending else {"promptTokenCount": tokens.input},
            "modelVersion": reply.model_version or call.model,
        }

    usage = {
        "promptTokenCount": tokens.input,
        "candidatesTokenCount": tokens.output - tokens.thinking,
        "thoughtsTokenCount": tokens.thinking,
        "totalTokenCount": tokens.input + tokens.output,
    }
    usage = {name: count for name, count in usage.items() if count}  # Protobuf omits zeros.
    usage["serviceTier"] = call.tier
    if trouble is Trouble.CUT_STREAM:
        events = [event([reply.text])]
    elif trouble is Trouble.MID_STREAM_ERROR:
        events = [event([reply.text]), refuse(Trouble.OVERLOADED).body]
    else:
        first, last = halves(reply.text) if call.streamed else ("", reply.text)
        reason = FINISH_REASONS.get(reply.ending, reply.ending)
        events = [event([first]), event([last], finishReason=reason)]
    return Verbatim.stream(events) if call.streamed else Verbatim(200, events[-1])


def error(code, status, message, *details):
    fields = {"code": code, "message": message, "status": status, "details": list(details)}
    return Verbatim(code, {"error": fields})


def over_quota(quota_id, limit=250):
    return error(
        429,
        "RESOURCE_EXHAUSTED",
        f"Quota exceeded, please check your plan and billing details. limit: {limit}",
        {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": quota_id}],
        },
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.05s"},
    )


def refuse(trouble, subject=""):
    """`subject` is the key or the model that was wrong."""
    return {
        Trouble.OVERLOADED: error(503, "UNAVAILABLE", "The model is overloaded."),
        Trouble.THROTTLED: over_quota("GenerateRequestsPerMinutePerProjectPerModel"),
        Trouble.DAILY_QUOTA: over_quota("GenerateRequestsPerDayPerProjectPerModel"),
        Trouble.NO_CREDIT: error(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are spent."),
        Trouble.BAD_REQUEST: error(400, "INVALID_ARGUMENT", f"The request is invalid. {subject}"),
        Trouble.TOO_LARGE: error(413, "INVALID_ARGUMENT", "The request is too large."),
        Trouble.WRONG_KEY: error(
            400, "INVALID_ARGUMENT", f"API key not valid: {subject}", {"reason": "API_KEY_INVALID"}
        ),
        Trouble.UNKNOWN_MODEL: error(404, "NOT_FOUND", f"models/{subject} is not found."),
    }.get(trouble)


def describe_model(model):
    return {"name": f"models/{model}"}


def list_models(models):
    return {"models": [describe_model(model) for model in models]}
