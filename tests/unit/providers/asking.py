"""Providers and requests for the tests in this folder."""

import io

import pytest
from PIL import Image

from reelcheck.providers.connect import connect
from reelcheck.providers.types import CallError, Frames, Request
from reelcheck.spec.models import RoutedModel

MODELS = {
    "gemini": "gemini-3.1-pro-preview",
    "anthropic": "claude-opus-4-8",
    "openai": "served-model",
}
KEY_VARIABLES = {
    "gemini": "GOOGLE_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
}
QUESTION = "Who left first?"  # 4 tokens at the stand-in

every_vendor = pytest.mark.parametrize("vendor", MODELS)


def provider_for(vendor, **settings):
    model = {"provider": vendor, "model": MODELS[vendor], **settings}
    return connect(RoutedModel.model_validate(model))


def endpoint_of(vendors, vendor):
    return f"{vendors.url}/v1" if vendor == "openai" else vendors.url


def frames(count=2, size=(56, 28)):
    jpegs = []
    for number in range(count):
        Image.new("RGB", size, (40 * number, 0, 0)).save(jpeg := io.BytesIO(), "JPEG")
        jpegs.append(jpeg.getvalue())
    return Frames(tuple(jpegs), *size)


REQUEST = Request(QUESTION, frames())


def error_of(method, *arguments):
    with pytest.raises(CallError) as caught:
        method(*arguments)
    return caught.value


def reply_to(vendors, vendor, outcome):
    vendors.script = lambda call: outcome
    return provider_for(vendor).ask(REQUEST)
