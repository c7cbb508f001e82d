"""What a person signs, and whether it still counts."""
