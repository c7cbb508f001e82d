"""Verdicts on tool calls, and changes to protected files."""
