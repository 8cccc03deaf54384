"""Analyses of a sealed result. None calls a model, and none can alter the decision."""
