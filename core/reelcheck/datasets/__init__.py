"""Questions and labels, read from users' files."""
