"""The URL of a model's server, normalised and without credentials."""

import os
import re

from reelcheck.providers.vendors import vendor_of
from reelcheck.spec.models import ModelSource

_URL = re.compile(r"(\w+://)?(?:[^?#]*@)?([^/?#]*)([^?#]*)")
_USUAL_PORTS = {"http://": ":80", "https://": ":443"}


def named_server(model: ModelSource) -> str:
    """Return the server that the spec names, which is the same on every machine."""
    return _normalised(model.endpoint or vendor_of(model).base_url)


def server_here(model: ModelSource) -> str:
    """Return the server that this process would call, which its environment can change."""
    vendor = vendor_of(model)
    override = os.environ.get(vendor.base_url_variable)
    return _normalised(model.endpoint or override or vendor.base_url)


def _normalised(url: str) -> str:
    match = _URL.match(url.strip())
    assert match
    scheme, host, path = match.groups("")
    scheme = scheme.lower()
    return scheme + host.lower().removesuffix(_USUAL_PORTS.get(scheme, "")) + path.rstrip("/")
