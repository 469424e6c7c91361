"""Marked pairs, clicks and triplets as lessons for an encoder. The first row of each is a query."""

from typing import Any

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.predict.search.queries import Queries, match_graph
from noisymetric.supervision.copies import equal_rows
from noisymetric.supervision.pairs import check_pairs, decode_marks, mean_marks
from noisymetric.supervision.reviews import check_reviewed_marks, read_answers
from noisymetric.supervision.triplets import check_triplets, has_repeat, marks_of_triplets
from noisymetric.tasks.pairs.judge import audit_pairs
from noisymetric.tasks.triplets.judge import audit_triplets
from noisymetric.tuning.lesson import Lesson, MatchDrill, check_enough, hold_out


def _divide(
    links: Ints, U: Floats, usable: Bools, rng: np.random.Generator
) -> tuple[Ints, Bools, Bools, Ints]:
    """The links, with one row for each distinct text; which of them compare anything; which are
    learned from; and the queries that are held out."""
    valid, links = usable[links].all(axis=1), equal_rows(U)[links]
    valid &= ~has_repeat(links)
    if not valid.any():
        raise TooLittleDataError("Nothing is compared: no pair or triplet joins different texts.")
    asks = np.isin(np.arange(len(U)), links[valid, 0])
    held = hold_out(rng.permutation(len(U)), asks)
    return links, valid, valid & ~held[links].any(axis=1), np.flatnonzero(held)


def _corrected(given: Bools, reviewed: Any) -> Bools:
    """With the last answer of a person in the place of each mark that has one."""
    marks = given.copy()
    if (reviews := check_reviewed_marks(reviewed, len(given))) is not None:
        for answers in reviews[~reviews.by_model], reviews[reviews.final]:
            marks[answers.case] = answers.value
    return marks


def _reviews_of(taught: Bools, reviewed: Any) -> pd.DataFrame | None:
    if reviewed is None:
        return None
    answers = read_answers(reviewed, len(taught), "pair")
    item = answers["item"].to_numpy(int)
    return answers.assign(item=np.cumsum(taught)[item] - 1)[taught[item]]


def _by_click_rate(pairs: Ints, clicked: Bools) -> tuple[Bools, Bools]:
    """The first showing of each pair; and whether the pair is clicked at least half as often as its
    query's best. Even the right document is often passed over."""
    log = pd.DataFrame({"query": pairs[:, 0], "item": pairs[:, 1], "clicked": clicked})
    rate = log.groupby(["query", "item"])["clicked"].transform("mean")
    match = (rate > 0) & (2 * rate >= rate.groupby(log["query"]).transform("max"))
    return ~log.duplicated(["query", "item"]).to_numpy(), match.to_numpy()


def _with_chance_pairs(pairs: Ints, marks: Bools, rng: np.random.Generator) -> tuple[Ints, Bools]:
    """A log of clicks alone shows no pair that differs. Most queries and documents that meet by
    chance do, and the audit allows for the others."""
    if not marks.all():
        return pairs, marks
    drawn = np.column_stack([pairs[:, 0], rng.permutation(pairs[:, 1])])
    drawn = drawn[~has_repeat(drawn)]
    return np.vstack([pairs, drawn]), np.append(marks, np.zeros(len(drawn), bool))


def _negatives(pairs: Ints, differs: Bools, rng: np.random.Generator) -> Ints:
    """For each pair, a row that ``differs`` from its query; or else the pair's own second."""
    known = pairs[differs][np.argsort(pairs[differs, 0], kind="stable")]
    start, end = (np.searchsorted(known[:, 0], pairs[:, 0], side) for side in ("left", "right"))
    drawn = np.append(known[:, 1], 0)[rng.integers(start, np.maximum(end, start + 1))]
    return np.where(end > start, drawn, pairs[:, 1])


def teach_pairs(
    pairs: Any,
    similar: Any,
    U: Floats,
    usable: Bools,
    rng: np.random.Generator,
    *,
    annotators: Any = None,
    reviewed: Any = None,
) -> Lesson:
    pairs = check_pairs(pairs, len(U))
    given = np.ones(len(pairs), bool) if similar is None else decode_marks(similar, len(pairs))
    pairs, valid, taught, asked = _divide(pairs, U, usable, rng)
    if annotators is None and reviewed is None:
        first, given = _by_click_rate(pairs := pairs[valid], given[valid])
        valid, taught = first, taught[valid] & first
    said = _corrected(given, reviewed)
    distinct, share = mean_marks(pairs[valid], said[valid], len(U))
    check_enough(queries := Queries.by_marks(asked, pairs[valid][distinct], share, len(U)))

    judged, marks = _with_chance_pairs(pairs[taught], given[taught], rng)
    own, n = pairs[taught], int(taught.sum())
    if annotators is not None:
        annotators = np.append(annotators[taught], ["(chance)"] * (len(judged) - n))
    reviews = _reviews_of(taught, reviewed)
    audit = audit_pairs(U, judged, marks, annotators=annotators, reviewed=reviews, random_state=rng)
    p_wrong = audit.table["p_wrong"].to_numpy()[:n]
    same = np.where(given[taught], 1 - p_wrong, p_wrong)
    # Doubt takes a mark out, and only a person turns one round: the raw model may be blind.
    match, differs = same * said[taught], (same < 0.5) & ~said[taught]
    triplets = np.column_stack([own, _negatives(own, differs, rng)])
    return Lesson(
        MatchDrill(triplets, match, match_graph(own, 1.0 * ~differs, len(U))),
        queries,
        len(np.unique(pairs[valid, 0])),
        audit,
        float(np.mean(p_wrong > 0.5)),
        lambda adapter: adapter.fit_pairs(U, judged, np.append(said[taught], marks[n:])),
        (pairs, said),
    )


def teach_triplets(
    triplets: Any,
    U: Floats,
    usable: Bools,
    rng: np.random.Generator,
    *,
    annotators: Any = None,
    reviewed: Any = None,
) -> Lesson:
    triplets, valid, taught, asked = _divide(check_triplets(triplets, len(U)), U, usable, rng)
    said = _corrected(np.ones(len(triplets), bool), reviewed)
    marks = marks_of_triplets(triplets[valid], 1.0 * said[valid], len(U))
    check_enough(queries := Queries.by_marks(asked, *marks, len(U)))

    own, who = triplets[taught], None if annotators is None else annotators[taught]
    reviews = _reviews_of(taught, reviewed)
    audit = audit_triplets(U, own, annotators=who, reviewed=reviews, random_state=rng)
    p_wrong = audit.table["p_wrong"].to_numpy()
    own = np.where(said[taught, None], own, own[:, [0, 2, 1]])
    right = np.where(said[taught], 1 - p_wrong, p_wrong)
    pairs, nearer = marks_of_triplets(own, right, len(U))
    matches = match_graph(pairs, 1.0 * (nearer > 0.5), len(U))
    return Lesson(
        MatchDrill(own, right, matches),
        queries,
        len(np.unique(triplets[valid, 0])),
        audit,
        float(np.mean(p_wrong > 0.5)),
        lambda adapter: adapter.fit_triplets(U, own, who),
        (triplets, said),
    )
