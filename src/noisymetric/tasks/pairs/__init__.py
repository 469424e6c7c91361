"""Pairs of rows, marked same or different."""
