"""Rapid's language server."""
