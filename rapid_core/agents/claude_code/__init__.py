"""Claude Code's hook payloads, replies and settings."""
