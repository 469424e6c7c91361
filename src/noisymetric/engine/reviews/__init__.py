"""What a few checked labels teach about all the others."""
