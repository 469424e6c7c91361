"""Vectors kept on disk by the hash of what they describe, so that none is computed twice."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pooch

from noisymetric.core.arrays import Floats


@dataclass(frozen=True)
class VectorCache:
    database: sqlite3.Connection

    def get(self, key: bytes) -> Floats | None:
        found = self.database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
        return None if found is None else np.frombuffer(found[0], "<f4")

    def put(self, vectors: Mapping[bytes, Floats]) -> None:
        """All or nothing, and at once, so that an interrupted run keeps what it has done."""
        rows = [(key, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
        with self.database:
            self.database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)


@contextmanager
def open_cache() -> Iterator[VectorCache]:
    folder = Path(os.environ.get("NOISYMETRIC_CACHE") or pooch.os_cache("noisymetric")).expanduser()
    path = folder / "vectors.sqlite"
    advice = "Delete it, or set NOISYMETRIC_CACHE to another folder."
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)  # vectors give away much of what they describe
    except OSError as error:
        raise OSError(f"The cache {path} cannot be made ({error.strerror}). {advice}") from error
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
            )
            yield VectorCache(database)
    except sqlite3.Error as error:
        raise OSError(f"The cache {path} cannot be used ({error}). {advice}") from error
