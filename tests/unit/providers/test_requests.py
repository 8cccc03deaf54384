import subprocess
import sys
import threading
from base64 import b64encode, urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from reelcheck.providers.connect import connect
from reelcheck.providers.types import Request, Upload, VideoProvider
from reelcheck.spec.models import PanelModel
from tests.support.clips import write_clip
from tests.unit.providers.asking import QUESTION, REQUEST, error_of, every_vendor, provider_for

BASE64 = [b64encode(jpeg).decode() for jpeg in REQUEST.media.jpegs]
OPENAI_MESSAGES = [
    {
        "role": "user",
        "content": [
            *(
                {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{data}"}}
                for data in BASE64
            ),
            {"type": "text", "text": QUESTION},
        ],
    }
]


def test_gemini_gets_the_video_and_the_methods_settings(vendors, tmp_path, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", f"{vendors.url}/vertex")
    monkeypatch.setenv("GOOGLE_GENAI_API_VERSION", "v1")
    gemini, clip = provider_for("gemini"), write_clip(tmp_path / "clip.mp4")
    upload = gemini.upload(clip, "video/mp4", "ab" * 32)
    gemini.ask(Request(QUESTION, upload))

    (call,) = vendors.calls
    path = "/v1beta/models/gemini-3.1-pro-preview:streamGenerateContent?alt=sse"
    assert vendors.requests[-1].path == path
    assert call.video == clip.read_bytes()
    video = {"fileData": {"file_uri": upload.uri, "mime_type": "video/mp4"}}
    assert call.body == {
        "contents": [{"role": "user", "parts": [video, {"text": QUESTION}]}],
        "generationConfig": {
            "temperature": 0,
            "maxOutputTokens": 16_384,
            "thinkingConfig": {"thinking_level": "HIGH"},
        },
    }


def test_gemini_takes_frames_too(vendors):
    provider_for("gemini").ask(REQUEST)
    images = [
        {"inlineData": {"data": urlsafe_b64encode(jpeg).decode(), "mime_type": "image/jpeg"}}
        for jpeg in REQUEST.media.jpegs
    ]
    assert vendors.calls[0].body["contents"][0]["parts"] == [*images, {"text": QUESTION}]


@pytest.mark.parametrize("cache_media", [False, True])
def test_claude_gets_the_frames_and_the_methods_settings(vendors, cache_media):
    provider_for("anthropic").ask(replace(REQUEST, cache_media=cache_media))
    first, last = (
        {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}
        for data in BASE64
    )
    if cache_media:
        last["cache_control"] = {"type": "ephemeral"}
    assert vendors.calls[0].body == {
        "model": "claude-opus-4-8",
        "max_tokens": 16_000,
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "high"},
        "stream": True,
        "messages": [
            {"role": "user", "content": [first, last, {"type": "text", "text": QUESTION}]}
        ],
    }


def test_an_openai_server_gets_the_frames(vendors):
    provider_for("openai").ask(REQUEST)
    assert vendors.calls[0].body == {
        "model": "served-model",
        "messages": OPENAI_MESSAGES,
        "max_completion_tokens": 4096,
        "temperature": 0,
    }


@pytest.mark.parametrize("custom", [False, True])
def test_a_panel_member_is_asked_for_one_unmasked_token(vendors, custom):
    where = {"endpoint": f"{vendors.url}/v1", "apiKeyEnv": "OPENAI_API_KEY"} if custom else {}
    member = {"name": "m", "provider": "openai", "model": "served-model", **where}
    connect(PanelModel.model_validate(member)).ask(replace(REQUEST, first_token_only=True))
    assert vendors.calls[0].body == {
        "model": "served-model",
        "messages": OPENAI_MESSAGES,
        "max_completion_tokens": 1,
        "temperature": 0,
        "logprobs": True,
        "top_logprobs": 20,
    } | ({"chat_template_kwargs": {"enable_thinking": False}} if custom else {})


@pytest.mark.parametrize(
    ("vendor", "settings", "sent"),
    [
        ("gemini", {"effort": "none", "omitTemperature": True}, {"maxOutputTokens": 99}),
        (
            "gemini",
            {"effort": "low", "temperature": 0.7},
            {
                "maxOutputTokens": 99,
                "temperature": 0.7,
                "thinkingConfig": {"thinking_level": "LOW"},
            },
        ),
        ("anthropic", {"effort": "none"}, {"max_tokens": 99}),
        (
            "anthropic",
            {"effort": "low"},
            {
                "max_tokens": 99,
                "thinking": {"type": "adaptive"},
                "output_config": {"effort": "low"},
            },
        ),
        ("openai", {"omitTemperature": True}, {"max_completion_tokens": 99}),
        (
            "openai",
            {"effort": "low", "temperature": 0.7},
            {"max_completion_tokens": 99, "temperature": 0.7, "reasoning_effort": "low"},
        ),
    ],
)
def test_other_settings_reach_the_server(vendors, vendor, settings, sent):
    provider_for(vendor, maxOutputTokens=99, **settings).ask(REQUEST)
    body = vendors.calls[0].body
    rest = {name: body[name] for name in body.keys() - {"model", "messages", "stream"}}
    assert body.get("generationConfig", rest) == sent


@pytest.mark.parametrize("vendor", ["anthropic", "openai"])
def test_only_gemini_takes_a_video(vendors, vendor):
    provider = provider_for(vendor)
    assert not isinstance(provider, VideoProvider)
    error = error_of(provider.ask, Request(QUESTION, Upload("files/a", "uri", "video/mp4")))
    assert (error.fault, vendors.requests) == ("fatal", [])


@every_vendor
@pytest.mark.slow
def test_many_threads_share_a_provider_and_each_gets_its_own_reply(vendors, vendor):
    texts = [f"question {number}" for number in range(128)]
    all_there = threading.Barrier(len(texts))

    def echo(call):
        all_there.wait(60)
        return call.text

    vendors.script = echo
    provider = provider_for(vendor, maxConcurrency=len(texts))
    with ThreadPoolExecutor(len(texts)) as pool:
        replies = pool.map(provider.ask, [replace(REQUEST, text=text) for text in texts])
    assert [reply.text for reply in replies] == texts
    assert vendors.peak == len(texts)


def test_no_sdk_is_imported_until_it_is_used():
    imports = "from reelcheck.providers import connect, pricing, servers"
    program = f"import sys; {imports}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"google.genai", "anthropic", "openai", "httpx2", "PIL"} & set(modules)
