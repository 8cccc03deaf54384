"""Scoring a question's options with an open model. `scorer` and `types` are the public modules.

A model is loaded (`loading`) and given a `runner`: `paths` if its architecture has one of the
`families`, and otherwise `generic`. Its prompts are tokenized (`chat`) and continued from the cache
of their common `prefix`, and the probabilities of the option letters are read (`letters`).
Or else `generation` writes `replies` to them, as `rows` that go on from that cache.
"""
