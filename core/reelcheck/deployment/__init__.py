"""Giving new answers the score of a decision that was checked earlier."""
