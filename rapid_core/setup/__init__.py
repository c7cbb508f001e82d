"""From a project's files to the gates it should have. The rules are pure: see `files`."""
