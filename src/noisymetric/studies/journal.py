"""Finished trials on disk, a line each, so that an interrupted study can go on."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import noisymetric

Outcome: TypeAlias = dict[str, Any]
"""The scores of a trial, or its ``error``."""


def fingerprint(*parts: Any) -> str:
    """A digest of arrays and plain settings, and of the version of this package."""
    digest = hashlib.sha256(_VERSION.encode())
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(json.dumps(part, sort_keys=True).encode() + b"\n")
    return digest.hexdigest()[:32]


_VERSION = str(noisymetric.__version__)


def read_journal(path: Path) -> dict[str, Outcome]:
    """The latest outcome under each key. A line that was cut off is passed over."""
    outcomes: dict[str, Outcome] = {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(line)
            outcomes[record["key"]] = dict(record["outcome"])
    return outcomes


def append_to_journal(path: Path, outcomes: dict[str, Outcome]) -> None:
    """Add outcomes in one write. It starts on a new line, in case the last one was cut off."""
    lines = (json.dumps({"key": key, "outcome": outcome}) for key, outcome in outcomes.items())
    with path.open("ab", buffering=0) as file:
        file.write("".join(f"\n{line}" for line in lines).encode())
