"""Reconciling a ScheduledEvaluation."""
