"""One module for each benchmark, named after its format. Each has a `FORMAT`."""
