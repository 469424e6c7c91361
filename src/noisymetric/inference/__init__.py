"""What the features say about the truth, weighed against what was observed. No estimators."""
