"""Evaluate video-language models, and check which of their answers can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reelcheck.reliability.aurc import aurc
from reelcheck.routing.parser import parse_answer

if TYPE_CHECKING:
    from reelcheck.deployment.bundle import load_bundle
    from reelcheck.deployment.scoring import score

__all__ = ["aurc", "load_bundle", "parse_answer", "score"]

# They take a second to import, and libraries that the operator does not have.
_ON_FIRST_USE = {"load_bundle": "bundle", "score": "scoring"}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'reelcheck' has no attribute {name!r}")
    return getattr(import_module(f"reelcheck.deployment.{_ON_FIRST_USE[name]}"), name)
