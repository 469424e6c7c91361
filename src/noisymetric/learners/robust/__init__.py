"""Learners that model wrong labels or marks."""
