"""Rows outside the training split that copy a row in it.

A near copy is far closer to one training row than to the next, or it is a text with a few of that
row's words changed. How close chance comes shows among the training rows themselves: short queries
that were written apart often differ in a single word, and headlines hardly ever.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.index import nearest_roughly
from noisymetric.core.rows import prepare, spread_sample
from noisymetric.supervision.copies import FALSE_SHARE, are_copies, equal_rows, first_alike

NO_LEAK = -1
WIDEST_GAP = 0.25
"""The distance to a near copy, as a share of that to the next row."""
CHANGED, BY_CHANCE, FEW_WORDS = (0.07, 0.25), 0.005, 2
"""The share of its words that may change in a text: within these bounds, as much as lets only so
many training rows pass for each other's copies. Past the lower bound, only a few words may."""
LEAST_LETTERS = 12
"""In a shorter text, one other letter makes another word and no typing slip."""
_CANDIDATES, _CHANCE_ROWS, _TAIL = 5, 2000, 10


def _gap(squared: Floats) -> Floats:
    first, second = squared[:, :2].T
    return np.asarray(np.sqrt(first / np.maximum(second, 1e-30)) + 1e-9)


def _beyond_chance(gaps: Floats, by_chance: Floats) -> Bools:
    """The smallest ``gaps``, as far as chance explains at most `FALSE_SHARE` of them."""
    tail = (known := np.sort(by_chance))[:_TAIL]
    # Below the few smallest, a gap's probability falls as a power of it (Hill's estimator).
    power = 1 / max(np.log(tail[-1] / tail).mean(), 0.1)
    ranks = len(tail) * np.minimum(gaps / tail[-1], 1) ** power
    chance = np.maximum(np.searchsorted(known, gaps, "right"), ranks) / len(known)
    rising = np.sort(chance)
    passing = rising[rising * len(gaps) <= FALSE_SHARE * np.arange(1, len(gaps) + 1)]
    return np.asarray((chance <= passing.max(initial=-1)) & (gaps <= WIDEST_GAP))


def _is_slip(a: str, b: str) -> bool:
    """Whether one letter was changed, added or dropped, or two were swapped."""
    if abs(len(a) - len(b)) > 1 or len(a) < LEAST_LETTERS:
        return False
    at = next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(a) - 1)
    a, b = a[at:], b[at:]
    slip = a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:] or a == b[:-1]
    return slip and not (a[:1] + b[:1]).strip().isdigit()


def changed_share(first: str, second: str) -> float:
    """Of the words of two texts. Case, punctuation and a single typing slip do not count."""
    a, b = (re.findall(r"\w+", text.casefold()) or [text] for text in (first, second))
    if a == b or _is_slip(" ".join(a), " ".join(b)):
        return 0.0
    # The same words in another order count as one change.
    longest = max(len(a), len(b))
    changed = max(longest - (Counter(a) & Counter(b)).total(), 1)
    return changed / longest if changed <= max(FEW_WORDS, CHANGED[0] * longest) else 1.0


def _changes(rows: Ints, near: Ints, texts: Sequence[Any], others: Sequence[Any]) -> Floats:
    """Between each of ``rows`` and those ``near`` it. It is 1 unless the ``others`` are equal."""

    def change(row: int, other: int) -> float:
        share = max(changed_share(str(cells[row]), str(cells[other])) for cells in texts)
        alike = share <= CHANGED[1] and all(str(c[row]) == str(c[other]) for c in others)
        return share if alike and row != other else 1.0

    return np.array(
        [[change(row, other) for other in its] for row, its in zip(rows, near, strict=True)]
    )


def exact_leaks(keys: Ints, X: Floats, learned: Bools, tested: Bools) -> Ints:
    """For each ``tested`` row, the first ``learned`` one that it equals beyond chance. ``X`` may be
    a sample of the rows that have these ``keys``."""
    equal, first = first_alike(keys), np.full(len(keys), NO_LEAK)
    values, at = np.unique(equal[learned], return_index=True)
    first[values] = np.flatnonzero(learned)[at]
    found = first[equal]
    beyond_chance = are_copies(float(np.mean(found[tested] != NO_LEAK)), X, len(keys))
    return np.where(tested & beyond_chance, found, NO_LEAK)


def find_leaks(
    X: Floats,
    learned: Bools,
    tested: Bools,
    original: Ints,
    texts: Sequence[Any],
    others: Sequence[Any],
) -> Ints:
    """For each ``tested`` row, a ``learned`` one that it copies, or `NO_LEAK`.

    ``original`` joins the copies among those. ``texts`` and ``others`` are the columns of the rows
    as they were written, if some hold text.
    """
    seen, new = np.unique(original[learned]), np.flatnonzero(tested)
    asked, n = np.append(new, seen[spread_sample(len(seen), _CHANCE_ROWS)]), len(new)
    Z = prepare(X).collect(lambda Z: (Z.astype(np.float32),))[0]
    squared, near = nearest_roughly(Z[seen], _CANDIDATES, Z[asked])
    # A training row's nearest is itself.
    near, is_near = seen[near], _beyond_chance(_gap(squared[:n]), _gap(squared[n:, 1:]))
    found = np.where(is_near, near[:n, 0], NO_LEAK)
    if texts:
        least = (changes := _changes(asked, near, texts, others)).min(axis=1)
        most = np.clip(np.quantile(np.where(least > 0, least, 1)[n:], BY_CHANCE), *CHANGED)
        found = np.where(least[:n] < most, near[np.arange(n), changes[:n].argmin(axis=1)], found)
    leak_of = exact_leaks(equal_rows(X), X, learned, tested)
    leak_of[new] = np.where(leak_of[new] == NO_LEAK, found, leak_of[new])
    return leak_of
