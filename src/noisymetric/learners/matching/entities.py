"""From matching pairs to groups of records."""

from collections import defaultdict

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Floats, Ints
from noisymetric.learners.matching.candidates import NEIGHBOURS


def group_records(pairs: Ints, proba: Floats, sources: Ints | None, n: int) -> Ints:
    """An entity number for each record, in order of appearance.

    The surest links come first. One joins two groups only if their records match on average, so a
    single bad link cannot chain them. A pair that was not scored counts as no match, as far as the
    search could have found it. No group has two records of one source.
    """
    entity, links = np.arange(n), np.flatnonzero(proba > 0.5)
    linked = np.isin(pairs, pairs[links]).all(axis=1)
    between: dict[int, dict[int, float]] = defaultdict(dict)
    for (a, b), p in zip(pairs[linked].tolist(), proba[linked].tolist(), strict=True):
        between[a][b] = between[b][a] = p
    members = {row: [row] for row in between}
    for link in links[np.argsort(-proba[links], kind="stable")].tolist():
        a, b = sorted(entity[pairs[link]].tolist(), key=lambda group: len(members[group]))
        small, large = members[a], members[b]
        if a == b or between[a][b] <= len(small) * min(len(large), NEIGHBOURS) / 2:
            continue
        if sources is not None and not set(sources[small]).isdisjoint(sources[large]):
            continue
        entity[small] = b
        large += members.pop(a)
        for other, total in between.pop(a).items():
            del between[other][a]
            if other != b:
                between[b][other] = between[other][b] = between[b].get(other, 0) + total
    return np.asarray(pd.factorize(entity)[0])
