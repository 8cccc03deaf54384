"""kopf's handlers, the work queue, health checks and metrics."""
