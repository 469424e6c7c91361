"""How much of a learned geometry to mix into the raw one, as held-out queries say."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from noisymetric.core.arrays import Floats, squared_norms
from noisymetric.core.rows import spread_sample
from noisymetric.predict.search.queries import MAX_GALLERY, Queries, gain_and_error

BLENDS = (0.0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
"""The shares of the raw geometry. Even the last is centred, unlike the raw vectors themselves."""

Fold = tuple[Queries, Callable[[], list[Floats]]]
"""Held-out queries, and the maps that are learned without them."""


def at_unit_length(U: Floats, L: Floats) -> Floats:
    """``L``, scaled so that the mapped rows have a mean squared length of one."""
    sample = U[spread_sample(len(U), MAX_GALLERY)]
    return np.asarray(L / max(float(squared_norms(sample @ L).mean()), 1e-30) ** 0.5)


def _try_blends(
    U: Floats, centring: Floats, queries: Queries, maps: list[Floats]
) -> tuple[Floats, Floats]:
    """Inner products mix as the geometries do, so no blended map need be formed."""
    Q, G = U[queries.rows], U[queries.gallery]

    def products(L: Floats) -> list[Floats]:
        A, B = (rows @ at_unit_length(U, L).astype(np.float32) for rows in (Q, G))
        return [A @ B.T, squared_norms(B)]

    def quality(own: list[Floats], blend: float) -> Floats:
        inner, norms = ((1 - blend) * a + blend * b for a, b in zip(own, plain, strict=True))
        return queries.quality(inner / np.sqrt(norms + 1e-20))

    plain, learned = products(centring), (products(centring @ L) for L in maps)
    blended = [[quality(own, blend) for blend in BLENDS] for own in learned]
    return queries.quality(Q @ G.T), np.array(blended)


@dataclass(frozen=True)
class BlendScores:
    """The search quality of each query."""

    raw: Floats
    blended: Floats
    """(maps, blends, queries)."""

    @classmethod
    def of(cls, U: Floats, centring: Floats, folds: Iterable[Fold]) -> "BlendScores | None":
        """None without any fold."""
        parts = [_try_blends(U, centring, queries, learn()) for queries, learn in folds]
        if not parts:
            return None
        return cls(*(np.concatenate(p, axis=-1) for p in zip(*parts, strict=True)))

    def sure_gains(self, errors: int) -> Floats:
        """(maps, blends): the gain over the raw vectors, less so many standard ``errors``."""
        found = np.array([[gain_and_error(s, self.raw) for s in own] for own in self.blended])
        return np.asarray(found[..., 0] - errors * found[..., 1])


def choose_blend(seen: BlendScores | None, new: BlendScores | None) -> tuple[int, float] | None:
    """The map and the blend that serve the ``seen`` classes best, among those that help the ``new``
    ones too. None if nothing beats the raw vectors."""
    if seen is None:
        return None
    # The best of several blends is often one standard error ahead by luck.
    gains = seen.sure_gains(2) * (new is None or new.sure_gains(1) >= 0)
    which, at = np.unravel_index(gains.argmax(), gains.shape)
    return (int(which), BLENDS[at]) if gains.max() > 0 else None


def blended_map(U: Floats, centring: Floats, L: Floats, blend: float) -> Floats:
    """One square map whose inner products are the mix. Its strongest columns come first."""
    learned, plain = (at_unit_length(U, part) for part in (centring @ L, centring))
    strengths, axes = np.linalg.eigh((1 - blend) * learned @ learned.T + blend * plain @ plain.T)
    return np.asarray((axes * np.sqrt(np.maximum(strengths, 0)))[:, ::-1])
