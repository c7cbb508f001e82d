"""The project on disk: rapid.toml, git and snapshots."""
