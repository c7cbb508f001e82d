"""Selecting and running gates, and reading what they report."""
