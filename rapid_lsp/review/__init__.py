"""Reviewing a change in the editor: its files, flags, scenarios and comments."""
