"""What the operator and a job tell each other: the request, its permissions and its progress."""
