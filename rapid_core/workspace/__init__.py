"""The project on disk: its folders, git and snapshots."""
