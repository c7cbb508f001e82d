"""Results and status as JSON and words, the same in every front end."""
