"""The `reelcheck` command."""
