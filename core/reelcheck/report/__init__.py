"""Presenting a finished result: the HTML page, its tables and plots, and advice."""
