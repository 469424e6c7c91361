"""Learning a model from a file."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from noisymetric.io.labels import typed_labels
from noisymetric.learners.catalog import CLASSIFIER
from noisymetric.report.copies import Copies
from noisymetric.workflows.compare import Comparison, compare_on_labels, compare_on_pairs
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


def fit_file(
    table: File,
    *,
    output: File | None = None,
    label: str | None = None,
    label_file: File | None = None,
    pairs: File | None = None,
    group: str | None = None,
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
    check_outputs([output], [table, pairs, label_file])
    check_suffix(output, (".npz",))
    blank = chosen.build(seed)
    check_device(device, blank)
    data, marked = supervision.read(
        table, reading, Encoding(kinds, text_model, picture_model, device)
    )
    predicts = marked is None and chosen.embeds and not metric_only
    if predicts:
        blank = CLASSIFIER.build(seed, metric=blank)

    groups = None if marked is not None else data.groups_at(data.has_label)
    grouping = {"groups": groups} if predicts else {}

    _log.info("Fitting %s", chosen.name)
    if marked is None:
        X, y = data.labelled()
        typed = typed_labels(y)
        model = clone(blank).fit(on_device(X, device), typed, **grouping)
        if typed is not y:
            model._record_class_names(y[np.unique(typed, return_index=True)[1]])
    else:
        model = clone(blank).fit_pairs(on_device(data.X, device), marked.pairs, marked.similar)
    data.record_in(model)
    if marked is None:
        data.warn_of_giveaways(model.posterior_.likeliest() if predicts else typed, data.has_label)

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
    )
