"""The ensemble, trained again on the labels as reviews or a crowd have left them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.parts import Parts
from noisymetric.core.passes import collect_over_rows
from noisymetric.engine.classes.learning import train_ensemble
from noisymetric.engine.classes.selection import BY_NAME, Metric, ScorerPool
from noisymetric.engine.findings import ClassFindings
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.ratings import blank_noise
from noisymetric.noise.transition import MIN_RATE, Transition
from noisymetric.predict.ensemble import Ensemble
from noisymetric.predict.spaces import Space
from noisymetric.supervision.labels import UNLABELLED, Labels
from noisymetric.supervision.training import Training


def with_reviews(training: Training, found: ClassFindings) -> Training:
    """A reviewed row is learned from by its checked label, even if it had no label before."""
    added = np.flatnonzero(~found.known & found.settled & training.learnable)
    rows, old, new = np.append(training.rows, added), training.labels, np.arange(len(added))
    labels = Labels(
        found.classes,
        np.where(found.settled, found.posterior.likeliest(), found.given)[rows],
        np.append(old.weights, np.ones(len(added))),
        np.append(old.groups, old.groups.max() + 1 + new),
        old.order,
    )
    place = training.place.copy()
    place[added] = len(old) + new
    return replace(training, labels=labels, rows=rows, given=found.given, place=place)


def noise_of(training: Training, posterior: Posterior) -> Transition:
    """How the given labels arose from the true ones, whose ``posterior`` is by input row."""
    given = replace(training.labels, codes=training.given[training.rows])
    known = np.flatnonzero(given.codes != UNLABELLED)
    return blank_noise(MIN_RATE, given).refit(given[known], posterior[training.rows[known]])


def retrain(
    spaces: dict[str, Space],
    weights: Mapping[str, float],
    X: Floats,
    labels: Labels,
    posterior: Posterior,
    noise: Transition,
    predicted: Ints,
    p_stray: Floats,
) -> Ensemble:
    """The scorers that ``weights`` names, in those proportions. Arrays are by row of ``labels``."""
    # The folds serve only to calibrate, so any will do.
    metric = partial(Metric, spaces["metric"])
    pool = ScorerPool(X, labels, metric, lambda _: None, np.random.default_rng(0))
    pool.spaces = spaces
    members = {BY_NAME[name]: weight for name, weight in weights.items()}
    accuracy = np.average(posterior.of(predicted), weights=labels.weights)
    return train_ensemble(pool, members, posterior, noise, float(accuracy), p_stray)


def _guess(ensemble: Ensemble, keep: int, X: Floats, blank: Bools) -> tuple[Ints, Floats]:
    if not blank.any():
        return np.empty((0, keep), np.int32), np.empty((0, keep))
    guess = Posterior.from_dense(ensemble(X[blank]), keep)
    return guess.classes, guess.proba


def suggest_anew(ensemble: Ensemble, X: Floats | Parts, found: ClassFindings) -> ClassFindings:
    """Let ``ensemble`` say what the rows are that have neither a label nor a review."""
    if not (blank := ~(found.known | found.settled | found.stray)).any():
        return found
    classes, proba = found.posterior.classes.copy(), found.posterior.proba.copy()
    guess, width = partial(_guess, ensemble, proba.shape[1]), max(len(ensemble.log_prior), 256)
    classes[blank], proba[blank] = collect_over_rows(guess, X, blank, width=width)
    return replace(found, posterior=Posterior(classes, proba))
