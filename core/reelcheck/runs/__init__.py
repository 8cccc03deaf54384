"""A stored run: its plan, labels, sealed decision and results."""
