"""Columns that give the label away.

One that was made from the labels predicts the wrong ones too, and so hides them. The sign is a
column that alone fixes a class, on rows where all the others together are sure of another.
"""

import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict

from noisymetric.columns.cells import quote
from noisymetric.columns.column import Column
from noisymetric.columns.kinds import CATEGORY, NUMBER, PICTURE, TEXT, VECTOR
from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.rows import spread_sample
from noisymetric.core.warn import warn

ROWS = 2000
"""How many rows are looked at, which bounds the time."""
LEAST_ROWS = 20
"""A smaller class is not tested: some column gives it a range to itself by chance."""
SLIPS = 0.02
"""A column fixes a class if it errs on at most this share of it, as after a few corrections."""
GAPS = 0.25
"""One value on at most this share of the rows, such as a gap, may stand for any class."""
LEAST_HIDDEN = 5
"""The others must be sure of this many labels that they contradict. They err on a few anywhere."""
SURE_SHARE = 0.25
"""Wrong labels fall on the surer half of the rows about half the time, and overlap hardly does."""
MAIN_WAY, SURE_EACH_WAY = 0.4, 0.2
"""Overlap with one of many classes shows in one direction only. So a direction, into the class or
out of it, with the first share of the contradictions needs the second on its own surer half."""
MOST_WRONG = 0.35
"""Where the others confuse two classes outright, about half of the sure rows look wrong."""
LEAST_AUC = 0.7
"""Below this the others say too little to take a column's place."""


@dataclass(frozen=True)
class Block:
    """Where a column of the user's is in the encoded matrix."""

    name: str
    at: slice
    kind: str = NUMBER
    marks_gaps: bool = False


Finder: TypeAlias = Callable[[Floats, list[Block], Collection[str]], list[Block]]
"""From a matrix, its blocks and the names of those to keep: the blocks that give the label away."""


def blocks_of(columns: Sequence[Column] | None, names: Sequence[str] | None, d: int) -> list[Block]:
    """From an encoder's ``columns``, or else one for each of ``d`` plain numbers."""
    if columns is None:
        return [Block(str(name), slice(j, j + 1)) for j, name in enumerate(names or range(d))]
    ends = np.cumsum([one.width for one in columns]).tolist()
    return [
        Block(one.name, slice(end - one.width, end), one.kind, one.marks_gaps)
        for one, end in zip(columns, ends, strict=True)
    ]


@dataclass(frozen=True)
class _Fixing:
    block: Block
    fixed: Bools
    misses: Ints
    """Both for each class."""
    repeats: bool


def _misses(predicted: Ints, codes: Ints, counted: Bools, c: int) -> Ints:
    """For each class, the rows that are wrongly left out of it or put in it."""
    wrong = counted & (predicted != codes)
    return np.bincount(np.append(codes[wrong], predicted[wrong]), minlength=c)


def _key(block: Block, X: Floats) -> Floats:
    """One number for each row's cell, which is equal where the cells are."""
    values = X[:, block.at].astype(np.float64)
    if block.kind == CATEGORY:
        return np.asarray(values @ np.random.default_rng(0).random(values.shape[1])).round(6)
    return np.where(block.marks_gaps & (values[:, -1] > 0), np.inf, values[:, 0])


def find_repeats(X: Floats, said: Iterable[Ints], blocks: list[Block]) -> list[Block]:
    """The columns that are one of ``said`` over again, in any spelling."""
    patterns = {pd.factorize(codes)[0].tobytes() for codes in said if np.any(codes != codes[:1])}
    return [one for one in blocks if pd.factorize(_key(one, X))[0].tobytes() in patterns]


def _alone(block: Block, X: Floats, codes: Ints, c: int) -> tuple[Ints, bool]:
    """The `_misses` of one column on held-out rows; and whether its values often repeat."""
    key, every = _key(block, X), np.ones(len(X), bool)
    if block.kind == TEXT:
        values = X[:, block.at].astype(np.float64)
        predicted = cross_val_predict(RidgeClassifier(), values, codes, cv=KFold(5))
        return _misses(predicted, codes, every, c), True
    # Each row is predicted by the one before it in the column's order, so a class that has a
    # range to itself is missed only at the two ends.
    order = np.argsort(key)  # the rows are shuffled, so ties fall at random
    level = np.cumsum(np.append(False, key[order][1:] != key[order][:-1]))
    codes, predicted, sizes = codes[order], np.roll(codes[order], 1), np.bincount(level)
    worst = np.argmax(np.bincount(level, predicted != codes) * (sizes <= GAPS * len(X)))
    counted = (level != worst) | (sizes[worst] > GAPS * len(X))
    tested = np.bincount(codes, counted, c) >= (1 - 2 * GAPS) * np.bincount(codes, minlength=c)
    misses = np.maximum(_misses(predicted, codes, counted, c) - 2, 0)
    whole = np.maximum(_misses(predicted, codes, every, c) - 2, 0)
    return np.where(tested, misses, whole), bool(sizes.max() >= LEAST_ROWS)


def _hides(proba: Floats, inside: Bools, misses: int, measured: bool) -> bool:
    """Whether the others, with their ``proba`` of a class, would find mistakes in it. Against a
    column that may be ``measured``, those must look like wrong labels and not like overlap: they
    do not keep to the rows in doubt, and they are the exception."""
    says = proba > 0.5
    low, high = (np.median(proba[part]) if part.any() else 0.5 for part in (~says, says))
    wrong, sure = says != inside, (proba <= low) | (proba >= high)
    ways = [way for way in (wrong & says, wrong & ~says) if way.sum() > MAIN_WAY * wrong.sum()]
    in_doubt = any(sure[way].mean() < SURE_EACH_WAY for way in ways)
    usual = np.sum(wrong & sure & says) >= MOST_WRONG * np.sum(sure & says)
    if measured and (in_doubt or usual or np.sum(wrong & sure) < SURE_SHARE * wrong.sum()):
        return False
    return bool(wrong.sum() >= 3 * misses + LEAST_HIDDEN and np.sum(wrong & sure) >= LEAST_HIDDEN)


def find_giveaways(
    codes: Ints, X: Floats, blocks: list[Block], keep: Collection[str]
) -> list[Block]:
    """The `Finder` for labels. A code below 0 is no label."""
    known, rng = np.flatnonzero(codes >= 0), np.random.default_rng(0)
    rows = rng.permutation(known[spread_sample(len(known), ROWS)])
    _, _, codes, sizes = np.unique_all(codes[rows])
    if len(blocks) < 2 or len(sizes) < 2 or sizes.max() < LEAST_ROWS:
        return []
    X, fixing = X[rows], []
    for block in blocks:
        if block.name not in keep and block.kind not in (VECTOR, PICTURE):
            misses, repeats = _alone(block, X, codes, len(sizes))
            if (fixed := (misses <= SLIPS * sizes) & (sizes >= LEAST_ROWS)).any():
                fixing.append(_Fixing(block, fixed, misses, repeats))

    among = np.zeros(X.shape[1], bool)
    among[np.r_[tuple(block.at for block in blocks)]] = True

    @cache
    def held_out(columns: tuple[int, ...]) -> Floats:
        forest = RandomForestClassifier(60, min_samples_leaf=3, oob_score=True, random_state=0)
        return np.asarray(forest.fit(X[:, columns], codes).oob_decision_function_)

    found = []
    for one in fixing:
        # Columns that fix the same class would vouch for each other, so all are left out.
        others, classes = among.copy(), np.flatnonzero(one.fixed)
        for other in fixing:
            others[other.block.at] = not other.fixed[classes].any()
        if not others.any():
            continue
        proba = held_out(tuple(np.flatnonzero(others).tolist()))
        hidden = [
            k for k in classes if _hides(proba[:, k], codes == k, one.misses[k], not one.repeats)
        ]
        if any(roc_auc_score(codes == k, proba[:, k]) >= LEAST_AUC for k in hidden):
            found.append(one.block)
        elif hidden and len(fixing) == 1:
            _warn_of(one.block, "It stays, since the others say too little to check it.")
    return found


def _warn_of(block: Block, outcome: str) -> None:
    warn(
        f"The column {block.name!r} gives the label away. If it was made from the labels, it "
        f"hides their mistakes. {outcome}"
    )


def to_set_aside(find: Finder, X: Floats, blocks: list[Block], keep: list[str]) -> list[Block]:
    """What ``find`` finds, with a notice of each."""
    if unknown := [name for name in keep if name not in ["*", *(one.name for one in blocks)]]:
        raise ValueError(f"There is no feature {quote(unknown)} to keep.")
    found = [] if "*" in keep else find(X, blocks, keep)
    for block in found:
        flag = shlex.join(["--keep-columns", block.name])
        _warn_of(block, f"It is set aside; {flag} puts it back, or keep_columns= in Python.")
    return found
