"""The warm hook path: a tiny relay, and a preloaded process that forks for each event."""

Answer = tuple[int, bytes, bytes]
"""The exit code, stdout and stderr."""

MOST_INPUT = 64 * 1024 * 1024 + 1
"""One byte past the largest payload, so that the hook can tell that it is too large."""
