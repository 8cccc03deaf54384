"""The driver of a run, and its Ray actors and tasks."""
