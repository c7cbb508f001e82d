"""The coding agents: an adapter for each, and the installing and examining that they share."""
