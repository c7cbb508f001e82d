"""What Rapid does when an agent's hook fires. Nothing here knows any agent's formats."""
