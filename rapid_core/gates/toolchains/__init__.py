"""Where each language installs a project's tools."""
