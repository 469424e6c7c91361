"""Comparison methods, which take their labels or marks as true."""
