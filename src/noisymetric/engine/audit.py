"""What an audit returns, and the one place where it is built."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.blocks import blocks_own_the_cores
from noisymetric.core.errors import NoVerdictWarning
from noisymetric.core.validation import Seed, check_number, check_rng
from noisymetric.core.warn import warn
from noisymetric.engine.copies import copies_table
from noisymetric.engine.findings import TWIN_COLUMNS, Findings
from noisymetric.engine.judge import Judge, Later
from noisymetric.engine.notebook import as_html
from noisymetric.engine.problems import Problem, worst_first
from noisymetric.engine.reviews.choosing import draw
from noisymetric.engine.reviews.rejudging import warn_of_reviews
from noisymetric.wording import count, share_range

ONE_IN = 3
"""At most so many cases are second looks, while there are new ones to draw."""


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What `audit_labels` or another `audit_` function found.

    Read `reliable` first. What is said of labels here also holds for tags, numbers, and marks on
    pairs and triplets. `audit_tags` and `audit_numbers` describe their own further columns.

    Attributes
    ----------
    table : DataFrame
        A row for each label, in input order, with these columns:

        - `given`: the label. With votes, the majority.
        - `suggested`: for a suspect, the likeliest other label, for a person to check. Any other
          row keeps its own, and a row without a label gets the likeliest.
        - `p_wrong`: the probability that the label is wrong. NaN for a row without a label.
        - `suspect`: whether the row is worth checking. One that a review found wrong stays so.
        - `likeliest` and `confidence`: the likeliest label of all, and the model's probability for
          it. That is no measured accuracy: it assumes that mistakes do not follow the features.
          With votes, `likeliest` is the consensus.
        - `votes` and `needs_vote`, with votes: their number, and how much one more would help,
          from 0 to 1.
        - `reviewed`, with reviews: whether a person has checked the row.
        - `p_stray` and `stray`, for labels with features: the probability that the row is of no
          class, and whether it is marked so. A stray is suspect, but its label stays `suggested`,
          and its `confidence` is below one half.
        - `split`, `leak` and `leak_of`, with splits: whether a row outside the training split has
          an exact or near copy in it, and that copy's position.
    reliable : bool
        False if there is too little evidence to judge. Only a review can then make a row suspect.
    noise_range : (float, float)
        The share of wrong labels. Before reviews it is `(low, 1.0)`: at least `low` are wrong, and
        there is no ceiling, since a mistake that follows the features looks like a right label.
        Enough reviews of rows that `next_to_review` chose make it a 90% interval.
    noise_rate : float
        The mean of `p_wrong`, which before reviews lies near the floor. It is NaN if the audit is
        neither `reliable` nor reviewed. For ratings, tags and numbers without a ceiling, only the
        suspects count.
    copies : DataFrame
        The rows that have an exact or near copy, indexed by position. `copy_of` is the position of
        the first of them, and `conflict` says whether their labels differ.
    classes : array
        The classes, in the order of `noise_matrix`. For pairs it is `[False, True]`. For tags it is
        the tags, and for numbers empty; neither has a `noise_matrix` or `confusions` with entries.
    model : estimator or None
        The fitted `RobustMetricClassifier`, `RobustTagger`, `RobustRegressor`, `ReKISSME`,
        `Matcher` or `TripletMetric`. It is None for votes without features.
    set_aside : list of str
        The columns that were not used, because they give the label away.
    kind : {"labels", "tags", "numbers", "votes", "pairs", "triplets"}
        What was judged.
    annotators : DataFrame or None
        A row for each annotator, if they are known: their number of `votes`; the `accuracy` of
        those, with a 90% interval from `low` to `high`; a `habit`, if they guess, always give one
        answer or swap two classes; and their commonest `confusions`, as true → given.
    reviewers : DataFrame or None
        The same for each reviewer, if the reviews name any.

    Examples
    --------
    >>> import noisymetric as nm
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs([20, 20], centers=[[0, 0], [8, 8]], shuffle=False, random_state=0)
    >>> y[3] = 1  # a wrong label
    >>> audit = nm.audit_labels(X, y, random_state=0)
    >>> audit.reliable
    True
    >>> audit.table.loc[3, ["given", "suggested", "suspect"]].to_dict()
    {'given': 1, 'suggested': 0, 'suspect': True}
    >>> len(audit.next_to_review(5, random_state=0))
    5
    """

    table: pd.DataFrame
    reliable: bool
    noise_range: tuple[float, float]
    noise_rate: float
    copies: pd.DataFrame
    classes: NDArray[Any]
    trained: Any
    kind: str
    annotators: pd.DataFrame | None
    reviewers: pd.DataFrame | None
    judge: Judge[Any, Any]
    findings: Findings

    def review(self, reviewed: Any) -> "Audit":
        """Audit again, learning from labels or marks that reviewers have checked.

        Their answers teach the model how the other labels go wrong, and `noise_range` becomes a 90%
        interval. Until they are enough for that, a warning says how many more are needed. See
        `docs/reviewers.md`.

        Parameters
        ----------
        reviewed : table, or array with an entry for each row of `table`
            All the reviews so far: those that this audit was given are not carried over. An array
            holds one trusted reviewer's answers, which are final, and None or NaN elsewhere.
            A table has a row for each answer, oldest first, and its reviewers may be wrong:

            - `item`: a position in `table`; `reviewer`: a name; `label`: the answer.
            - `status`, optional: `"final"` settles the item for good. `"model"` marks a model's
              answer, which is weighed, but plays no part in the interval.
            - `drawn`, optional: False for a row that `next_to_review` did not choose.

        Returns
        -------
        Audit
            A new audit. This one stays as it is.
        """
        index = reviewed.index if isinstance(reviewed, pd.Series) else self.table.index
        if not index.equals(self.table.index) and set(index) == set(self.table.index):
            raise ValueError(
                "reviewed has the rows of audit.table in another order. Pass "
                "reviewed.reindex(audit.table.index), or reviewed.to_numpy() to go by position."
            )
        return build_audit(self.judge, reviewed)

    def next_to_review(self, n: int = 50, *, random_state: Seed = None) -> Ints:
        """Choose rows for a person to check, both to find errors and to pin down their share.

        Parameters
        ----------
        n : int
            How many rows to choose. Fewer are returned if fewer are left.
        random_state : int or generator, optional
            Seeds the draw.

        Returns
        -------
        integer array
            Positions in `table`, best checked in this order. None is a copy of another or of a
            reviewed row. Up to a third, which come first, are rows whose review was surprising and
            is not final: give those to another reviewer if you can.
        """
        check_number("n", n, 0, integer=True)
        item, again = self.judge.item, self.findings.second_looks
        closed = np.isin(item, item[reviewed_cases(self)])
        new = draw(self.judge, closed, int(n), check_rng(random_state))
        again = again[: max(-(-int(n) // ONE_IN), int(n) - len(new))]
        return np.concatenate([again, new])[: int(n)]

    def next_to_vote(self, n: int = 50) -> Ints:
        """Choose the items that most need another vote, in an audit from `audit_votes`.

        Parameters
        ----------
        n : int
            How many items to choose. Reviewed items are left out.

        Returns
        -------
        integer array
            Positions in `table`, by falling `needs_vote`.
        """
        if "needs_vote" not in self.table:
            raise ValueError("next_to_vote needs an audit from audit_votes.")
        check_number("n", n, 0, integer=True)
        order = np.argsort(-self.table["needs_vote"].to_numpy(), kind="stable")
        return order[~reviewed_cases(self)[order]][: int(n)]

    @property
    def model(self) -> Any:
        return self.trained.model if isinstance(self.trained, Later) else self.trained

    @property
    def set_aside(self) -> list[str]:
        return list(self.judge.set_aside)

    @property
    def problems(self) -> list[Problem]:
        """All that was found, the one that touches most rows first. Each has a `title`, `rows`,
        `text`, `advice` and `table`."""
        words, strays = self.judge.words, np.asarray(self.table.get("stray", False))
        n = int(np.sum(self.table["suspect"].to_numpy(bool) & ~reviewed_cases(self) & ~strays))
        text = f"{count(n, words.noun)} may be wrong" + ", besides the strays" * bool(strays.any())
        suspects = Problem("Suspects", n, text)
        return worst_first([suspects, *self.judge.problems(self.findings)])

    @property
    def twins(self) -> pd.DataFrame:
        """Classes that are often taken for each other, the most alike first.

        The `overlap` of the `first` and the `second` is 1 if the features tell their rows apart no
        better than chance, and 0 if always. They are `alike` if they read as one class.
        """
        none = pd.DataFrame(columns=[*TWIN_COLUMNS]).astype(TWIN_COLUMNS)
        return none if self.judge.twins is None else self.judge.twins.copy()

    @cached_property
    def splits(self) -> pd.DataFrame | None:
        """For each split, if there are any: its `rows`; its `noise_rate`, with a range from `low`
        to `high` as in `noise_range`; and its `suspects`, `strays` and `leaks`."""
        return self.judge.splits(self)

    @property
    def noise_matrix(self) -> Floats:
        """Entry `[k, a]` is the probability that a row of true class k is labelled a.

        Rows and columns follow `classes`. With thousands of classes, use `confusions`.
        """
        if hasattr(self.model, "noise_matrix_") and "split" not in self.table:
            return np.asarray(self.model.noise_matrix_)
        counts = self.findings.counts().toarray()
        counts = counts + 1e-9 * np.eye(len(counts))
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    @property
    def confusions(self) -> pd.DataFrame:
        """The kinds of mistake, commonest first: ``true``, ``given``, the expected ``count``, and
        its ``share`` of the true class."""
        cells = self.findings.counts().tocoo()
        wrong = np.flatnonzero((cells.row != cells.col) & (cells.data >= 0.05))
        wrong = wrong[np.argsort(-cells.data[wrong], kind="stable")]
        true, count = cells.row[wrong], cells.data[wrong]
        return pd.DataFrame(
            {
                "true": self.classes[true],
                "given": self.classes[cells.col[wrong]],
                "count": count,
                "share": count / cells.sum(axis=1)[true],
            }
        )

    def _repr_html_(self) -> str:
        return as_html(self)

    def __repr__(self) -> str:
        if not self.reliable and "reviewed" not in self.table:
            return f"Audit({self.judge.words.no_verdict})"
        return (
            f"Audit({share_range(self.noise_range)} wrong, "
            f"{self.table['suspect'].sum():,} suspects among {len(self.table):,})"
        )


def reviewed_cases(audit: Audit) -> Bools:
    reviewed = audit.findings.reviewed
    return np.zeros(len(audit.table), bool) if reviewed is None else reviewed


def build_audit(judge: Judge[Any, Any], reviewed: Any) -> Audit:
    with blocks_own_the_cores():
        fit, judged = judge.judge(reviewed)
    warn_of_reviews(judged, judge.classes)
    if not judged.reliable:
        warn(judge.words.no_verdict, NoVerdictWarning)
    model, found = judge.learn(fit, judged)
    columns = found.columns() | judge.more_columns(fit, found)
    if found.reviewed is not None:
        columns["reviewed"] = found.reviewed
    columns |= judge.last_columns(found)
    has_rate = found.reliable or found.reviewed is not None
    return Audit(
        table=pd.DataFrame(columns, judge.index),
        reliable=found.reliable,
        noise_range=found.noise_range,
        noise_rate=float(np.nanmean(columns["p_wrong"] * found.counted)) if has_rate else np.nan,
        copies=copies_table(judge.training),
        classes=found.classes,
        trained=model,
        kind=judge.words.kind,
        annotators=judge.annotators(judged),
        reviewers=judge.reviewers(judged),
        judge=judge,
        findings=found,
    )
