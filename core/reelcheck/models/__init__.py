"""Open models: pinning them, and scoring options with them."""
