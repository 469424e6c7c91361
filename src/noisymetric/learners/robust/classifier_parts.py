"""A classifier's fit to rows that are read in parts. It learns from a sample of them.

Every other row is then judged where it lies, by a model that has seen neither it nor its group.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from noisymetric.columns.cells import Cells
from noisymetric.columns.frames import Table, is_frame
from noisymetric.columns.informative import group_names, repeated_id
from noisymetric.columns.kinds import is_counter, may_count_rows
from noisymetric.core.arrays import Floats, Ints, to_numpy
from noisymetric.core.parts import Finish, Parts, is_lazy
from noisymetric.core.passes import collect_over_rows
from noisymetric.core.validation import check_finite, check_rng
from noisymetric.engine.classes.unseen import Scored, find_for_every_row, row_scorer
from noisymetric.learners.base import checked_rows, start_fit
from noisymetric.learners.robust.classifier_fit import (
    Classifier,
    LabelFit,
    finisher,
    fit_labels,
    learn_labels,
    settle,
)
from noisymetric.learners.robust.table_model import id_columns
from noisymetric.supervision.copies import row_keys
from noisymetric.supervision.labels import UNLABELLED
from noisymetric.supervision.proba import check_proba
from noisymetric.supervision.reviews import check_reviewed_labels
from noisymetric.supervision.sampling import draw_sample, with_all_rows
from noisymetric.supervision.splits import check_split, in_training
from noisymetric.supervision.training import check_groups, check_weights, labels_with_gaps


def _checked(check: Callable[[Any], Any], among: str, block: Any, rows: Ints) -> Floats:
    """An error names the row of the whole, or says among which rows it counts."""
    if isinstance(block, np.ndarray) and block.dtype.kind == "f":
        check_finite(block, rows=rows)
    try:
        return to_numpy(check(block))
    except ValueError as error:
        raise type(error)(f"Among {among.format(rows[0])}: {error}") from error


def _as_features(model: Classifier, finish: Finish, block: Any, rows: Ints) -> Floats:
    among = "some rows of X from row {:,} on"
    return _checked(partial(checked_rows, model), among, finish(block, rows), rows)


def _without(names: list[str], block: Any, _: Ints) -> Any:
    return block.loc[:, [str(name) not in names for name in block.columns]]


def _possible_counters(model: Classifier, sample: Any) -> list[str]:
    """The features of a table that may count its rows."""
    if model.encoder_ is None or not is_frame(sample):
        return []
    columns = Table.of(sample).columns
    return [n for n in columns if n in model.encoder_.kinds_ and may_count_rows(columns[n])]


def _whole_columns(parts: Parts, names: set[str]) -> dict[str, Cells]:
    """A sample cannot show whether a column counts the rows, or whether its ids repeat."""
    if not names:
        return {}
    blocks = parts.map(
        lambda block: {n: c for n, c in Table.of(block).columns.items() if n in names}
    )
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _scores_and_keys(score: Callable[..., tuple[Any, ...]], X: Floats, *known: Any) -> Any:
    return *score(X, *known), row_keys(X)


def fit_in_parts(
    model: Classifier,
    X: Any,
    y: Any,
    groups: Any,
    sample_weight: Any,
    proba: Any,
    reviewed: Any,
    split: Any = None,
) -> LabelFit:
    """As `fit_labels`, for whatever `Parts.of` takes."""
    parts = Parts.of(X)
    n, split = len(parts), check_split(split, parts)
    (classes, codes), weights = labels_with_gaps(y, n), check_weights(sample_weight, n)
    used = (codes != UNLABELLED) & (weights > 0) & (True if split is None else in_training(split))
    check_reviewed_labels(reviewed, classes, n)
    proba = None if proba is None else check_proba(proba, classes, n, np.flatnonzero(used))
    named = check_groups(groups, n)
    sample, stands_for = draw_sample(used, codes, named, check_rng(model.random_state))
    rows = parts[sample]
    checked = _checked(partial(start_fit, model), "a sample of the rows of X", rows, sample)
    ids = [*id_columns(model, rows)] if groups is None else []
    cells = _whole_columns(parts, {*ids, *(doubtful := _possible_counters(model, rows))})
    if counters := [name for name in doubtful if is_counter(name, cells[name])]:
        parts = replace(parts, finish=partial(_without, counters))
        return fit_in_parts(model, parts, y, groups, sample_weight, proba, reviewed, split)
    seen = np.where(used, codes, UNLABELLED)
    if ids and (name := repeated_id(Table({n: cells[n] for n in ids}), seen)) is not None:
        groups = group_names(cells[name])
        return fit_in_parts(model, parts, y, groups, sample_weight, proba, reviewed, split)

    own = named[sample], weights[sample] * stands_for, None if proba is None else proba[sample]
    host, training, learned, aside = learn_labels(model, checked, classes, codes[sample], *own)
    model.metric_ = finisher(model, host, training)().metric_
    reader = copy.copy(model)
    reader.classes_ = classes
    finish = partial(_as_features, reader, parts.finish)
    features = replace(parts, finish=finish, width=host.shape[1])
    score = partial(_scores_and_keys, row_scorer(learned, training.labels.shares, n))
    known = [codes] + ([] if proba is None else [proba])
    *scores, keys = collect_over_rows(score, features, *known, width=max(len(classes), 256))
    whole = replace(training, given=codes, split=split)
    whole = with_all_rows(training, sample, host, whole, keys, used)
    found = find_for_every_row(Scored(*scores).__getitem__, whole, learned)
    settle(model, found, learned, training.labels)
    return LabelFit(model, features, whole, found, aside, learned.alike, keys)


def fitter_for(X: Any) -> Callable[..., LabelFit]:
    return fit_in_parts if is_lazy(X) else fit_labels
