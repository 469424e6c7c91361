"""The stages of a matcher's fit, which an audit and a review also go through."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Bools, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.validation import check_rng
from noisymetric.core.warn import warn
from noisymetric.learners.matching.binding import Remembered
from noisymetric.learners.matching.codes import CODES
from noisymetric.learners.matching.distance import Distances
from noisymetric.learners.matching.evidence import DISTANCE, Measured, Scored
from noisymetric.learners.matching.fields import TextField
from noisymetric.learners.matching.linking import records_for, similarities
from noisymetric.learners.matching.records import Records, field_kinds
from noisymetric.learners.matching.training import FirstStep, MarkedFeatures, MatchWeights
from noisymetric.supervision.marks import Marks
from noisymetric.supervision.pairs import Votes, check_marked_pairs, merge_votes

if TYPE_CHECKING:
    from noisymetric.learners.matching.matcher import Matcher


def start_fit(model: "Matcher", records: Any, sources: Any, duplicates_in: Any) -> Records:
    table = Table.of(records)
    model.__dict__.pop("weights_", None)
    model.kinds_ = field_kinds(table, model._encoder(model.kinds)._chosen_kinds())
    model.coded_ = [name for name, kind in model.kinds_.items() if kind in CODES]
    read = records_for(model, table, sources, duplicates_in)
    model.fields_ = {name: TextField.of(texts) for name, texts in read.texts.items()}
    model.metric_, model.reviewed_, model.had_sources_ = None, None, len(read.sources.once) > 1
    return read


def _learn_distance(model: "Matcher", records: Records, votes: Votes) -> Distances | None:
    if not (names := records.roles.measured):
        return None
    encoder = model._encoder({name: model.kinds_[name] for name in names})
    try:
        found = Distances.learn(encoder, records.table, votes, check_rng(model.random_state))
    except TooLittleDataError as error:
        if not (records.roles.texts or records.roles.codes):
            raise
        warn(f"No distance is learned on the columns that are not text. {error}")
        return None
    model.metric_ = found.metric
    return found


def measure(model: "Matcher", records: Records, asked: Ints, learned: Distances | None) -> Measured:
    """It sets the model's scales."""
    embedding = learned.embedding if learned else None
    scored, fields, rows = Scored.of(records, asked, embedding), [], []
    for field, _, values in similarities(model, records, scored, embedding):
        if learned is not None and field == DISTANCE:
            values[scored.asked] = learned.held_out
        fields.append(field)
        rows.append(values)
    if not (rows and len(scored.pairs)):
        raise ValueError("The records have nothing to compare: no two have anything in common.")
    model.scales_ = [*map(scored.scale_of, rows)]
    return Measured.of(scored, rows, fields, model.scales_)


def _with_marks(
    model: "Matcher", read: Records, pairs: Ints, same: Bools, annotators: Any, distance: bool
) -> MarkedFeatures:
    votes = merge_votes(pairs, same, read.table.n_rows)
    marks = Marks.of(votes.position, same.astype(np.intp), annotators, "pair")
    learned = _learn_distance(model, read, votes) if distance else None
    return MarkedFeatures(measure(model, read, votes.pairs, learned), votes.pairs, marks)


def measure_decided(model: "Matcher", read: Records, pairs: Ints, same: Bools) -> MarkedFeatures:
    """As in the review that made the decisions, which learns no distance, unless the records have
    vectors or nothing else."""
    roles = read.roles
    return _with_marks(
        model, read, pairs, same, None, roles.embedded or not (roles.texts or roles.codes)
    )


def measure_marked(
    model: "Matcher",
    records: Any,
    pairs: Any,
    similar: Any,
    annotators: Any,
    sources: Any,
    duplicates_in: Any,
) -> MarkedFeatures:
    """Start to fit ``model``: all but its weights."""
    read = start_fit(model, records, sources, duplicates_in)
    pairs, same = check_marked_pairs(pairs, similar, read.table.n_rows)
    if (barred := same & (read.sources.settled(pairs) == 0)).any():
        warn(
            f"Pair {barred.argmax()} (counting from 0) is marked as a match, but its records "
            f"have one source. Such marks count as wrong; there are {barred.sum():,}."
        )
    return _with_marks(model, read, pairs, same, annotators, True)


def fit_weights(
    started: "Matcher", marked: MarkedFeatures, first: FirstStep, standing: Ints
) -> "Matcher":
    """A copy with weights. ``standing`` holds what people have decided of each distinct pair."""
    model, binding = copy.copy(started), marked.binding(standing)
    rng = check_rng(model.random_state)
    model.weights_ = MatchWeights(marked.fit_entities(first, standing, rng))
    known = Remembered(marked.measured.scored.keys[binding.pairs], binding.same)
    model.reviewed_ = known if len(binding.same) else None
    model.pair_proba_ = first[1].proba[marked.marks.item]
    model.noise_rate_ = float(np.abs(model.pair_proba_ - marked.marks.given).mean())
    return model
