"""Judging one label an item by scorers of the features, and training those to predict."""
