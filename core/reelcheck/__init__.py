"""Evaluate video-language models, and check which of their answers can be trusted."""

from reelcheck.reliability.aurc import aurc
from reelcheck.routing.parser import parse_answer

__all__ = ["aurc", "parse_answer"]
