"""Checksums of the rows, by which the report's script finds the row of a stored decision."""

import base64
import zlib
from collections.abc import Collection, Iterable

import numpy as np

from noisymetric.decisions.cases import Cases

MAX_CHECKED = 500_000


def _packed(numbers: Iterable[int]) -> str:
    return base64.b64encode(np.fromiter(numbers, "<u4").tobytes()).decode()


def _sums(texts: Iterable[str]) -> str:
    return _packed(zlib.crc32(text.encode(errors="replace")) for text in texts)


def checks(cases: Cases, needed: Collection[int]) -> dict[str, str]:
    """Of each case's names and label, with and without its content. Of very many cases, only those
    in the ``needed`` rows of the file are known. ``rows`` is empty if none is left out."""
    if len(cases.rows) > MAX_CHECKED:
        cases = cases[np.flatnonzero(np.isin(cases.rows, list(needed)))]
    named = list(map("\n".join, zip(*cases.names, cases.given, strict=True)))
    return {
        "rows": "" if np.array_equal(cases.rows, range(len(named))) else _packed(cases.rows),
        "names": _sums(named) if cases.names else "",
        "contents": _sums(f"{name}\n{cases.content(at)}" for at, name in enumerate(named)),
    }
