"""A loopback stand-in for the servers of Gemini, Claude and an OpenAI-compatible host."""

from tests.support.servers.vendors.script import Answer, Call, Trouble, Verbatim
from tests.support.servers.vendors.server import Vendors, environment_for

__all__ = ["Answer", "Call", "Trouble", "Vendors", "Verbatim", "environment_for"]
