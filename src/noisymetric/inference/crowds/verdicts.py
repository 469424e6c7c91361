"""What a consensus says of the majority's labels, in the form that reviews also give."""

from dataclasses import replace

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.inference.crowds.consensus import Consensus
from noisymetric.inference.reviews.evidence import (
    Evidence,
    choose_candidates,
    gather_evidence,
    without_features,
)
from noisymetric.inference.reviews.rejudging import Rejudged
from noisymetric.inference.verdicts import noise_range
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.training import UNLABELLED


def doubt_doubled(p_wrong: Floats) -> Floats:
    """Twice the doubt in a label that is probably right: a mistake that all annotators share
    leaves no trace in their votes."""
    return np.where(p_wrong < 0.5, 2 * p_wrong, p_wrong)


def majority_range(posterior: Posterior, given: Ints) -> tuple[float, float]:
    """From the labels that the consensus overrules, to all of the `doubt_doubled`."""
    p_wrong, overruled = posterior.against(given), posterior.likeliest() != given
    at_most = doubt_doubled(p_wrong)
    low, high = (noise_range(p, at_most, len(given)) for p in (p_wrong * overruled, p_wrong))
    return low[0], high[1]


def judge_majority(consensus: Consensus) -> Rejudged:
    """Where nothing can be compared, each vote stands."""
    given, found = consensus.crowd.majority, consensus.calibrated
    voted, unsettled = given != UNLABELLED, np.zeros(len(given), bool)
    posterior = Posterior(found.classes.copy(), found.proba.copy())
    if not consensus.can_judge:
        posterior.proba[voted] = (posterior.classes == given[:, None])[voted]
        return Rejudged(given, posterior, unsettled, (0.0, 1.0), False)
    return Rejudged(given, posterior, unsettled, majority_range(found[voted], given[voted]), False)


def crowd_evidence(consensus: Consensus, given: Ints, item: Ints) -> Evidence:
    """For rows that have the labels ``given`` and belong to the crowd's items ``item``."""
    crowd, label = consensus.crowd, consensus.crowd.majority
    if not consensus.can_judge:
        chosen = without_features(label, consensus.noise.shares)
        return gather_evidence(given, item, label, chosen, np.ones(chosen.proba.shape))
    chosen = choose_candidates(label, consensus.calibrated)
    prior = replace(consensus.calibrated, proba=consensus.prior)
    unseen = np.column_stack([prior.of(classes) for classes in chosen.classes.T])
    votes = crowd.by_item @ crowd.chosen(chosen.classes)
    return gather_evidence(given, item, label, chosen, unseen, np.log1p(votes))


def need_of_a_vote(consensus: Consensus, posterior: Posterior) -> Floats:
    """The chance that two draws from an item's posterior differ, which a vote could settle; less
    the part of that vote that would only echo the others."""
    doubt = 1 - np.sum(posterior.proba.astype(np.float64) ** 2, axis=1)
    return np.asarray(np.maximum(doubt, 0) / (1 + consensus.noise.echo * consensus.crowd.sizes))
