"""What an editor shows, in Rapid's own terms."""
