"""What each command does with its arguments: call a use case, and print the answer."""
