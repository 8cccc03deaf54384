"""All that is settled before a model loads: versions, checksums, the split and the work."""
