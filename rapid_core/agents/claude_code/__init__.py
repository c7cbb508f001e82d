"""The adapter for Claude Code: its events, replies and settings."""
