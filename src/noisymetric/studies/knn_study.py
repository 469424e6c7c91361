"""The classification study (Zeng et al. 2019, section 5.1), on any labelled tables."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.validation import check_features
from noisymetric.evaluation.knn import check_foldable, fit_fold, noisy_folds, predict_fold
from noisymetric.learners.base import Learner
from noisymetric.noise.simulate import NoiseKind
from noisymetric.studies.methods import Entry
from noisymetric.studies.runner import Source, Trial, fingerprint
from noisymetric.studies.workers import Outcome

LEVELS = (0, 5, 10, 15, 20, 25, 30)
REPEATS = 20
_SMALL = 20_000
"""Cells of a table on which a trial takes less time than sending it to a worker is worth."""


@dataclass(frozen=True)
class Table:
    X: Floats
    codes: Ints


def prepare(
    table: Table, kind: NoiseKind, level: int, n_pairs: int | None, seed: int, repeat: int
) -> Callable[[Entry], Outcome]:
    """One repeat of the cross-validation, as `knn_accuracy` runs it, for any method."""
    X, codes = table.X, table.codes
    folds = noisy_folds(X, codes, level / 100, kind, n_pairs, [seed, repeat])

    def trial(entry: Entry) -> Outcome:
        correct, seconds, stopped = 0, 0.0, 0
        for fold in folds:
            model = entry.build(fold.seed)
            start = time.thread_time()
            fit_fold(model, X, fold)
            seconds += time.thread_time() - start
            stopped += isinstance(model, Learner) and (not getattr(model, "converged_", True))
            correct += int(np.sum(predict_fold(model, X, fold) == codes[fold.test]))
        return {
            "accuracy": 100 * correct / len(codes),
            "seconds": seconds / len(folds),
            "unconverged": stopped / len(folds),
        }

    return trial


def plan(
    datasets: dict[str, tuple[Any, Any]],
    entries: Sequence[Entry],
    kinds: Sequence[str],
    levels: Sequence[int],
    repeats: int,
    seed: int,
    n_pairs: int | None = None,
) -> list[Trial]:
    """Every method on every named ``(X, y)``, kind and level of noise (in percent), and repeat."""
    sources = {}
    for name, (X, y) in datasets.items():
        X = np.asarray(check_features(X))
        codes = check_foldable(y, len(X))
        sources[name] = Source(fingerprint(X, codes), partial(Table, X, codes), X.size < _SMALL)
    return [
        Trial(
            {"dataset": name, "noise": kind, "level": level, "repeat": repeat},
            entry,
            sources[name],
            prepare,
            (kind if level else "uniform", level, n_pairs, seed, repeat),
        )
        for repeat, kind, level, name, entry in product(
            range(repeats), kinds, levels, sources, entries
        )
    ]
