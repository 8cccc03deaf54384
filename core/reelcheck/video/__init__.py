"""Decoding exact frames from video files, and cutting clips from them."""
