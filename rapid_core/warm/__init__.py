"""The warm hook path: a tiny relay, and a preloaded process that forks for each event."""
