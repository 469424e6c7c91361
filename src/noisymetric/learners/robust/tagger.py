"""A tagger that does not trust its training tags. The method is in `engine.values`."""

from collections.abc import Collection
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from noisymetric.columns.giveaways import ROWS, Block, Finder, find_repeats
from noisymetric.core.arrays import Bools, Floats, Ints, to_numpy
from noisymetric.core.blocks import map_blocks
from noisymetric.core.rows import spread_sample
from noisymetric.core.validation import check_size
from noisymetric.engine.values.tags import TagModel, conclude, learn_tags, link_tags
from noisymetric.engine.values.verdicts import Verdicts
from noisymetric.learners.robust.value_base import ValueModel
from noisymetric.noise.tags import likeliest_sets, weigh_sets
from noisymetric.supervision.tags import check_tags, one_a_row, spell_tags, tag_names
from noisymetric.supervision.training import Training

MOST_TAGS, MOST_CELLS = 2000, 50_000_000
_LEAST_MARKED = 5
"""A column may match a rarer tag by chance."""


def as_marks(values: NDArray[Any], names: NDArray[Any]) -> Bools:
    """(rows, tags). Tags that are not among ``names`` are passed over."""
    sizes = [len(row or ()) for row in values]
    codes = pd.Index(names).get_indexer([*chain.from_iterable(row or () for row in values)])
    marks = np.zeros((len(values), len(names) + 1), bool)
    marks[np.repeat(np.arange(len(values)), sizes), codes] = True
    return marks[:, :-1]


def as_tuples(marks: Bools, names: NDArray[Any]) -> NDArray[Any]:
    flat, ends = names[np.nonzero(marks)[1]].tolist(), np.cumsum(marks.sum(axis=1)).tolist()
    return one_a_row(tuple(sorted(flat[a:b])) for a, b in zip([0, *ends], ends, strict=False))


def names_in(values: NDArray[Any]) -> NDArray[Any]:
    names = np.array(sorted({*chain.from_iterable(row or () for row in values)}), object)
    instead = "only the commoner tags"
    check_size("An audit of tags", len(names), MOST_TAGS, "different tags", instead)
    check_size("An audit of tags", len(names) * len(values), MOST_CELLS, "rows times tags", instead)
    return names


def find_marks(
    values: NDArray[Any], X: Floats, blocks: list[Block], keep: Collection[str]
) -> list[Block]:
    """The `Finder` for tags: columns that repeat one tag, or all."""
    known = np.flatnonzero(pd.notna(values))
    rows = known[spread_sample(len(known), ROWS)]
    marks = as_marks(values[rows], names_in(values[rows]))
    said = [*marks.T[marks.sum(axis=0) >= _LEAST_MARKED], pd.factorize(values[rows])[0]]
    # A column of measurements would "repeat" tag sets that all differ.
    said = [codes for codes in said if codes.max() < len(codes) / 2]
    found = find_repeats(X[rows], said, [one for one in blocks if one.name not in keep])
    return found if len(found) < len(blocks) else []


class RobustTagger(ValueModel):
    """Predict true tags from training tags of which some are missing or wrong.

    Each tag has its own rates of being missed and of being added, and tags inform each other.
    `transform` and the distance methods are those of a distance that has learned the cleaned tags.
    See `docs/tags.md`.

    Parameters
    ----------
    metric : learner, optional
        What learns the distance from a column of numbers for each tag. By default, `MLKR`.
    random_state : int or generator, optional
        Seeds the split of the rows into folds, and `metric` if that has no seed of its own.
    keep_columns : names (in an array, positions), or "*" for all
        Columns to use even if they repeat a tag. Any other that does is set aside.

    Attributes
    ----------
    classes_ : array of shape (t,)
        The tags: sorted, or in the order of the 0/1 columns that it was fitted on.
    missed_, added_ : arrays of shape (t,)
        Cautious estimates of how often each tag is left off a row that should have it, and put on
        one that should not.
    metric_ : learner
        The fitted distance.
    encoder_ : TableEncoder or None
        What turns the columns into numbers. None if they are all numbers, without gaps.
    noise_rate_ : float
        A cautious estimate of the share of rows with a wrong tag. It is NaN unless `reliable_`.
    reliable_ : bool
        False if the features say too little about the tags.

    References
    ----------
    The method is this library's own. The sum over sets of tags follows Tarlow et al. (2012).

    Examples
    --------
    >>> import numpy as np, noisymetric as nm
    >>> rng = np.random.default_rng(0)
    >>> X = rng.choice([-3, 3], (200, 2)) + rng.random((200, 2))
    >>> tags = [["right"] * (x > 0) + ["up"] * (y > 0) for x, y in X.tolist()]
    >>> model = nm.RobustTagger(random_state=0).fit(X, tags)
    >>> model.predict([[3, 3], [-3, 3]]).tolist()
    [('right', 'up'), ('up',)]
    """

    _saved = ("tags_", "missed_", "added_")
    tags_: TagModel
    classes_: NDArray[Any]

    check_values = staticmethod(check_tags)
    spell = staticmethod(spell_tags)

    def giveaway_finder(self, values: NDArray[Any]) -> Finder:
        return partial(find_marks, values)

    def _note_form(self, y: Any) -> None:
        self.classes_ = np.array(tag_names(y) or [], object)

    def _learn(
        self, X: Floats, values: NDArray[Any], training: Training, folds: Ints, split: Ints
    ) -> tuple[Verdicts, Floats]:
        rows, place, known = training.rows, training.place, pd.notna(values)
        names = np.array([*dict.fromkeys([*self.classes_, *names_in(values[rows])])], object)
        given = as_marks(values, names)
        learned = learn_tags(
            X if len(rows) == len(X) else X[rows], given[rows], folds, training.labels.groups
        )
        self.tags_, self.classes_, liking = learned.model, names, learned.model.liking
        logits = learned.logits[:, place]
        if len(new := np.flatnonzero(place < 0)):
            logits[:, new] = self._logits(X[new])
        for one in np.unique(split[known]):
            own = given[at := known & (split == one)].T.copy()
            linked, noise = link_tags(own, logits[:, at], learned)
            logits[:, at] = linked + noise.evidence(own)
            if training.learnable[at].any():
                self.missed_, self.added_ = noise.missed, noise.added
        proba, p_wrong, best, chance = conclude(given.T, logits, liking)
        best[~known] = likeliest_sets(logits[:, ~known], liking).T
        alternative = as_tuples(best, names)
        for row in np.flatnonzero(known & (place < 0)):  # a tag that training lacks is not judged
            alternative[row] = tuple(
                sorted({*alternative[row], *values[row]} - {*names[~best[row]]})
            )
        exact = np.where(known, np.minimum(chance / np.maximum(p_wrong, 1e-300), 1), 0)
        turned = np.abs(proba - given).argmax(axis=1)
        mistake = 2 * turned + given[np.arange(len(X)), turned]
        p_wrong = np.where(known, p_wrong, np.nan)
        details = {"proba": proba, "marks": given}
        return Verdicts(
            values, p_wrong, alternative, exact, mistake, learned.reliable, details
        ), proba[rows]

    def _logits(self, X: Floats) -> Floats:
        width = max(len(self.classes_), 256)
        return np.hstack([*map_blocks(lambda at: self.tags_.logits(X[at]), len(X), width, X)])

    def predict_proba(self, X: Any) -> Floats:
        """For each row, the probability that each tag is true of it.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (n, d)
            Rows with the columns that the model was fitted on.

        Returns
        -------
        array of shape (n, t)
            The probabilities, with columns in the order of `classes_`.
        """
        logits = self._logits(to_numpy(self._check_features(X))).astype(float)

        def of_block(at: slice) -> Floats:
            return np.asarray(
                expit(logits[:, at] + weigh_sets(logits[:, at], self.tags_.liking).lift).T
            )

        return np.vstack([*map_blocks(of_block, logits.shape[1], len(logits), logits)])

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest set of tags of each row, as a tuple of names."""
        logits = self._logits(to_numpy(self._check_features(X)))
        return as_tuples(likeliest_sets(logits, self.tags_.liking).T, self.classes_)

    def score(self, X: Any, y: Any) -> float:
        """The F1 of the predicted tags, over all rows and tags together.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (n, d)
            The rows to tag.
        y : the tags of each row
            They are taken as true. Rows that have not been tagged are left out.

        Returns
        -------
        float
            From 0 to 1.
        """
        predicted = self.predict(X)
        both = [
            (set(a), set(b))
            for a, b in zip(predicted, check_tags(y, len(predicted)), strict=True)
            if b is not None
        ]
        marked = sum(len(a) + len(b) for a, b in both)
        return 2 * sum(len(a & b) for a, b in both) / marked if marked else 1.0
