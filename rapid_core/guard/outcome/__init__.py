"""Checking what a shell call really did to protected files, and undoing it."""
