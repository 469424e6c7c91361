"""What was observed: class labels and marked pairs, checked and coded."""
