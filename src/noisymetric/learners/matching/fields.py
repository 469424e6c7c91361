"""How alike two records are in one field."""

import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from noisymetric.columns.cells import Cells, as_numbers, distinct_text, is_gap
from noisymetric.columns.dates import DateCoder
from noisymetric.columns.kinds import DATE
from noisymetric.columns.ngrams import ngram_keys, plain
from noisymetric.columns.numbers import truth_as_digits
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.blocks import map_jobs
from noisymetric.core.rows import spread_sample

BITS = 20
"""Pieces of text are counted by a hash of this length."""
CHARACTERS = 500
"""How much of each field is compared."""
REMEMBERED_ROWS = 20_000
_PUNCTUATION, _DIGIT = re.compile(r"[^\w\s]|_"), re.compile(r"\d")
_BLOCK_TEXTS, _BLOCK_PAIRS = 4000, 20_000

Pieces = tuple[Ints, NDArray[np.uint64]]


def _words(texts: list[str]) -> Pieces:
    words = [text.split() for text in texts]
    keys = [zlib.crc32(word.encode(errors="replace")) for some in words for word in some]
    return np.repeat(np.arange(len(texts)), [*map(len, words)]), np.array(keys, np.uint64)


def _codes(texts: list[str]) -> Pieces:
    """Of the words that have a digit, such as a model number."""
    return ngram_keys([" ".join(filter(_DIGIT.search, text.split())) for text in texts], 4, 5)


VIEWS: dict[str, Callable[[list[str]], Pieces]] = {
    "short": partial(ngram_keys, shortest=3, longest=3),
    "long": partial(ngram_keys, shortest=5, longest=6),
    "words": _words,
    "codes": _codes,
}
"""The ways to cut a text into pieces. Saved weights go by these names."""


@dataclass(frozen=True)
class Texts:
    """A column as its different texts, without case, accents or punctuation. A gap is empty."""

    distinct: list[str]
    codes: Ints

    @classmethod
    def of(cls, cells: Cells) -> Self:
        texts, codes = distinct_text(cells)
        cleaned = ["" if is_gap(text) else plain(text[:CHARACTERS]) for text in texts]
        cleaned = [_PUNCTUATION.sub("", text) for text in cleaned]
        merged, distinct = pd.factorize(np.array([" ".join(t.split()) for t in cleaned], object))
        return cls(distinct.tolist(), merged[codes])

    @classmethod
    def joined(cls, columns: list["Texts"]) -> Self:
        rows = zip(*(np.array(c.distinct, object)[c.codes] for c in columns), strict=True)
        codes, distinct = pd.factorize(np.array([" ".join(filter(None, r)) for r in rows], object))
        return cls(distinct.tolist(), codes)

    def both_filled(self, pairs: Ints) -> Any:
        return np.array([*map(bool, self.distinct)])[self.codes[pairs]].all(axis=1)

    def counts(self, cut: Callable[[list[str]], Pieces]) -> scipy.sparse.csr_array:
        """How often each distinct text has each piece."""

        def of_block(start: int) -> scipy.sparse.csr_array:
            rows, keys = cut(texts := self.distinct[start : start + _BLOCK_TEXTS])
            columns = (keys * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - BITS)
            cells = np.ones(len(rows), np.float32), (rows.astype("i4"), columns.astype("i4"))
            return scipy.sparse.csr_array(cells, (len(texts), 1 << BITS))

        starts = range(0, len(self.distinct), _BLOCK_TEXTS)
        return scipy.sparse.vstack(list(map_jobs(of_block, starts)), "csr")

    def spread(self, counts: scipy.sparse.csr_array, rows: Ints | slice = slice(None)) -> Floats:
        """How many of the ``rows`` have each piece."""
        uses = np.bincount(self.codes[rows], minlength=len(self.distinct)).astype(np.float32)
        present = scipy.sparse.csr_array(
            (np.ones_like(counts.data), counts.indices, counts.indptr), counts.shape
        )
        return np.asarray(uses @ present)


def weighted(counts: scipy.sparse.csr_array, spread: Floats, n_rows: int) -> scipy.sparse.csr_array:
    """TF-IDF vectors of length one, in the memory of ``counts``."""
    rarity = np.log((n_rows + 1) / np.maximum(spread, 1)).astype(np.float32)
    np.log(counts.data, out=counts.data)
    counts.data += 1
    counts.data *= rarity[counts.indices]
    return normalize(counts, copy=False)


def _cosines(vectors: scipy.sparse.csr_array, ends: Ints) -> Floats:
    keys, inverse = np.unique(ends @ [vectors.shape[0], 1], return_inverse=True)

    def of_block(start: int) -> Floats:
        first, second = np.divmod(keys[start : start + _BLOCK_PAIRS], vectors.shape[0])
        return np.asarray(vectors[first].multiply(vectors[second]).sum(axis=1))

    starts = range(0, max(len(keys), 1), _BLOCK_PAIRS)
    return np.concatenate(list(map_jobs(of_block, starts)))[inverse]


def values_of(cells: Cells, kind: str) -> Floats:
    """Numbers, dates or truth values, however they are spelled; NaN for a gap."""
    if kind.startswith(DATE):
        return DateCoder(0.0, 1.0, np.empty(0), day_first=kind != "date-mdy")(cells)[:, 0]
    return as_numbers(truth_as_digits(cells)).read("point")


def equal_values(cells: Cells, kind: str, pairs: Ints) -> Floats:
    """Whether each pair has one value; NaN if either field is empty."""
    first, second = values_of(cells, kind)[pairs.T]
    return np.where(np.isnan(first + second), np.float32(np.nan), first == second)


@dataclass(frozen=True)
class TextField:
    """It remembers how common each piece was in ``rows`` training rows, so that a handful of later
    records are still compared by what is rare."""

    rows: int
    common: Mapping[str, scipy.sparse.csr_array]
    """For each view: one row, with the number of training rows that have each repeated piece."""

    @classmethod
    def of(cls, texts: Texts) -> Self:
        used, codes = np.unique(
            texts.codes[spread_sample(len(texts.codes), REMEMBERED_ROWS)], return_inverse=True
        )
        sample = Texts([texts.distinct[at] for at in used], codes)
        spreads = {view: sample.spread(sample.counts(cut)) for view, cut in VIEWS.items()}
        kept = {view: spread * (spread > 1) for view, spread in spreads.items() if spread.any()}
        return cls(len(codes), {view: scipy.sparse.csr_array(s[None]) for view, s in kept.items()})

    def similarities(self, texts: Texts, pairs: Ints) -> Iterator[tuple[str, Floats]]:
        """A cosine for each pair in each view, and NaN where either field is empty."""
        filled = texts.both_filled(pairs)
        for view, common in self.common.items():
            counts = texts.counts(VIEWS[view])
            spread = texts.spread(counts) + common.toarray()[0]
            vectors = weighted(counts, spread, self.rows + len(texts.codes))
            yield view, np.where(filled, _cosines(vectors, texts.codes[pairs]), np.nan)
