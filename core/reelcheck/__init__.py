"""Evaluate video-language models, and check which of their answers can be trusted."""

from reelcheck.reliability.aurc import aurc

__all__ = ["aurc"]
