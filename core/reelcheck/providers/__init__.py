"""Clients for models behind an API, with their prices.

`connect` returns a `Provider`, which makes one attempt at one call. Retries, rate limits and the
budget are in `reelcheck.collect`. A vendor is an entry in `vendors.py`, a module with its
`Provider`, and a function in `faults.py` that classifies its errors.
"""
