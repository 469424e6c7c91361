"""What the features say about the truth: spaces, scorers, their ensemble, and evidence on pairs."""
