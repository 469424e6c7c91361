"""What a person decided about each row, and the corrected copy that follows from it."""
