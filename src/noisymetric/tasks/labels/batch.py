"""Checking a new batch by what a fitted classifier learned."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import entr, rel_entr
from sklearn.utils.validation import check_is_fitted

from noisymetric.columns.roles import take_roles
from noisymetric.core.arrays import Floats, Ints, to_numpy
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.passes import collect_over_rows
from noisymetric.engine.audit import Audit, build_audit
from noisymetric.engine.classes.batches import judge_batch
from noisymetric.engine.classes.changes import shifted_shares, swapped_classes
from noisymetric.engine.classes.concluding import findings_of, witnesses
from noisymetric.engine.classes.strays import new_strays, remoteness_of_new
from noisymetric.engine.classes.verdicts import Verdicts
from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.judge import index_of
from noisymetric.engine.problems import Problem
from noisymetric.engine.reliability import LEAST_SHARE, noise_floor
from noisymetric.learners.base import checked_rows
from noisymetric.learners.robust.classifier import RobustMetricClassifier
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.latent_classes import calibration_sample
from noisymetric.supervision.labels import UNLABELLED
from noisymetric.supervision.order import Order
from noisymetric.supervision.shapes import refuse_collections
from noisymetric.supervision.training import gather_training
from noisymetric.tasks.labels.fixed import FixedJudge, every_row
from noisymetric.tasks.labels.spellings import with_new_classes
from noisymetric.wording import count, first_few

_WEAK_MODEL = {
    "no_verdict": "The model learned too little about its classes to judge these labels.",
    "what_might_help": "Fit it on better features or on more rows, or review some of the batch.",
}
_FOREIGN_ROWS = {
    "no_verdict": "Most rows have a class that the model does not know, or are strays.",
    "what_might_help": "Check that this is the right model, and the right column of labels.",
}


def _judge(
    model: RobustMetricClassifier, X: Floats, given: Ints, spared: Ints
) -> tuple[Verdicts, Floats | None, bool]:
    """Also the probability that each row is a stray, and whether the model can judge at all."""
    ensemble, sizes = model.ensemble_, model.transition_.counts.sum(axis=1) + 1
    shares = sizes / sizes.sum()
    verdicts = judge_batch(
        lambda at: ensemble(X[at]), given, shares, model.twins_, spared, noise=model.transition_
    )
    # A model of votes, or an old file, does not say whether its features were of any use. One that
    # learned nothing gives every row the classes' shares.
    gain = rel_entr(ensemble(X[calibration_sample(len(X), len(shares))]), shares).sum(axis=1)
    if not getattr(model, "reliable_", True) or gain.mean() <= LEAST_SHARE * entr(shares).sum():
        return verdicts, None, False
    if ensemble.usual is None:  # the model is too old to say
        return verdicts, None, True
    remote, best = collect_over_rows(
        lambda rows: remoteness_of_new(ensemble, rows, ensemble.logits(rows)),
        X,
        width=max(len(shares), 256),
    )
    return verdicts, new_strays(ensemble, remote, best, given, verdicts, spared), True


class BatchJudge(FixedJudge):
    """``names`` are the model's classes as the audit is to spell them."""

    def __init__(
        self, model: RobustMetricClassifier, X: Any, y: NDArray[Any], names: NDArray[Any]
    ) -> None:
        rows = to_numpy(checked_rows(model, X))
        if len(y) != len(rows):
            raise ValueError(f"X has {len(rows)} rows, but y has {len(y)} labels.")
        classes, given, place = with_new_classes(y, names)
        if not (known := given != UNLABELLED).any():
            raise ValueError("No row has a label, so there is nothing to check. Use predict.")
        try:
            training = gather_training(rows, classes, given, None, None)
        except TooLittleDataError:
            training = every_row(classes, given)
        if model.order is not None:
            training = training.on_scale(Order.of(model.order).respelled(model.classes_, names))
        # As the model numbers its classes. To it a new class is no label, and nor is one that only
        # its test split had.
        codes, item = pd.Index(place).get_indexer(given), training.item
        spared = np.empty(0, int) if model.spared_ is None else model.spared_
        unlearned = spared[model.transition_.counts.sum(axis=0)[spared] == 0]
        codes[np.isin(codes, unlearned)] = UNLABELLED
        self.model, self.names, self.is_new = model, classes[place], known & (codes == UNLABELLED)
        first = np.unique(item, return_index=True)[1]
        verdicts, p_stray, able = _judge(model, rows[first], codes[first], spared)

        verdicts = verdicts[item]
        p_stray = None if p_stray is None else p_stray[item] * ~self.is_new
        posterior = Posterior(place[verdicts.posterior.classes], verdicts.posterior.proba)
        verdicts = replace(verdicts, posterior=posterior, support=verdicts.support * ~self.is_new)
        foreign = self.is_new | (p_stray is not None and p_stray > 0.5)
        # The floor does not count on strays: a row may be remote and yet have the right label.
        found = findings_of(
            training,
            verdicts.sparing(self.is_new, given),
            p_stray,
            bool(able and foreign[known].mean() <= 0.5),
            np.union1d(given[self.is_new], place[spared]),
        )
        self.words = replace(self.words, **_FOREIGN_ROWS if able else _WEAK_MODEL)  # type: ignore[misc]
        super().__init__(training, found, index_of(X))

    def learn(self, fit: None, found: ClassFindings) -> tuple[Any, ClassFindings]:
        return self.model, found

    def changes(self, found: ClassFindings) -> dict[str, pd.DataFrame]:
        """The tables of a `BatchAudit`. Copies count once, as they did in training."""
        names, sizes = np.unique(found.classes[found.given[self.is_new]], return_counts=True)
        new = pd.DataFrame({"label": names, "rows": sizes})
        rows, place = self.training.rows, found.codes_of(self.names)
        rows = rows[~(self.is_new | found.stray)[rows] & found.reliable]
        counts = found.posterior[rows].counts(found.given[rows], len(found.classes))
        counts, before = counts[place][:, place], self.model.transition_
        return {
            "new_classes": new.sort_values(
                "rows", ascending=False, kind="stable", ignore_index=True
            ),
            "shifts": shifted_shares(self.names, counts, before.counts),
            "swaps": swapped_classes(self.names, counts, before),
        }

    def problems(self, found: ClassFindings) -> list[Problem]:
        new, shifts, swaps = self.changes(found).values()
        unknown, moved = int(new["rows"].sum()), (shifts["batch"] - shifts["training"]).abs().sum()
        names = first_few([repr(str(label)) for label in new["label"]])
        traded = [
            f"{p:.0%} of {str(a)!r} is labelled {str(b)!r}" for a, b, _, p in swaps.to_numpy(object)
        ]
        shifted = [
            f"{str(k)!r} went from {p:.0%} to {q:.0%}" for k, p, q in shifts.to_numpy(object)
        ]
        return [
            *super().problems(found),
            Problem(
                "New classes",
                unknown,
                f"{count(unknown, 'row')} with a label that the model does not know: {names}",
                "Their labels are not judged. Mend the names, or fit the model again with them.",
                new,
            ),
            Problem(
                "Swapped classes",
                round(swaps["count"].sum()),
                first_few(traded, "; ", 3),
                "Look for a changed table of codes, or a changed guideline.",
                swaps,
            ),
            Problem(
                "Shifted shares",
                math.ceil(moved / 2 * found.known.sum()),
                first_few(shifted, "; ", 3),
                "No label is wrong for that. Check that the batch was drawn as you meant it to be.",
                shifts,
            ),
        ]


@dataclass(frozen=True, eq=False, repr=False)
class BatchAudit(Audit):
    """What `check` returns: an `Audit` of a batch, and how that differs from the training data.

    Its `model` is the one that was given, which reviews do not change.

    Attributes
    ----------
    new_classes : DataFrame
        Each `label` that the model does not know, with its number of `rows`. Those are not judged.
    swaps : DataFrame
        Each `true` class that is `given` another label more often than its own, with the `count`
        of such rows and their `share` of the class. A swap of two classes makes two rows.
    shifts : DataFrame
        The `label` of each class whose share has changed beyond chance, with that share in
        `training` and in the `batch`. They are shares of the true classes.
    """

    new_classes: pd.DataFrame
    shifts: pd.DataFrame
    swaps: pd.DataFrame

    @property
    def strays(self) -> pd.DataFrame | None:
        """The rows of `table` that are of no class. None if the model cannot tell."""
        return self.table[self.table["stray"]] if "stray" in self.table else None

    def passes(self, rate: float) -> bool:
        """Whether the batch gets through a gate that allows this share of wrong labels.

        Parameters
        ----------
        rate : float
            From 0 to below 1.

        Returns
        -------
        bool
            False if the lower end of `noise_range`, which allows for chance, is above `rate`.
            Until reviews give an interval, rows of new classes do not count toward that share, and
            a batch also fails without a verdict, or with more than that share of strays.
        """
        check_rate("rate", rate)
        (low, high), known = self.noise_range, self.table["given"].notna().to_numpy()
        if high < 1 or not self.reliable:
            return bool(high < 1 and low <= rate)
        assert isinstance(self.findings, ClassFindings)
        strays = noise_floor(1.0 * self.findings.stray[known], witnesses(self.judge.item[known]))
        judged = 1 - self.new_classes["rows"].sum() / known.sum()
        return bool(low <= rate * judged and strays[0] <= rate)

    def review(self, reviewed: Any) -> "BatchAudit":
        """As `Audit.review`."""
        return as_batch(super().review(reviewed))

    @property
    def noise_matrix(self) -> Floats:
        """As `Audit.noise_matrix`: the batch's own."""
        return replace(self, trained=None).noise_matrix if self.model else super().noise_matrix


def check_rate(name: str, rate: float) -> None:
    if not 0 <= rate < 1:
        raise ValueError(f"{name} is a share from 0 to below 1, such as 0.1 for 10%; got {rate!r}.")


def as_batch(audit: Audit) -> BatchAudit:
    assert isinstance(audit.judge, BatchJudge) and isinstance(audit.findings, ClassFindings)
    return BatchAudit(**vars(audit), **audit.judge.changes(audit.findings))


def check(model: Any, X: Any, y: Any, *, reviewed: Any = None) -> BatchAudit:
    """Judge the labels of a new batch by what a fitted classifier learned.

    An audit of the batch alone cannot see that two classes have traded names; this can. The noise
    and the classes' shares are fitted to the batch. See `docs/check.md`.

    Parameters
    ----------
    model : RobustMetricClassifier
        Fitted, loaded, or an audit's `model`. It is not changed, and must not have learned from
        these rows.
    X : array, sparse matrix, table, list of texts or Hugging Face data set
        The batch, with the columns that the model was fitted on.
    y : array of shape (n,), or the name of a column of X
        The class of each row. None or NaN marks a row without one, which gets a suggestion.
    reviewed : array or table, optional
        The checked true label of some rows: see `Audit.review`.

    Returns
    -------
    BatchAudit
        An `Audit` with a row for each row of `X`. Its `passes` is the gate.

    Examples
    --------
    >>> import noisymetric as nm
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(300, centers=[[0, 0], [8, 8], [0, 8]], random_state=0)
    >>> model = nm.RobustMetricClassifier(random_state=0).fit(X[:200], y[:200])
    >>> nm.check(model, X[200:], y[200:]).passes(0.05)
    True
    >>> swapped = nm.check(model, X[200:], 2 - y[200:])
    >>> swapped.passes(0.05), sorted(swapped.swaps["true"])
    (False, [0, 2])
    """
    if not isinstance(model, RobustMetricClassifier):
        raise ValueError(
            "check needs a fitted RobustMetricClassifier, such as the model of an audit of labels "
            f"or votes, or what load reads; got {type(model).__name__}."
        )
    check_is_fitted(model)
    X, y, _ = take_roles(X, y)
    if y is None:
        raise ValueError("check needs the batch's labels, y. Without them, use predict.")
    labels = np.array(y, object) if isinstance(y, list | tuple) else to_numpy(y)
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.ndim != 1:
        raise ValueError(f"y must hold one label for each row, but its shape is {labels.shape}.")
    refuse_collections(labels, "y")
    return as_batch(build_audit(BatchJudge(model, X, labels, model.classes_), reviewed))
