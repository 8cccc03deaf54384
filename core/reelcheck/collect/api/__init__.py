"""Sending calls to API models, within their rate limits."""
