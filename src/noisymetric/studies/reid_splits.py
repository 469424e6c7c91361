"""One split of a re-identification set: who trains, what is searched, and the fitted PCA."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.rows import PCA_SAMPLE, Rows, column_moments, reduce_rows, spread_sample
from noisymetric.evaluation.splits import Split, divide_rows, single_shot, split_people, viper_split
from noisymetric.learners.base import affine_map
from noisymetric.studies.reid_data import People

N_GALLERIES = 10


@dataclass(frozen=True)
class ReidSplit:
    """What a trial needs. Each of ``searches`` is queries and a gallery, as places in ``test``."""

    people: People
    train: Ints
    test: Ints
    searches: list[Split]


def principal_scores(X: Floats, train: Ints, width: int) -> Floats:
    """All rows on the leading principal axes of the ``train`` rows.

    The subspace comes from at most `PCA_SAMPLE` of them, and the axes within it from all.
    """
    sample = np.asarray(X[train[spread_sample(len(train), PCA_SAMPLE)]])
    mean, std = column_moments(sample)
    if not std.any():
        raise TooLittleDataError("All training pictures have the same descriptor.")
    axes = reduce_rows(Rows(sample, mean, np.ones_like(mean)), width).axes
    scores = affine_map(X, mean, np.asarray(axes)).astype(np.float64)
    scores -= scores[train].mean(axis=0)
    return np.asarray(scores @ np.linalg.eigh(scores[train].T @ scores[train])[1][:, ::-1])


class Splitter:
    """Makes the splits of one set."""

    def __init__(self, people: People, components: int, seed: int) -> None:
        self.people, self.components, self.seed = people, components, seed

    @cached_property
    def _compact(self) -> Floats:
        """The descriptors in a basis of their own span, which keeps every distance."""
        X = self.people.X
        if self.people.protocol.gallery != "cross-camera" or len(X) > min(PCA_SAMPLE, X.shape[1]):
            return X
        centred = X - X.mean(axis=0)
        values, vectors = np.linalg.eigh((centred @ centred.T).astype(np.float64))
        keep = np.flatnonzero(values >= 1e-6 * values[-1])[::-1]
        return np.asarray(vectors[:, keep] * np.sqrt(values[keep]), X.dtype)

    def divide(self, repeat: int) -> tuple[Ints, Ints, list[Split]]:
        """Training rows, test rows and searches."""
        people, protocol = self.people, self.people.protocol
        rng = np.random.default_rng([self.seed, repeat])
        if protocol.gallery == "fixed":
            subset = np.asarray(people.subset)
            train, test = divide_rows(subset == "train")
            return train, test, [divide_rows(subset[test] == "query")]
        n_people = int(people.person.max()) + 1
        if n_people < max(4, (protocol.n_test or 0) + 2):
            raise TooLittleDataError(
                f"There are {n_people} people, but the {protocol.title} protocol needs two to "
                f"train on and {protocol.n_test or 2} to test on."
            )
        if protocol.gallery == "cross-camera":
            train, test = (
                viper_split(people.person, repeat)
                if self.seed == 0
                else split_people(people.person, random_state=rng)
            )
            searches = [self._across_cameras(test)]
        else:
            train, test = split_people(people.person, protocol.n_test, random_state=rng)
            person = people.person[test]
            searches = [single_shot(person, random_state=rng) for _ in range(N_GALLERIES)]
        if not len(searches[0][0]):
            raise TooLittleDataError("No test person has a second picture to search with.")
        return train, test, searches

    def _across_cameras(self, test: Ints) -> Split:
        person, first = self.people.person[test], np.asarray(self.people.camera)[test] == 0
        if not np.array_equal(np.sort(person[first]), np.unique(person)):
            raise ValueError(
                "The VIPeR protocol needs exactly one picture of each person from the first "
                "camera. --preset folders draws galleries at random."
            )
        return divide_rows(~first)

    def split(self, repeat: int, reduce: bool) -> ReidSplit:
        """Split number ``repeat``, with or without the PCA."""
        X, (train, test, searches) = self._compact, self.divide(repeat)
        if reduce:
            logging.getLogger(__name__).info("Fitting the PCA of split %d", repeat + 1)
            X = principal_scores(X, train, self.components)
        return ReidSplit(replace(self.people, X=X), train, test, searches)
