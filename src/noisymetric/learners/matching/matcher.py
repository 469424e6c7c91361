"""The estimator that matches records. docs/matching.md describes the method."""

import copy
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.validation import Seed, check_number, check_rng
from noisymetric.core.warn import warn
from noisymetric.engine.crowds.yes_or_no import YesOrNo
from noisymetric.learners.matching.distance import Distances
from noisymetric.learners.matching.entities import group_records
from noisymetric.learners.matching.evidence import DISTANCE, Records, Scored, Similarity, closeness
from noisymetric.learners.matching.fields import TextField
from noisymetric.learners.matching.records import Roles, check_sources, field_kinds, with_fields
from noisymetric.learners.matching.training import MarkedFeatures, MatchWeights, before_any_mark
from noisymetric.learners.persistence import Saveable
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.supervision.marks import Marks
from noisymetric.supervision.pairs import Votes, check_marked_pairs, check_pairs, merge_votes
from noisymetric.supervision.reviews import UNREVIEWED

logger = logging.getLogger(__name__)

PROPOSALS_A_RECORD = 2
_NO_PAIRS = np.empty((0, 2), np.int64)


def _settled(pairs: Ints, sources: Ints | None) -> Ints:
    """1 for a record with itself, 0 for two records of one source, and otherwise −1."""
    apart = np.zeros(len(pairs), bool) if sources is None else np.equal(*sources[pairs.T])
    return np.where(pairs[:, 0] == pairs[:, 1], 1, apart - 1)


def _warn_if_weak(scores: Floats, typical: float) -> None:
    """Half of all true matches should reach the ``typical`` score. It warns far below that."""
    passing, strong = int(np.sum(scores > 0)), int(np.sum(scores >= typical))
    if passing > 6 * strong + 10:
        warn(
            f"Only {strong:,} of the {passing:,} likely matches are as clear as a typical marked "
            "one, so many may be false. These records may have fewer matches, or more gaps, than "
            "those that the matcher learned from. Check some, or fit on marks of these."
        )


class Matcher(Saveable):
    """Decide which records describe the same thing, from marked pairs that are partly wrong.

    It weighs how alike two records are in each column, and whether either has a better partner. So
    a pair's probability depends on the other records that come with it: match whole tables, not a
    few rows at a time. See `docs/matching.md`.

    Parameters
    ----------
    text_model : str, optional
        A pretrained model, on the Hugging Face hub or in a folder, that compares texts by their
        meaning. They are always compared by their spelling too.
    picture_model, kinds, device
        How columns are read, as for `TableEncoder`.
    random_state : int or generator, optional
        The seed. The same one gives the same result.

    Attributes
    ----------
    pair_proba_ : array of shape (m,)
        For each training pair, the probability that it is a match, given the records and the marks.
        It is not saved in a model file.
    noise_rate_ : float
        The estimated share of wrong marks.
    kinds_ : dict
        How each column that is compared was read.
    metric_ : ReKISSME or None
        The learned distance on the columns of numbers, dates, vectors and pictures, and on the
        texts' meaning if there is a `text_model`. None if there is no such distance.

    References
    ----------
    The method is this library's own. Its distance is Re-KISSME (Zeng et al. 2019).

    Examples
    --------
    >>> import noisymetric as nm
    >>> import pandas as pd
    >>> west = ["Acme kettle K-200 steel", "Bolt drill BD18", "Corvo desk lamp L7"]
    >>> east = ["ACME K200 Kettle", "Bolt BD-18 cordless drill", "Desk lamp L7 (Corvo)"]
    >>> records, shop = pd.DataFrame({"name": west + east}), ["west"] * 3 + ["east"] * 3
    >>> pairs, same = [(0, 3), (0, 4), (1, 4), (1, 5)], [True, False, True, False]
    >>> matcher = nm.Matcher(random_state=0).fit_pairs(records, pairs, same, sources=shop)
    >>> matcher.cluster(records, shop).tolist()
    [0, 1, 2, 0, 1, 2]
    """

    _libraries = ("device",)
    """For its pretrained models."""
    pair_proba_: Floats
    weights_: MatchWeights
    noise_rate_: float
    _saved = ("kinds_", "fields_", "metric_", "scales_", "weights_", "noise_rate_")

    def __init__(
        self,
        text_model: str | None = None,
        picture_model: str | None = None,
        *,
        kinds: Mapping[str, str] | None = None,
        device: str | None = None,
        random_state: Seed = None,
    ) -> None:
        self.text_model = text_model
        self.picture_model = picture_model
        self.kinds = kinds
        self.device = device
        self.random_state = random_state

    def _encoder(self, kinds: Mapping[str, str] | None) -> TableEncoder:
        return TableEncoder(self.text_model, self.picture_model, kinds=kinds, device=self.device)

    def _saved_params(self) -> dict[str, Any]:
        return self._encoder(self.kinds)._saved_params() | {"random_state": self.random_state}

    def _records(self, table: Table, sources: Any) -> Records:
        roles = Roles.of(self.kinds_, self.text_model is not None)
        return Records(with_fields(table, self.kinds_), roles, check_sources(sources, table.n_rows))

    def _start_fit(self, records: Any, sources: Any) -> Records:
        table = Table.of(records)
        self.__dict__.pop("weights_", None)
        self.kinds_ = field_kinds(table, self._encoder(self.kinds)._chosen_kinds())
        read = self._records(table, sources)
        self.fields_ = {name: TextField.of(texts) for name, texts in read.texts.items()}
        self.metric_: ReKISSME | None = None
        return read

    def _learn_distance(self, records: Records, votes: Votes) -> Distances | None:
        if not (names := records.roles.measured):
            return None
        encoder = self._encoder({name: self.kinds_[name] for name in names})
        try:
            found = Distances.learn(encoder, records.table, votes, check_rng(self.random_state))
        except TooLittleDataError as error:
            if not records.roles.texts:
                raise
            warn(f"No distance is learned on the columns that are not text. {error}")
            return None
        self.metric_ = found.metric
        return found

    def _similarities(
        self, records: Records, scored: Scored, embedding: Floats | None
    ) -> Iterator[Similarity]:
        logger.info("Comparing %s pairs of records", f"{len(scored.pairs):,}")
        yield from records.similarities(self.fields_, scored.pairs)
        if embedding is not None:
            yield DISTANCE, "learned", closeness(embedding, scored.pairs)

    def _measure(
        self, records: Records, scored: Scored, distances: Distances | None
    ) -> tuple[Floats, list[str]]:
        """The features of all ``scored`` pairs, and the field of each similarity."""
        self.scales_, fields, rows = [], [], []
        for field, _, values in self._similarities(
            records, scored, distances.embedding if distances else None
        ):
            if distances is not None and field == DISTANCE:
                values[scored.asked] = distances.held_out
            self.scales_.append(scored.scale_of(values))
            rows.append(scored.features(values, self.scales_[-1]))
            fields.append(field)
        if not rows:
            raise ValueError("The records have nothing to compare: their fields are empty.")
        return np.vstack([*rows, np.ones(len(scored.pairs), np.float32)]), fields

    def fit_pairs(
        self, records: Any, pairs: Any, similar: Any, annotators: Any = None, sources: Any = None
    ) -> Self:
        """Learn from pairs of records that are marked as matches or not. `fit` is the same.

        Parameters
        ----------
        records : pandas or polars table
            All the records, also those in no pair, since each may be a better partner for another.
            Columns of ids are left out.
        pairs : integer array of shape (m, 2)
            The two records of each pair, as row positions from 0. A pair may be listed again.
        similar : array of shape (m,)
            True for each pair that is marked as a match, and False for the others.
        annotators : array of shape (m,), optional
            Who gave each mark. Each person then gets error rates of their own.
        sources : array of shape (n,), optional
            Where each record comes from. Records of one source never match each other.

        Returns
        -------
        self
            The fitted model.
        """
        measured = measure_marked(self, records, pairs, similar, annotators, sources)
        gold = np.full(measured.marks.said.n_items, UNREVIEWED)
        self.__dict__.update(vars(fit_weights(self, measured, gold)[0]))
        return self

    fit = fit_pairs
    """scikit-learn takes only what has this name for an estimator."""

    def _score(
        self, records: Any, sources: Any, asked: Any = None
    ) -> tuple[Records, Scored, Floats]:
        check_is_fitted(self)
        read = self._records(Table.of(records), sources)
        asked = _NO_PAIRS if asked is None else check_pairs(asked, read.table.n_rows)
        embedding = None if self.metric_ is None else self.metric_.transform(read.table)
        scored, weights = read.scored(asked, embedding), self.weights_.first.astype(np.float32)
        z = np.full(len(scored.pairs), weights[-1])
        found = self._similarities(read, scored, embedding)
        for at, (scale, (*_, values)) in enumerate(zip(self.scales_, found, strict=True)):
            z += weights[4 * at : 4 * at + 4] @ scored.features(values, scale)
        scores = scored.against_competitors(z) @ self.weights_.second
        if not len(asked):
            _warn_if_weak(scores, self.weights_.typical)
        settled = _settled(scored.pairs, read.sources)
        return read, scored, np.where(settled < 0, expit(scores), settled)

    def predict_pair_proba(self, records: Any, pairs: Any, sources: Any = None) -> Floats:
        """The probability that each of some pairs of records is a match.

        Parameters
        ----------
        records : pandas or polars table
            All the records, with the columns that the matcher was fitted on.
        pairs : integer array of shape (m, 2)
            The two records of each pair, as row positions from 0.
        sources : array of shape (n,), optional
            Where each record comes from. Records of one source never match each other.

        Returns
        -------
        array of shape (m,)
            A probability for each pair.
        """
        _, scored, proba = self._score(records, sources, pairs)
        return proba[scored.asked]

    def match(self, records: Any, sources: Any = None, *, threshold: float = 0.5) -> pd.DataFrame:
        """Find the pairs that match. Each record is compared only with the few most like it.

        Parameters
        ----------
        records : pandas or polars table
            All the records, with the columns that the matcher was fitted on.
        sources : array of shape (n,), optional
            Where each record comes from. Records of one source never match each other.
        threshold : float
            List the pairs whose probability is above this.

        Returns
        -------
        DataFrame
            The row positions `first` and `second` and their `probability`, the likeliest first.
        """
        check_number("threshold", threshold, 0, 1)
        _, scored, proba = self._score(records, sources)
        kept = np.argsort(-proba, kind="stable")[: np.sum(proba > threshold)]
        first, second = scored.pairs[kept].T
        return pd.DataFrame({"first": first, "second": second, "probability": proba[kept]})

    def cluster(self, records: Any, sources: Any = None) -> Ints:
        """Group the records that describe the same thing.

        Two groups are joined only if their records match on average.

        Parameters
        ----------
        records : pandas or polars table
            All the records, with the columns that the matcher was fitted on.
        sources : array of shape (n,), optional
            Where each record comes from. Records of one source never match each other.

        Returns
        -------
        integer array of shape (n,)
            A number for each record, which it shares with the others of its group.
        """
        read, scored, proba = self._score(records, sources)
        return group_records(scored.pairs, proba, read.sources, scored.n)

    def transform(self, records: Any) -> Floats:
        """The records' coordinates under `metric_`, which ignores how texts are spelled.

        It raises ValueError if `metric_` is None.
        """
        check_is_fitted(self)
        if self.metric_ is None:
            raise ValueError("This matcher compares only text, so it has no embedding. Use match.")
        return np.asarray(self.metric_.transform(records))

    def __sklearn_is_fitted__(self) -> bool:
        return "weights_" in vars(self)


def measure_marked(
    model: Matcher, records: Any, pairs: Any, similar: Any, annotators: Any, sources: Any
) -> MarkedFeatures:
    """Start to fit ``model``: all but its weights."""
    read = model._start_fit(records, sources)
    pairs, same = check_marked_pairs(pairs, similar, read.table.n_rows)
    votes = merge_votes(pairs, same, read.table.n_rows)
    marks = Marks.of(votes.position, same.astype(np.intp), annotators, "pair")
    if (barred := same & (_settled(pairs, read.sources) == 0)).any():
        warn(
            f"Pair {barred.argmax()} (counting from 0) is marked as a match, but its records "
            f"have one source. Such marks count as wrong; there are {barred.sum():,}."
        )
    distances = model._learn_distance(read, votes)
    scored = read.scored(votes.pairs, distances.embedding if distances else None)
    features, fields = model._measure(read, scored, distances)
    settled = _settled(votes.pairs, read.sources)
    return MarkedFeatures(scored, features, fields, marks, settled)


def measure_proposals(model: Matcher, records: Any, sources: Any) -> MarkedFeatures:
    """Without any mark: the likeliest candidates, each with a guess in the place of a mark."""
    read = model._start_fit(records, sources)
    if not (read.roles.texts and len((scored := read.scored(_NO_PAIRS, None)).pairs)):
        raise ValueError("No two records have any text in common, so no pair can be proposed.")
    features, fields = model._measure(read, scored, None)
    z = before_any_mark(scored, features, fields)
    asked = np.sort(np.argsort(-z, kind="stable")[: PROPOSALS_A_RECORD * scored.n])
    marks = Marks.of(np.arange(len(asked)), (z[asked] > 0).astype(np.intp), None, "pair")
    free = np.full(len(asked), -1)
    return MarkedFeatures(replace(scored, asked=asked), features, fields, marks, free, False)


def fit_weights(started: Matcher, measured: MarkedFeatures, gold: Ints) -> tuple[Matcher, YesOrNo]:
    """A copy with weights. ``gold`` holds the reviewed mark of each distinct pair."""
    model = copy.copy(started)
    model.weights_, found = measured.fit(gold)
    model.pair_proba_ = found.proba[measured.marks.item]
    model.noise_rate_ = float(np.abs(model.pair_proba_ - measured.marks.given).mean())
    return model, found
