"""Answers to “which of these two rows is nearer to that one?”."""
