"""Sampling a primary model, and asking a resolver where the samples differ."""
