"""Statistics on arrays: AURC, the bootstrap by video, paired tests and the risk threshold."""
