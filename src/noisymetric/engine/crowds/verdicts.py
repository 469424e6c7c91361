"""What a consensus says of the majority's labels."""

from dataclasses import replace

import numpy as np

from noisymetric.core.arrays import Floats
from noisymetric.engine.crowds.consensus import Consensus
from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.reliability import noise_floor
from noisymetric.engine.reviews.evidence import (
    Evidence,
    choose_candidates,
    gather_evidence,
    without_features,
)
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import UNLABELLED


def judge_majority(consensus: Consensus) -> ClassFindings:
    classes, given, found = consensus.crowd.classes, consensus.crowd.majority, consensus.calibrated
    if not consensus.can_judge:
        return ClassFindings.unchecked(classes, given, found, found.of(given))
    # The floor rests only on the labels that the consensus overrules.
    overruled = (found.against(given) * (found.likeliest() != given))[given != UNLABELLED]
    return ClassFindings(classes, given, found, noise_floor(overruled, len(overruled)))


def crowd_evidence(consensus: Consensus) -> Evidence:
    crowd, item = consensus.crowd, np.arange(consensus.crowd.n_items)
    if not consensus.can_judge:
        return without_features(item, crowd, consensus.noise.shares)
    chosen = choose_candidates(crowd.majority, consensus.calibrated)
    prior = replace(consensus.calibrated, proba=consensus.prior)
    unseen = np.column_stack([prior.of(classes) for classes in chosen.classes.T])
    votes = crowd.by_item @ crowd.chosen(chosen.classes)
    return gather_evidence(item, crowd.majority, chosen, unseen, np.log1p(votes))


def need_of_a_vote(consensus: Consensus, posterior: Posterior) -> Floats:
    """The chance that two draws from an item's posterior differ, which a vote could settle; less
    the part of that vote that would only echo the others."""
    doubt = 1 - np.sum(posterior.proba.astype(np.float64) ** 2, axis=1)
    return np.asarray(np.maximum(doubt, 0) / (1 + consensus.noise.echo * consensus.crowd.sizes))
