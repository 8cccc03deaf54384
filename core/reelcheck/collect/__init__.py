"""Getting the answers that are not stored yet: schedulers, workers, the budget and retries."""
