"""Learning a model from a file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.base import clone

from noisymetric.audit import Audit
from noisymetric.io.formats import holds_pictures
from noisymetric.learners.catalog import ADAPTER, CLASSIFIER, MATCHER, Method
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.learners.robust.triplet_metric import TripletMetric
from noisymetric.report.copies import Copies
from noisymetric.workflows.compare import (
    Comparison,
    compare_matcher,
    compare_on_labels,
    compare_on_pairs,
    compare_on_triplets,
)
from noisymetric.workflows.contents import Contents
from noisymetric.workflows.decided import Decided, Tally, optional_decisions, tally
from noisymetric.workflows.inputs import Supervision
from noisymetric.workflows.learning import learn_labels, learn_pairs, learn_votes
from noisymetric.workflows.methods import check_device, on_device
from noisymetric.workflows.paths import File, check_outputs, check_suffix
from noisymetric.workflows.reading import Decimal, Encoding, Missing, Reading
from noisymetric.workflows.records import audit_marked, decisions_as_marks
from noisymetric.workflows.triplets import TripletJob


@dataclass(frozen=True, eq=False)
class FitResult:
    """What `fit_file` returns.

    Attributes
    ----------
    model : estimator
        The fitted model, which knows the file's column names and medians.
    method : str
        The name of the method that was used.
    serves : tuple of str
        The commands that take the model, such as `"predict"` and `"search"`.
    noise_rate : float or None
        The estimated share of wrong labels or marks. None if the method does not estimate it.
    drawn_pair_noise_rate : float or None
        In its place, if the method drew pairs or triplets from the labels: the share of wrong ones.
    held_out : Comparison or None
        The scores of the `learned` and the `euclidean` distance on data that was set aside, with a
        `verdict`.
    not_compared : str or None
        Why `held_out` is None.
    contents : Contents
        What was read: the numbers of `rows` and `features`, the columns `left_out`, and more.
    reliable : bool or None
        Whether the features say enough to judge the labels. None unless the model is a classifier.
    noise_range : (float, float) or None
        A low and a high estimate of the share of wrong labels. Likewise only for a classifier.
    copies : Copies or None
        The rows that repeat another, as in `AuditResult`. Likewise only for a classifier.
    tally : Tally or None
        How many labels the decisions `reviewed`, `changed` and `removed`. None without decisions.
    reviews : int
        How many checked labels or marks taught the model how the others go wrong.
    one_sided : bool
        Whether those cover too little of the list to narrow `noise_range`.
    crowd : Audit or None
        The audit that the model has learned from, if the annotators are known.
    """

    model: Any
    method: str
    serves: tuple[str, ...]
    noise_rate: float | None
    drawn_pair_noise_rate: float | None
    held_out: Comparison | None
    not_compared: str | None
    contents: Contents
    reliable: bool | None
    noise_range: tuple[float, float] | None
    copies: Copies | None
    tally: Tally | None = None
    reviews: int = 0
    one_sided: bool = False
    crowd: Audit | None = None


def _result(
    model: Any,
    method: Method,
    contents: Contents,
    audit: Audit | None,
    compare: Callable[[], Comparison],
) -> FitResult:
    """Of a distance alone."""
    try:
        held_out, not_compared = compare(), None
    except ValueError as error:
        held_out, not_compared = None, str(error)
    embeds = model.metric_ is not None if method is MATCHER else method.embeds
    serves = ["match"] * (method is MATCHER) + ["transform"] * embeds
    return FitResult(
        model=model,
        method=method.name,
        serves=(*serves, *["search"] * (embeds or method is not MATCHER)),
        noise_rate=audit.noise_rate if audit else model.noise_rate_ if method.robust else None,
        drawn_pair_noise_rate=None,
        held_out=held_out,
        not_compared=not_compared,
        contents=contents,
        reliable=None,
        noise_range=None,
        copies=None,
        one_sided=bool(audit and audit._one_sided),
        crowd=audit if audit and audit.annotators is not None else None,
    )


def _from_labels(
    decided: Decided, method: Method, metric_only: bool, seed: int, device: str | None
) -> FitResult:
    # All but the fit itself sees the checked labels in the place of the given ones.
    data, blank, audit = decided.corrected()[0], method.build(seed), None
    (X, y), rows, groups = data.labelled(), data.has_label, data.groups_at(data.has_label)
    if predicts := method.embeds and not metric_only and method is not ADAPTER:
        blank = CLASSIFIER.build(seed, metric=blank)
    if data.crowd is not None:
        model, audit = learn_votes(clone(blank), decided, seed, device)
        classes = audit.table["likeliest"].to_numpy()[rows]
    else:
        model = learn_labels(clone(blank), on_device(X, device), y, decided, rows, groups)
        classes = model.posterior_.likeliest() if predicts else y
    data.warn_of_giveaways(classes, rows)
    data.record_in(model)
    compare = partial(compare_on_labels, blank, X, y, seed, device, groups)
    result = replace(
        _result(model, method, Contents.of(data), audit, compare),
        tally=tally(decided.by_row.values()),
        reviews=decided.n_reviewed if predicts or audit else 0,
    )
    if not predicts:
        if audit is None and isinstance(model, ReKISSME | TripletMetric):
            return replace(result, noise_rate=None, drawn_pair_noise_rate=result.noise_rate)
        return result
    ids = data.row_names()[1][data.rows][slice(None) if audit else rows]
    return replace(
        result,
        serves=("predict", *result.serves),
        noise_rate=model.noise_rate_,
        reliable=bool(model.reliable_),
        noise_range=tuple(model.noise_range_.tolist()),
        copies=Copies.of(model.judged_.training, ids),
        one_sided=model.judged_.one_sided,
    )


def _from_pairs(decided: Decided, method: Method, columns: Encoding, seed: int) -> FitResult:
    (data, marked), device = decided.corrected(), columns.device
    assert marked is not None
    marks = data.X, marked.pairs, marked.similar, seed
    audit: Audit | None
    if data.as_records:
        audit, method = audit_marked(decided, columns, seed), MATCHER
        model, compare = audit.model, partial(compare_matcher, audit, *marks)
    else:
        model, audit = learn_pairs(
            method.build(seed), on_device(data.X, device), decided, marked, seed
        )
        compare = partial(compare_on_pairs, method.build(seed), *marks, device)
    data.record_in(model)
    result = _result(model, method, Contents.of(data, marked), audit, compare)
    counts = tally(decided.by_row.values())
    return replace(result, tally=counts, reviews=decided.n_reviewed if audit else 0)


def _from_triplets(job: TripletJob, method: Method, seed: int) -> FitResult:
    model, audit = job.fit(method.build(seed), seed)
    job.data.record_in(model)
    compare = partial(compare_on_triplets, method.build(seed), job.data.X, job.given.triplets, seed)
    return _result(model, method, job.contents, audit, compare)


def fit_file(
    table: File,
    *,
    output: File | None = None,
    label: str | None = None,
    label_file: File | None = None,
    pairs: File | None = None,
    group: str | None = None,
    annotator: Sequence[str] = (),
    source: str | None = None,
    keep_case: bool = False,
    triplets: File | None = None,
    votes: File | None = None,
    gold: str | None = None,
    decisions: File | None = None,
    method: str | None = None,
    metric_only: bool = False,
    seed: int = 0,
    device: str | None = None,
    kinds: Mapping[str, str] | None = None,
    text_model: str | None = None,
    picture_model: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    features: Sequence[str] = (),
    missing: Missing = None,
    encoding: str = "utf-8",
    decimal: Decimal = None,
    sheet: str | None = None,
) -> FitResult:
    """Learn a model from a file, and test its distance against Euclidean distance.

    This is `noisymetric fit`, and the keywords are named like its flags.

    Parameters
    ----------
    table : path
        A CSV, Excel, Parquet or NumPy file with a row for each item, or a folder of pictures.
    output : path, optional
        The model file to write, such as `model.npz`.
    label : str, optional
        The column that holds the labels.
    label_file, pairs, triplets, votes, annotator, gold, group, source, keep_case
        Other things to learn from, and how to read them: see `docs/command-line.md`.
    decisions : path, optional
        The decisions of a review, from which the model learns: see `docs/review.md`.
    method : str, optional
        What learns the distance: see `docs/choosing.md`. The default is `"latent-kissme"` for
        labels, `"re-kissme"` for pairs (`"matcher"` if the table has text) and `"triplets"` for
        triplets.
    metric_only : bool
        With labels, learn only the distance and no classifier. Such a model holds no training rows,
        and cannot predict.
    seed : int
        The same seed gives the same result.
    kinds, text_model, picture_model, device
        How columns become numbers, and on which PyTorch device: see `docs/columns.md`.
    id, ignore, features, missing, encoding, decimal, sheet
        How files are read: see `docs/file-formats.md`.

    Returns
    -------
    FitResult
        The `model`, its estimate of the noise, and the comparison as `held_out`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from noisymetric import workflows
    >>> kg = np.r_[np.linspace(3, 6, 15), np.linspace(20, 30, 15)]
    >>> pets = pd.DataFrame({"kg": kg, "pet": ["cat"] * 15 + ["dog"] * 15})
    >>> pets.to_csv("pets.csv", index=False)
    >>> result = workflows.fit_file("pets.csv", label="pet", metric_only=True, output="model.npz")
    >>> result.method, result.serves
    ('latent-kissme', ('transform', 'search'))
    """
    reading = Reading(id, ignore, features, missing, encoding, decimal, sheet)
    supervision = Supervision.of(
        label,
        label_file,
        pairs,
        group,
        annotator,
        votes,
        gold,
        source=source,
        keep_case=keep_case,
        triplets=triplets,
    )
    # Decisions alone are the marks of a review of proposed pairs.
    only_decisions = (
        supervision.is_blank and decisions is not None and not holds_pictures(Path(table))
    )
    supervision, chosen = supervision.for_method(method)
    check_outputs([output], [table, *supervision.files, decisions])
    check_suffix(output, (".npz",))
    check_device(device, chosen.build(seed))
    read = optional_decisions(decisions, encoding, id)
    columns = Encoding(kinds, text_model, picture_model, device)
    if supervision.triplets is not None:
        if decisions is not None:
            raise ValueError("Triplets take no --decisions.")
        result = _from_triplets(TripletJob.read(table, supervision, reading, columns), chosen, seed)
    else:
        if only_decisions and read.of_pairs:
            if supervision.matching is False:
                raise ValueError("Decisions alone fit a matcher. Leave out --method.")
            ends = replace(supervision, matching=True).read_ends(table, reading, columns)
            decided = decisions_as_marks(ends, read)
        else:
            decided = Decided.of(*supervision.read(table, reading, columns), read)
        if decided.marked is None:
            result = _from_labels(decided, chosen, metric_only, seed, device)
        else:
            result = _from_pairs(decided, chosen, columns, seed)
    if output is not None:
        result.model.save(output)
    return result
