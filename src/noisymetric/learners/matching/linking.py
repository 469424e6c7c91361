"""Putting a fitted matcher to work on some records."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.warn import warn
from noisymetric.learners.matching.binding import Binding, contradiction
from noisymetric.learners.matching.evidence import DISTANCE, Measured, Scored, closeness
from noisymetric.learners.matching.linkage import Linkage
from noisymetric.learners.matching.partners import CERTAIN
from noisymetric.learners.matching.records import Records, Roles, Similarity, with_fields
from noisymetric.learners.matching.sources import Sources
from noisymetric.wording import count

if TYPE_CHECKING:
    from noisymetric.learners.matching.matcher import Matcher

_log = logging.getLogger(__name__)

NO_PAIRS = np.empty((0, 2), np.int64)


def records_for(model: "Matcher", table: Table, sources: Any, duplicates_in: Any) -> Records:
    roles = Roles.of(model.kinds_, model.coded_, model.text_model is not None)
    known = Sources.of(sources, duplicates_in, table.n_rows)
    records = Records(with_fields(table, model.kinds_), roles, known)
    copies = (records.first_copy != np.arange(table.n_rows)) & known.once[known.codes]
    if copies.any() and model.kinds_.keys() <= table.columns.keys():
        warn(
            f"{count(int(copies.sum()), 'record')} cannot be told from an earlier one of the same "
            "source, so a partner of either is in doubt. If they are duplicates, say which source "
            "has them, with --duplicates-in or duplicates_in=."
        )
    return records


def similarities(
    model: "Matcher", records: Records, scored: Scored, embedding: Floats | None
) -> Iterator[Similarity]:
    _log.info("Comparing %s pairs of records", f"{len(scored.pairs):,}")
    yield from records.similarities(model.fields_, scored.pairs)
    if embedding is not None:
        yield DISTANCE, "learned", closeness(embedding, scored.pairs)


def warn_of_contradictions(binding: Binding, n: int, names: NDArray[Any] | None) -> None:
    if chains := binding.contradictions(n):
        said = "; ".join(contradiction(chain, names) for chain in chains)
        warn(f'Decisions contradict each other, and "different" is followed: {said}.')


def _compare(
    model: "Matcher", records: Records, reviewed: Any, asked: Ints
) -> tuple[Binding, Scored, Iterator[Similarity]]:
    """The pairs that bind are asked for last."""
    if model.weights_.second is not None:
        warn(
            "This matcher is from an earlier release. It gives many false links if fewer records "
            "have a partner than in its training. Fit it again."
        )
    if model.had_sources_ and len(records.sources.once) == 1:
        warn(
            "The matcher learned from records of several sources, and may miss many matches "
            "without them. Give the sources, or fit a matcher on this table alone."
        )
    binding = Binding.of(reviewed, n := records.table.n_rows)
    if model.reviewed_ is not None:
        binding = model.reviewed_.among(records.keys).before(binding, n)
    embedding = None if model.metric_ is None else model.transform(records.table)
    scored = Scored.of(records, np.vstack([asked, binding.pairs]), embedding)
    return binding, scored, similarities(model, records, scored, embedding)


def measure_again(model: "Matcher", records: Records, asked: Ints) -> tuple[Measured, Binding]:
    """For a review of a fitted ``model``'s result."""
    if model.weights_.second is not None:
        raise ValueError("This matcher is from an earlier release. Fit it again, to review it.")
    binding, scored, found = _compare(model, records, None, asked)
    fields, _, values = zip(*found, strict=True)
    return Measured.of(scored, [*values], [*fields], model.scales_), binding


def link_records(
    model: "Matcher",
    table: Any,
    sources: Any,
    duplicates_in: Any,
    reviewed: Any,
    asked: Ints = NO_PAIRS,
    names: NDArray[Any] | None = None,
) -> Linkage:
    """``asked`` are scored besides the candidates. A warning calls the records by ``names``."""
    check_is_fitted(model)
    records = records_for(model, Table.of(table), sources, duplicates_in)
    binding, scored, found = _compare(model, records, reviewed, asked)
    warn_of_contradictions(binding, scored.n, names)
    weights = model.weights_.first.astype(np.float32)
    z = weights[-1] + weights[4 * len(model.scales_) : -1].sum() * scored.within
    for at, (scale, (*_, values)) in enumerate(zip(model.scales_, found, strict=True)):
        z += weights[4 * at : 4 * at + 4] @ scored.features(values, scale)
    evidence = scored.spread(np.append(np.zeros(len(asked)), CERTAIN * (2 * binding.same - 1.0)))
    return Linkage(scored, model.weights_.log_odds(scored, z, evidence), binding)
