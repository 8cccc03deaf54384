"""Mending the damage in a store that a run must not mend unasked."""
