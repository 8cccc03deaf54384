"""Unpacking the archives that benchmarks ship their videos in."""
