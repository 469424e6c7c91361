"""Deciding which records are of one thing."""
