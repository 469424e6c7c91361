"""How much the bell over a scale of grades counts, beside the scores that it is made from."""

from dataclasses import replace

import numpy as np

from noisymetric.core.arrays import Floats
from noisymetric.engine.classes.weighing import Weighed, weigh_scorers, weight_prior, with_shares
from noisymetric.noise.labels import refit_weights
from noisymetric.predict.bell import Bell, bell_scores
from noisymetric.supervision.labels import Labels


def with_bell(first: Weighed, labels: Labels) -> Weighed:
    """The account ``first`` weighed anew together with its bell, if the classes are grades."""
    if labels.order is None:
        return first
    places, shares = labels.order.places(labels.classes), np.log(labels.shares + 1 / len(labels))
    evidence = {
        "own": lambda at: first.logits(at) - shares,
        "bell": lambda at: bell_scores(first.logits(at), places) - shares,
    }
    return replace(weigh_scorers(evidence, labels, first.noise), weights=first.weights)


def fit_bell(logits: Floats, places: Floats, log_prior: Floats, likelihood: Floats) -> Bell:
    """The one under which held-out ``logits`` best explain the labels of this ``likelihood``."""
    both = with_shares([logits - log_prior, bell_scores(logits, places) - log_prior], log_prior)
    prior = weight_prior(2)
    own, weight, shares = refit_weights(both, likelihood, prior, prior.mean).tolist()
    return Bell(places, own, weight, (shares - own - weight) * log_prior)
