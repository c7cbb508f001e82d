"""OpenSpec text to a model and findings, with positions."""
