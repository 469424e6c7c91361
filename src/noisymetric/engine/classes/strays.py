"""Rows of no class.

A stray's label says nothing of its features, and it is remote: no class leads the others in its
scores, or it lies far from the one that does. A slip is as likely on any row. So where labels turn
random among the remote rows, and only there, those are strays. New rows have a second sign: more of
them are remote than were in training.
"""

from dataclasses import replace

import numpy as np
import scipy.optimize
from scipy.special import expit, logit, logsumexp, ndtri

from noisymetric.core.arrays import Floats, Ints, squared_norms
from noisymetric.core.rows import Rows, spread_sample
from noisymetric.core.scatter import class_sums
from noisymetric.engine.classes.verdicts import Verdicts
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.ensemble import Ensemble, Usual, lead_of
from noisymetric.predict.scorers.landmarks import LEAST_MEMBERS
from noisymetric.predict.spaces import StandardSpace
from noisymetric.supervision.labels import UNLABELLED, Labels

FITTED_ROWS = 20_000
STEEPNESS = (2.0, 10.0)
"""Of the odds of being a stray, for each standard deviation of remoteness. Anything flatter is a
drift of all the rows, or noise that grows with their difficulty."""
DRIFT = 1.0
"""The most, in standard deviations, by which new rows as a whole may be more remote."""
FENCE = 1.5
"""Tukey's, in quartile ranges of the logarithm of the distance."""
CHANCE_GAIN, GAIN_A_STRAY = 4.0, 0.05
"""The log-likelihood that strays must add to be as likely as none, in all and for each. Without the
second, many rows would make strays of any small misfit in the scores."""


def _centres(rows: Rows, labels: Labels, posterior: Posterior) -> tuple[Floats, Floats]:
    """Each class's mean, from the labels that are believed; and each row's share in its own."""
    weights = labels.weights * posterior.of(labels.codes)
    # A model file holds the means, and one of very few rows would give those away.
    weights *= np.bincount(labels.codes, weights > 0.5)[labels.codes] >= LEAST_MEMBERS
    sizes = np.bincount(labels.codes, weights, labels.n_classes) + 1
    sums = class_sums(rows, labels.codes[:, None], weights[:, None], labels.n_classes)
    return sums / sizes[:, None], weights / sizes[labels.codes]


def _remoteness(rows: Rows, centres: Floats, lead: Floats, best: Ints, own: Floats) -> Floats:
    """The two measures. A row is taken out of the centre in which it has the share ``own``."""
    held = centres.astype(np.float32)
    squared = rows.collect(lambda Z, k: (squared_norms(Z - held[k]),), best)[0]
    return np.column_stack([-lead, np.log(squared / (1 - own) ** 2 + 1e-9)])


def usual_rows(rows: Rows, labels: Labels, posterior: Posterior, at: Ints, logits: Floats) -> Usual:
    """From the held-out ``logits`` of the rows ``at``."""
    (centres, own), (lead, best) = _centres(rows, labels, posterior), lead_of(logits)
    some, own = replace(rows, data=rows.data[at]), own[at] * (best == labels.codes[at])
    return Usual(StandardSpace.of(rows), centres, _remoteness(some, centres, lead, best, own))


def _normal_scores(values: Floats, reference: Floats) -> Floats:
    """Each column as it ranks in ``reference``, in standard deviations; and rising on from one
    beyond its end."""
    columns = []
    for column, known in zip(values.T, np.sort(reference, axis=0).T, strict=True):
        rank = np.searchsorted(known, column) + np.searchsorted(known, column, "right")
        beyond = np.maximum((column - known[-1]) / max(known.std(), 1e-3) - 1, 0)
        columns.append(ndtri((rank + 1) / (2 * len(known) + 2)) + beyond)
    return np.column_stack(columns)


def _shares(codes: Ints, given: Ints, counts: Floats) -> Floats:
    """Of the labels, for the class of each of ``codes``."""
    sizes = np.bincount(given + 1, (given != UNLABELLED) * counts + 1e-9, codes.max() + 2)
    return np.asarray(sizes[codes + 1] / sizes.sum())


def _with_random_labels(p_stray: Floats, given: Ints, best: Ints) -> Floats:
    """Less the share of the remote rows whose labels follow their ``best`` class beyond chance."""
    weights, chance = p_stray * (given != UNLABELLED), _shares(best, given, np.ones(1))
    beyond = weights @ ((best == given) - chance) - np.sqrt(weights**2 @ (chance * (1 - chance)))
    return np.asarray(p_stray * np.clip(1 - beyond / max(weights @ (1 - chance), 1.0), 0, 1))


def _stray_proba(
    Z: Floats, verdicts: Verdicts, given: Ints, counts: Floats, usual: Floats | None = None
) -> Floats:
    """From the rows' remoteness ``Z``, and that of ``usual`` rows if these are new ones. Each row
    ``counts`` so much."""
    known = given != UNLABELLED
    wrong = np.clip(verdicts.posterior.against(given), 1e-6, 1 - 1e-6)
    rate = np.average(wrong, weights=known * counts + 1e-9)
    # How much likelier a label is on a row of some class than on a stray, for each unit of the
    # chance that it is right, or wrong. Those chances are fitted again, without the strays.
    ratio = known * np.maximum(verdicts.support, 1e-9) / _shares(given, given, counts)
    told = np.column_stack([ratio * (1 - wrong) / (1 - rate), ratio * wrong / rate, ~known])

    def odds(v: Floats, at: Ints | slice) -> tuple[Floats, Floats]:
        """The log odds that each row is a stray, and its log-likelihood."""
        slips, level, weights = v[0], v[1], v[2] * np.array([v[3], 1 - v[3]])
        prior = level + Z[at] @ weights
        label = np.log(told[at] @ [expit(-slips), expit(slips), 1])
        total = prior
        if usual is not None:  # new rows are usual ones, mixed with ones tilted toward the remote
            total = level + logsumexp(usual @ weights, b=1 / len(usual))
        return prior - label, np.logaddexp(label, prior) - np.logaddexp(0, total)

    def fit(*levels: float) -> scipy.optimize.OptimizeResult:
        # A small lead may be a tie of two classes, which among few looks like no class at all.
        lead = 1 - (2 / max(len(np.unique(given[known])), 2)) ** 2
        bounds = [(-9, 3), levels, STEEPNESS, (0, lead)]
        start = [logit(rate), min(levels[1], -6), 4, lead / 2]
        return scipy.optimize.minimize(
            lambda v: -np.average(odds(v, sample)[1], weights=counts[sample]), start, bounds=bounds
        )

    sample = spread_sample(len(given), FITTED_ROWS)
    some, none = fit(-40, 10), fit(-1e9, -1e9)
    p_stray: Floats = expit(odds(some.x, slice(None))[0])
    gain = len(sample) * (none.fun - some.fun) - GAIN_A_STRAY * p_stray[sample].sum()
    if usual is not None:  # which are a sample too
        gain *= len(usual) / (len(usual) + len(sample))
    p_stray *= expit(gain - CHANCE_GAIN)
    return p_stray


def training_strays(
    rows: Rows, labels: Labels, verdicts: Verdicts, spared: Ints, lead: Floats, best: Ints
) -> Floats:
    """The probability that each row is a stray. The labels of ``spared`` classes stand."""
    centres, own = _centres(rows, labels, verdicts.posterior)
    remote = _remoteness(rows, centres, lead, best, own * (best == labels.codes))
    Z = _normal_scores(remote, remote[spread_sample(len(remote), FITTED_ROWS)])
    # Scorers are unsure of any row that is far from all others, and so explain any label there.
    # If such rows are of some class, their best one should be right about as often as elsewhere.
    low, high = np.quantile(remote[:, 1], [0.25, 0.75])
    agrees, shares = best == labels.codes, labels.shares
    accuracy = np.average(agrees, weights=labels.weights)
    otherwise = (1 - accuracy) * shares[labels.codes] / (1 - shares[best])
    far = remote[:, 1] > high + FENCE * (high - low)
    support = np.where(far, np.where(agrees, accuracy, otherwise), verdicts.support)
    p_stray = _stray_proba(Z, replace(verdicts, support=support), labels.codes, labels.weights)
    return np.where(np.isin(labels.codes, spared), 0, p_stray)


def remoteness_of_new(ensemble: Ensemble, X: Floats, logits: Floats) -> tuple[Floats, Ints]:
    """Of checked rows that were not learned from; and the class that leads for each."""
    assert ensemble.usual is not None
    space, centres, (lead, best) = ensemble.usual.space, ensemble.usual.centres, lead_of(logits)
    return _remoteness(space.view(X), centres, lead, best, np.zeros(1)), best


def new_strays(
    ensemble: Ensemble, remote: Floats, best: Ints, given: Ints, verdicts: Verdicts, spared: Ints
) -> Floats:
    """The probability that each of those is a stray."""
    usual = ensemble.usual
    assert usual is not None
    Z, reference = (_normal_scores(one, usual.remoteness) for one in (remote, usual.remoteness))
    # New rows all lie a little further out than those that chose the spaces and the scorers.
    Z -= np.clip(np.median(Z, axis=0), 0, DRIFT)
    p_stray = _stray_proba(Z, verdicts, given, np.ones(len(given)), reference)
    return np.where(np.isin(given, spared), 0, _with_random_labels(p_stray, given, best))


def with_strays(verdicts: Verdicts, p_stray: Floats) -> Verdicts:
    """A stray is of one class as little as of another."""
    if p_stray.max() <= 0.5:
        return verdicts
    old, share = verdicts.posterior, p_stray[:, None].astype(verdicts.posterior.proba.dtype)
    proba = (1 - share) * old.proba + share / old.proba.shape[1]
    return replace(verdicts, posterior=Posterior(old.classes, proba))
