"""Merging the votes of many annotators, with or without the help of features."""
