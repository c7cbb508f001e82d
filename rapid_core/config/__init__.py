"""Reading and checking rapid.toml."""
