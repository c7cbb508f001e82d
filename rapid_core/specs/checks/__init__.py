"""The rules, as pure functions from parsed text to findings."""
