"""Learning a model from a file."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from noisymetric.audit import audit_pairs
from noisymetric.core.arrays import Bools
from noisymetric.io.labels import typed_labels
from noisymetric.io.pairs import MarkedPairs
from noisymetric.learners.catalog import CLASSIFIER
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.report.copies import Copies
from noisymetric.workflows.compare import Comparison, compare_on_labels, compare_on_pairs
from noisymetric.workflows.decided import Decided, Tally, optional_decisions, tally
from noisymetric.workflows.inputs import Contents, Decimal, Encoding, Missing, Reading, Supervision
from noisymetric.workflows.methods import check_device, choose_method, on_device
from noisymetric.workflows.paths import File, check_outputs, check_suffix, optional_path

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FitResult:
    model: Any
    """The fitted estimator, which knows the file's column names and medians."""
    method: str
    serves: tuple[str, ...]
    """The commands that take the model."""
    noise_rate: float | None
    """The expected share of wrong labels or marks, if the method estimates it."""
    drawn_pair_noise_rate: float | None
    """Instead, where the method drew pairs from the labels: the share of wrong ones among those."""
    held_out: Comparison | None
    not_compared: str | None
    """Why ``held_out`` is None."""
    contents: Contents
    reliable: bool | None
    """Whether the features say enough to judge the labels. Like the next two, None for a distance
    alone."""
    noise_range: tuple[float, float] | None
    copies: Copies | None
    tally: Tally | None = None
    """Of the decisions; None without any."""
    learned_from_reviews: bool = False
    """Whether they also taught the model how the other labels or marks go wrong."""
    one_sided: bool = False
    """Whether they cover too little of the list to narrow ``noise_range``."""


def _fit_labels(
    model: Any, X: Any, corrected: Any, decided: Decided, rows: Bools, groups: Any
) -> Any:
    """Only the classifier learns from reviews. Another method gets the corrected labels."""
    given = decided.data.y[rows]
    names = np.unique(
        np.append(corrected, given[given != ""]) if is_classifier(model) else corrected
    )
    typed = typed_labels(names)

    def as_typed(labels: Any) -> Any:
        return typed[np.searchsorted(names, labels)]

    def with_gaps(labels: Any) -> Any:
        known, values = labels.astype(bool), np.full(len(labels), None, object)
        values[known] = as_typed(labels[known])
        return values

    if not is_classifier(model):
        model.fit(X, as_typed(corrected))
    elif decided.reviewed is None:
        model.fit(X, as_typed(given), groups=groups)
    else:
        model.fit(X, with_gaps(given), groups=groups, reviewed=with_gaps(decided.reviewed[rows]))
    if typed is not names:
        model._record_class_names(names[np.unique(typed, return_index=True)[1]])
    return model


def _fit_pairs(model: Any, X: Any, decided: Decided, corrected: MarkedPairs, seed: int) -> Any:
    if decided.marked is None or decided.reviewed is None or not isinstance(model, ReKISSME):
        return model.fit_pairs(X, corrected.pairs, corrected.similar)
    pairs, similar = decided.marked.pairs, decided.marked.similar
    return audit_pairs(X, pairs, similar, random_state=seed, reviewed=decided.reviewed).model


def fit_file(
    table: File,
    *,
    output: File | None = None,
    label: str | None = None,
    label_file: File | None = None,
    pairs: File | None = None,
    group: str | None = None,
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
    """Learn a distance and compare it with Euclidean distance, as ``noisymetric fit`` does."""
    reading = Reading(id, ignore, features, missing, encoding, decimal, sheet)
    supervision = Supervision(label, optional_path(label_file), optional_path(pairs), group)
    chosen = choose_method(method, for_pairs=pairs is not None)
    check_outputs([output], [table, pairs, label_file, decisions])
    check_suffix(output, (".npz",))
    blank = chosen.build(seed)
    check_device(device, blank)
    read = optional_decisions(decisions, encoding, id)
    columns = Encoding(kinds, text_model, picture_model, device)
    decided = Decided.of(*supervision.read(table, reading, columns), read)
    # All but the fit itself sees the checked labels or marks in the place of the given ones.
    data, marked = decided.corrected()
    predicts = marked is None and chosen.embeds and not metric_only
    if predicts:
        blank = CLASSIFIER.build(seed, metric=blank)

    groups = None if marked is not None else data.groups_at(data.has_label)

    _log.info("Fitting %s", chosen.name)
    if marked is None:
        X, y = data.labelled()
        model = _fit_labels(clone(blank), on_device(X, device), y, decided, data.has_label, groups)
    else:
        model = _fit_pairs(clone(blank), on_device(data.X, device), decided, marked, seed)
    data.record_in(model)
    if marked is None:
        data.warn_of_giveaways(model.posterior_.likeliest() if predicts else y, data.has_label)

    held_out, not_compared = None, None
    try:
        if marked is None:
            held_out = compare_on_labels(blank, X, y, seed, device, groups)
        else:
            held_out = compare_on_pairs(blank, data.X, marked.pairs, marked.similar, seed, device)
    except ValueError as error:
        not_compared = str(error)
    if output is not None:
        model.save(output)

    rate = model.noise_rate_ if predicts or chosen.robust else None
    drew_pairs = marked is None and not predicts and chosen.pairs
    ids = data.row_names()[1][data.rows]
    counts = tally(decided.by_row.values())
    return FitResult(
        model=model,
        method=chosen.name,
        serves=("predict",) * predicts + ("transform",) * chosen.embeds + ("search",),
        noise_rate=None if drew_pairs else rate,
        drawn_pair_noise_rate=rate if drew_pairs else None,
        held_out=held_out,
        not_compared=not_compared,
        contents=Contents.of(data, marked),
        reliable=bool(model.reliable_) if predicts else None,
        noise_range=tuple(model.noise_range_.tolist()) if predicts else None,
        copies=Copies.of(model.judged_.training, ids[data.has_label]) if predicts else None,
        tally=counts,
        learned_from_reviews=bool(counts and counts.reviewed)
        and (predicts or bool(marked and chosen.robust)),
        one_sided=predicts and model.judged_.one_sided,
    )
