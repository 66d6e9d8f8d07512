"""What each statement does to the facts, one topic a file."""
