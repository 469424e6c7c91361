"""The estimator that matches records. docs/matching.md describes the method."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.validation import Seed
from noisymetric.learners.matching.binding import Remembered
from noisymetric.learners.matching.evidence import Scale
from noisymetric.learners.matching.fields import TextField
from noisymetric.learners.matching.fitting import fit_weights, measure_marked
from noisymetric.learners.matching.linking import link_records
from noisymetric.learners.matching.merging import merge_records
from noisymetric.learners.matching.training import MatchWeights
from noisymetric.learners.persistence import Saveable
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.supervision.pairs import check_pairs
from noisymetric.supervision.reviews import UNREVIEWED


class Matcher(Saveable):
    """Decide which records describe the same thing, from marked pairs that are partly wrong.

    It weighs how alike two records are in each column, and whether either has a better partner,
    and it finds what share of the records have one at all. So a pair's probability depends on the
    records that come with it: match whole tables, not a few rows at a time. See `docs/matching.md`.

    Parameters
    ----------
    text_model : str, optional
        A pretrained model, on the Hugging Face hub or in a folder, that compares texts by their
        meaning. They are always compared by their spelling too.
    picture_model, kinds, device
        How columns are read, as for `TableEncoder`. A kind may also be "postcode" or "phone".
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
    kinds_: dict[str, str]
    fields_: dict[str, TextField]
    coded_: Sequence[str] = ()
    """The columns of dates, postcodes and phone numbers. Earlier releases knew none."""
    had_sources_ = False
    metric_: ReKISSME | None
    scales_: list[Scale]
    weights_: MatchWeights
    reviewed_: Remembered | None = None
    noise_rate_: float
    _saved = (
        *("kinds_", "fields_", "coded_", "metric_", "scales_", "weights_"),
        *("had_sources_", "reviewed_", "noise_rate_"),
    )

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

    def fit_pairs(
        self,
        records: Any,
        pairs: Any,
        similar: Any,
        annotators: Any = None,
        sources: Any = None,
        *,
        duplicates_in: Any = None,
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
        duplicates_in : list, optional
            The sources that may list a thing more than once. Their records may match each other.

        Returns
        -------
        self
            The fitted model.
        """
        marked = measure_marked(self, records, pairs, similar, annotators, sources, duplicates_in)
        unreviewed = np.full(len(marked.pairs), UNREVIEWED)
        fitted = fit_weights(self, marked, marked.fit_marks(unreviewed), unreviewed)
        self.__dict__.update(vars(fitted))
        return self

    fit = fit_pairs
    """scikit-learn takes only what has this name for an estimator."""

    def match(
        self,
        records: Any,
        sources: Any = None,
        *,
        threshold: float = 0.5,
        duplicates_in: Any = None,
        reviewed: Any = None,
    ) -> pd.DataFrame:
        """Find the pairs that match. Each record is compared only with the few most like it.

        Parameters
        ----------
        records : pandas or polars table
            All the records, with the columns that the matcher was fitted on.
        sources : array of shape (n,), optional
            Where each record comes from. Records of one source never match each other.
        threshold : float
            A match must have a probability above this.
        duplicates_in : list, optional
            The sources that may list a thing more than once. Their records may match each other.
        reviewed : array of shape (k, 3), optional
            Checked pairs: two row positions, and True for "same". These are never contradicted.
            Nor are those that the matcher has from `Audit.review`, wherever both records occur.

        Returns
        -------
        DataFrame
            The row positions `first` and `second` and their `probability`, the likeliest first.
        """
        return link_records(self, records, sources, duplicates_in, reviewed).matches(threshold)

    def predict_pair_proba(
        self,
        records: Any,
        pairs: Any,
        sources: Any = None,
        *,
        duplicates_in: Any = None,
        reviewed: Any = None,
    ) -> Floats:
        """The probability that each of some pairs of records is a match.

        Parameters
        ----------
        records, sources, duplicates_in, reviewed
            As for `match`.
        pairs : integer array of shape (m, 2)
            The two records of each pair, as row positions from 0.

        Returns
        -------
        array of shape (m,)
            A probability for each pair.
        """
        check_is_fitted(self)
        asked = check_pairs(pairs, (table := Table.of(records)).n_rows)
        return link_records(self, table, sources, duplicates_in, reviewed, asked).of_asked(asked)

    def entities(
        self,
        records: Any,
        sources: Any = None,
        *,
        threshold: float = 0.5,
        duplicates_in: Any = None,
        reviewed: Any = None,
    ) -> pd.DataFrame:
        """Group the records that describe the same thing, and say how sure each group is.

        Two groups are joined only if their records match on average.

        Parameters
        ----------
        records, sources, threshold, duplicates_in, reviewed
            As for `match`.

        Returns
        -------
        DataFrame
            For each record: its `entity`, a number that it shares with the others of its group;
            that group's `size`; and its `confidence`, which is the probability of the least sure
            choice that made it.
        """
        return link_records(self, records, sources, duplicates_in, reviewed).entities(threshold)

    def cluster(self, records: Any, sources: Any = None, **options: Any) -> Ints:
        """The column `entity` of `entities`, as an array.

        Parameters
        ----------
        records, sources, **options
            As for `match`.

        Returns
        -------
        integer array of shape (n,)
            A number for each record, which it shares with the others of its group.
        """
        return np.array(self.entities(records, sources, **options)["entity"])

    def merge(self, records: Any, sources: Any = None, **options: Any) -> pd.DataFrame:
        """Make one row of each entity. Each column gets its commonest value, or the first of those.

        Parameters
        ----------
        records, sources, **options
            As for `match`.

        Returns
        -------
        DataFrame
            The columns of `entities`; the positions of the entity's `records`; each column of the
            table; and for each such `NAME`, the record that its value is from as `NAME_from`.
        """
        found = self.entities(table := Table.of(records), sources, **options)
        frame = records.to_pandas() if hasattr(records, "to_pandas") else records
        given = frame if isinstance(frame, pd.DataFrame) else None
        return merge_records(table.columns, found, np.arange(len(found)), given)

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
