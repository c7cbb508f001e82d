"""What can be told from a change by reading it. Nothing here runs a program or opens a file."""
