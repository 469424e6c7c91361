"""What was observed, checked and coded: `Observations`, labels, pairs, triplets and reviews."""
