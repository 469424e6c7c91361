"""What the features say about the truth: of classes, of numbers, of pairs and in a search."""
