"""Comparing two runs, or two models, on the questions that they share."""
