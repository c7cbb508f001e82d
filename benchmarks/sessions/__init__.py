"""Agent sessions, replayed from real changes: under Rapid, and with the tools run plainly."""
