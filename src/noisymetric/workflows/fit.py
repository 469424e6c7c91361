"""Learning a model from a file."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from noisymetric.audit import Audit, audit_pairs, audit_votes
from noisymetric.core.arrays import Bools
from noisymetric.io.pairs import MarkedPairs
from noisymetric.learners.catalog import CLASSIFIER
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.report.copies import Copies
from noisymetric.workflows.class_names import ClassNames
from noisymetric.workflows.compare import Comparison, compare_on_labels, compare_on_pairs
from noisymetric.workflows.contents import Contents
from noisymetric.workflows.decided import Decided, Tally, optional_decisions, tally
from noisymetric.workflows.inputs import Supervision
from noisymetric.workflows.methods import check_device, choose_method, on_device
from noisymetric.workflows.paths import File, check_outputs, check_suffix
from noisymetric.workflows.reading import Decimal, Encoding, Missing, Reading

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
    reviews: int = 0
    """How many checked labels or marks taught the model how the others go wrong."""
    one_sided: bool = False
    """Whether they cover too little of the list to narrow ``noise_range``."""
    crowd: Audit | None = None
    """The audit that the model has learned from, if the annotators are known."""


def _fit_labels(
    model: Any, X: Any, corrected: Any, decided: Decided, rows: Bools, groups: Any
) -> Any:
    """Only the classifier learns from reviews. Another method gets the corrected labels."""
    given = decided.data.y[rows]
    names = ClassNames.of(corrected, given if is_classifier(model) else ())
    if not is_classifier(model):
        model.fit(X, names.typed(corrected))
    elif decided.reviewed is None:
        model.fit(X, names.typed(given), groups=groups)
    else:
        reviewed = names.with_gaps(decided.reviewed[rows])
        model.fit(X, names.with_gaps(given), groups=groups, reviewed=reviewed)
    return names.record_in(model)


def _fit_votes(model: Any, decided: Decided, seed: int, device: str | None) -> tuple[Any, Audit]:
    """The classifier is the audit's own. Another method learns the consensus."""
    data, reviewed, crowd = decided.data, decided.reviewed, decided.data.crowd
    assert crowd is not None
    if not data.X.shape[1]:
        raise ValueError(f"{data.sheet.path} has no column to learn from. audit needs none.")
    names = ClassNames.of(crowd.classes, () if reviewed is None else reviewed)
    classes, codes = np.unique(names.typed(crowd.classes), return_inverse=True)
    audit = audit_votes(
        on_device(data.X, device),
        crowd.recoded(classes, codes),
        metric=model.metric if is_classifier(model) else None,
        random_state=seed,
        groups=data.groups_at(slice(None)),
        reviewed=None if reviewed is None else names.with_gaps(reviewed),
    )
    if is_classifier(model):
        return names.record_in(audit.model), audit
    rows = data.has_label | audit._reviewed
    model.fit(on_device(data.X[rows], device), audit.table["likeliest"].to_numpy()[rows])
    return names.record_in(model), audit


def _audit_pairs(X: Any, decided: Decided, seed: int) -> Audit:
    marked = decided.marked
    assert marked is not None
    options: dict[str, Any] = {"annotators": marked.annotators, "reviewed": decided.reviewed}
    return audit_pairs(X, marked.pairs, marked.similar, random_state=seed, **options)


def _fit_pairs(
    model: Any, X: Any, decided: Decided, corrected: MarkedPairs, seed: int
) -> tuple[Any, Audit | None]:
    """Only Re-KISSME learns from reviews and annotators. Another method gets the corrected marks,
    or the annotators' consensus."""
    robust = isinstance(model, ReKISSME)
    if corrected.annotators is None and (decided.reviewed is None or not robust):
        return model.fit_pairs(X, corrected.pairs, corrected.similar), None
    audit = _audit_pairs(X, decided, seed)
    marks = audit.table["likeliest"].to_numpy()
    return audit.model if robust else model.fit_pairs(X, corrected.pairs, marks), audit


def fit_file(
    table: File,
    *,
    output: File | None = None,
    label: str | None = None,
    label_file: File | None = None,
    pairs: File | None = None,
    group: str | None = None,
    annotator: Sequence[str] = (),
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
    """Learn a distance and compare it with Euclidean distance, as ``noisymetric fit`` does."""
    reading = Reading(id, ignore, features, missing, encoding, decimal, sheet)
    supervision = Supervision.of(label, label_file, pairs, group, annotator, votes, gold)
    chosen = choose_method(method, for_pairs=pairs is not None)
    check_outputs([output], [table, *supervision.files, decisions])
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
    audit = None
    if marked is not None:
        model, audit = _fit_pairs(clone(blank), on_device(data.X, device), decided, marked, seed)
    else:
        X, y = data.labelled()
        if data.crowd is not None:
            model, audit = _fit_votes(clone(blank), decided, seed, device)
            classes = audit.table["likeliest"].to_numpy()[data.has_label]
        else:
            model = _fit_labels(
                clone(blank), on_device(X, device), y, decided, data.has_label, groups
            )
            classes = model.posterior_.likeliest() if predicts else y
        data.warn_of_giveaways(classes, data.has_label)
    data.record_in(model)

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

    rate = audit.noise_rate if audit else model.noise_rate_ if predicts or chosen.robust else None
    drew_pairs = marked is None and not predicts and chosen.pairs and audit is None
    ids = data.row_names()[1][data.rows][slice(None) if audit else data.has_label]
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
        copies=Copies.of(model.judged_.training, ids) if predicts else None,
        tally=tally(decided.by_row.values()),
        reviews=decided.n_reviewed if predicts or audit else 0,
        one_sided=audit._one_sided if audit else predicts and model.judged_.one_sided,
        crowd=audit if audit and audit.annotators is not None else None,
    )
