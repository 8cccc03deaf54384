"""Models behind an API: one attempt at one call, with no retries and no limits."""
