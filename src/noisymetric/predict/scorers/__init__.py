"""The class scorers that an ensemble combines: a class and a file each."""
