"""Noticing changes on disk, whatever the editor offers."""
