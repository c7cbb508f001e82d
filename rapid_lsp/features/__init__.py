"""The answers to the editor's requests about specs and rapid.toml, one module for each kind."""
