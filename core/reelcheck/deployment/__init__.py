"""Exporting a checked confidence score, and applying it to new answers."""
