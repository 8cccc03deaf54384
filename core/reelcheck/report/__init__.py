"""The files that a finished check leaves for people and programs."""
