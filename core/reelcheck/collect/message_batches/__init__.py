"""`tier: batch`: sending Claude's calls through its Message Batches API.

An attempt first collects the batches that have ended (`settle`). It then sends the calls that are
in none of the others (`sender`, `outstanding`), and ends with `BatchPendingError`. Between
attempts, `look` asks whether there is anything to collect.
"""
