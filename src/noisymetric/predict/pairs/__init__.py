"""Evidence on whether a pair is truly similar."""
