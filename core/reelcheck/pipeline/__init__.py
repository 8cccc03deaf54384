"""A run from its spec to its report. Only this package knows the order of the steps."""
