"""What an audit says of splits: their rates, their leaks, and classes that training lacks."""

from typing import Any

import numpy as np
import pandas as pd

from noisymetric.columns.cells import quote
from noisymetric.columns.frames import Table
from noisymetric.columns.kinds import TEXT
from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.parts import Parts
from noisymetric.engine.audit import Audit, reviewed_cases
from noisymetric.engine.classes.concluding import witnesses
from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.problems import Problem
from noisymetric.engine.reliability import noise_floor
from noisymetric.engine.reviews.interval import USEFUL_WIDTH
from noisymetric.supervision.leaks import NO_LEAK, exact_leaks, find_leaks
from noisymetric.supervision.training import Training
from noisymetric.tasks.models import Contest
from noisymetric.wording import count


def _rate(audit: Audit, rows: Bools) -> tuple[float, float, float]:
    """The rate and its range, among the ``rows`` of a split that have a label."""
    if not rows.any():
        return np.nan, 0.0, 1.0
    now = audit.table["p_wrong"].to_numpy() * audit.findings.counted
    doubts = audit.judge.first_doubt[rows], now[rows]
    rate, n = float(doubts[1].mean()), witnesses(audit.judge.item[rows])
    if reviewed_cases(audit)[rows].any() and isinstance(audit.findings, ClassFindings):
        # The labels are a model like any other, whose true accuracy the reviews measure.
        stray = audit.table["stray"]
        labels = audit.table["given"].astype(object).mask(stray | ~rows).to_numpy()
        found = Contest.of(audit, {"labels": labels}, "*").table.iloc[0]
        # Unreviewed strays may be right or wrong.
        share, low, high = stray[rows].mean(), 1 - found["high"], 1 - found["low"]
        if high - low <= USEFUL_WIDTH:
            return rate, min((1 - share) * low, rate), max(share + (1 - share) * high, rate)
    if not audit.reliable:
        return np.nan, 0.0, 1.0
    return rate, *min(noise_floor(doubt, n) for doubt in doubts)


def split_table(audit: Audit) -> pd.DataFrame:
    table, known = audit.table, audit.table["given"].notna().to_numpy()
    by_split = table.groupby("split", sort=False)
    rates = [_rate(audit, known & (table["split"] == n).to_numpy()) for n, _ in by_split]
    counts = by_split[[k for k in ("suspect", "stray", "leak") if k in table]].sum().add_suffix("s")
    ranges = pd.DataFrame(rates, counts.index, ["noise_rate", "low", "high"])
    return pd.concat([by_split.size().rename("rows"), ranges, counts], axis=1)


def leak_sources(
    X: Floats | Parts,
    training: Training,
    table: Table | None,
    kinds: dict[str, str],
    set_aside: list[str],
    kept: Bools | bool,
    keys: Ints | None = None,
) -> Ints:
    """For each row outside the training split, its copy in it, or `NO_LEAK`."""
    if not (tested := ~training.learnable & kept).any():
        return np.full(len(X), NO_LEAK)
    if isinstance(X, Parts):
        assert keys is not None
        return exact_leaks(keys, X[training.rows], training.learnable & kept, tested)
    used = {n: c for n, c in (table.columns if table else {}).items() if n in kinds}
    texts = [cells for name, cells in used.items() if kinds[name] == TEXT]
    others = [c for n, c in used.items() if kinds[n] != TEXT and n not in set_aside]
    return find_leaks(X, training.learnable & kept, tested, training.original, texts, others)


def split_columns(training: Training, leak_of: Ints) -> dict[str, Any]:
    if training.split is None:
        return {}
    leak = leak_of != NO_LEAK
    return {
        "split": training.split,
        "leak": leak,
        "leak_of": pd.arrays.IntegerArray(leak_of, ~leak),
    }


def leaks(training: Training, leak_of: Ints) -> Problem:
    assert training.split is not None
    at, given = np.flatnonzero(leak_of != NO_LEAK), training.given
    ends = given[at], given[leak_of[at]]
    differs = (ends[0] != ends[1]) & (np.minimum(*ends) >= 0)
    table = {"row": at, "split": training.split[at], "leak_of": leak_of[at], "conflict": differs}
    return Problem(
        "Leaks",
        len(at),
        f"{len(at):,} of the {np.sum(~training.learnable):,} rows outside the training split "
        + ("has" if len(at) == 1 else "have")
        + " an exact or near copy in it"
        + f", {differs.sum():,} under another label" * bool(differs.any()),
        "They flatter every model that is scored on them. Remove them, or their copies.",
        pd.DataFrame(table).sort_values("conflict", ascending=False, kind="stable"),
    )


def unlearned_classes(found: ClassFindings, training: Training) -> Problem:
    given = found.given[found.known]
    codes, sizes = np.unique_counts(given[~np.isin(given, found.given[training.rows])])
    return Problem(
        "Unseen classes",
        int(sizes.sum()),
        f"no training row has {quote(map(str, found.classes[codes]))}, "
        f"the label of {count(int(sizes.sum()), 'other row')}",
        "Those labels are not judged, and no model can learn them.",
        pd.DataFrame({"label": found.classes[codes], "rows": sizes}),
    )
