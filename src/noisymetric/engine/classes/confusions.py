"""A second account of the labels, for heavy noise that runs from one class to another.

If 40% of class A is labelled B, scorers learn "A, or else B" for those rows, and EM settles on
overlap with no noise. But the rows of each true class still form a cluster of their own among the
score vectors. So Gaussians are fitted to those vectors by EM, from the predicted classes.
"""

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.rows import as_rows
from noisymetric.core.scatter import total_scatter
from noisymetric.engine.classes.weighing import Weighed, weigh_scorers
from noisymetric.noise.labels import softmax
from noisymetric.noise.posterior import Posterior, kept_classes
from noisymetric.predict.gaussians import fit_gaussians
from noisymetric.predict.latent_classes import TOL
from noisymetric.predict.scorers.gaussian import floored, score_depth
from noisymetric.supervision.labels import Labels

ROUNDS = 10
MARGIN = 8.0
"""The log-likelihood by which it must win: it finds noise in any overlap, and can tie by chance."""


def _contrasts(logits: Floats) -> Floats:
    return np.asarray(logits - logits.mean(axis=1, keepdims=True), np.float32)[:, 1:]


def with_confusions(first: Weighed, labels: Labels) -> Weighed:
    """The second account if it explains the labels clearly better, and otherwise ``first``."""
    seen, c = labels[first.sample], labels.n_classes
    centre = _contrasts(first.sample_logits).mean(axis=0)
    S, depth = _contrasts(first.sample_logits) - centre, score_depth(c)
    total, noise = total_scatter(as_rows(S)) / len(S), first.noise
    posterior = Posterior.certain(first.sample_logits.argmax(axis=1))
    for _ in range(ROUNDS):
        model = fit_gaussians(as_rows(S), total, posterior, c, shrinkage=1e-4)
        noise = noise.refit(seen, posterior)
        scores = floored(model.held_out_scores(S, posterior), depth)
        joint = noise.weigh(softmax(scores + model.log_prior.astype(S.dtype)), seen.codes)
        before, posterior = posterior, Posterior.from_dense(joint, kept_classes(len(S), c))
        if np.abs(posterior.of(seen.codes) - before.of(seen.codes)).mean() < TOL:
            break

    def clusters(at: Ints) -> Floats:
        U = (_contrasts(first.logits(at)) - centre) @ model.whitener.T
        found = floored(U @ model.centres.T + model.bias, depth)
        inside = np.isin(at, first.sample)
        found[inside] = scores[np.searchsorted(first.sample, at[inside])]
        return found

    second = weigh_scorers({"clusters": clusters}, labels, noise)
    return second if second.log_likelihood > first.log_likelihood + MARGIN else first
