"""Reconciling an Evaluation."""
