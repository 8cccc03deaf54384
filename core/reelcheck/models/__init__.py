"""Scoring a question's options with an open model. `scorer` and `types` are the public modules.

A model is loaded (`loading`) as one of the supported architectures (`families`). Its prompts are
tokenized (`chat`) and run to their last hidden state (`paths`), from which the probabilities of
the option letters are read (`letters`).
"""
