"""The Kubernetes operator for Evaluations."""
