"""Following a shell command without running any of it."""
