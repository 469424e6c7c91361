"""A copy of a user's file that differs only in some labels and rows. One module for each format."""
