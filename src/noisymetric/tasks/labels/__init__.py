"""One class label for each row."""
