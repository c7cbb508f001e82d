"""One adapter for each coding agent: it reads the agent's events and words the replies."""
