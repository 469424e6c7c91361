"""Which case each open tab has, in a file beside the decisions that every process reads."""

import hashlib
import json
import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from noisymetric.core.files import restrict
from noisymetric.decisions.cases import Cases

LIFE = 90.0
"""Seconds. A browser lets a tab in the background speak only once a minute."""


class Claim(NamedTuple):
    reviewer: str
    case: str
    """Empty for a tab that has none."""
    time: float


def claim_name(cases: Cases, at: int) -> str:
    """The same in a process that has the rows in another order."""
    parts = [*(names[at] for names in cases.names), cases.given[at], cases.content(at) or at]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Claims:
    """Use it only under the ledger's lock. A claim that is not renewed lapses."""

    def __init__(self, decisions: Path) -> None:
        whole = decisions.resolve()
        self._path = whole.with_name(f".{whole.name}.claims")

    def read(self) -> dict[str, Claim]:
        """By tab."""
        try:
            found = json.loads(self._path.read_bytes())
        except (FileNotFoundError, json.JSONDecodeError):
            return {}  # a process was killed as it wrote; each tab claims its case again
        claims = {tab: Claim(*one) for tab, one in found.items()}
        return {tab: one for tab, one in claims.items() if abs(time.time() - one.time) < LIFE}

    def _write(self, claims: dict[str, Claim]) -> None:
        # A new file, since the old one may belong to another user.
        self._path.unlink(missing_ok=True)
        if claims:
            self._path.touch()
            restrict(self._path)
            self._path.write_text(json.dumps(claims), encoding="utf-8")

    def hold(self, tab: str, reviewer: str, case: str) -> None:
        self._write(self.read() | {tab: Claim(reviewer, case, time.time())})

    def release(self, tabs: Collection[str]) -> None:
        self._write({tab: one for tab, one in self.read().items() if tab not in tabs})
