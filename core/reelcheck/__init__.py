"""Evaluate video-language models, and check which of their answers can be trusted."""
