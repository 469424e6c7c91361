"""The votes of several annotators on each row."""
