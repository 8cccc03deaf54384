"""Which server a model's calls go to, in one spelling and without credentials."""

import os
import re

from reelcheck.spec.models import ModelSource

# The variable that each SDK reads, and where it goes without one.
_VENDORS = {
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
}
_URL = re.compile(r"(\w+://)?(?:[^?#]*@)?([^/?#]*)([^?#]*)")
_USUAL_PORTS = {"http://": ":80", "https://": ":443"}


def named_server(model: ModelSource) -> str:
    """The one that the spec means, the same on every machine."""
    return _normalised(model.endpoint or _VENDORS[model.provider][1])


def server_here(model: ModelSource) -> str:
    """The one that this process would call."""
    variable, vendor = _VENDORS[model.provider]
    return _normalised(model.endpoint or os.environ.get(variable) or vendor)


def _normalised(url: str) -> str:
    match = _URL.match(url.strip())
    assert match
    scheme, host, path = match.groups("")
    scheme = scheme.lower()
    return scheme + host.lower().removesuffix(_USUAL_PORTS.get(scheme, "")) + path.rstrip("/")
