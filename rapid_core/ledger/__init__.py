"""Durable, append-only storage of events."""
