"""Texts and pictures as the vectors of a pretrained model, in batches and through the cache."""

import hashlib
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from noisymetric.columns import networks
from noisymetric.columns.cache import open_cache
from noisymetric.columns.cells import Cells
from noisymetric.columns.ngrams import checked_text
from noisymetric.columns.numbers import CellError
from noisymetric.columns.pictures import (
    TooLargeError,
    as_picture,
    deepest,
    open_picture,
    picture_bytes,
)
from noisymetric.core.arrays import Floats
from noisymetric.core.warn import warn

_log = logging.getLogger(__name__)

PICTURE_MODEL = "facebook/dinov2-small"
BATCH = 32
_LEAST_SIDE = 512
_NAMED_PICTURES = 10


def time_left(done: int, total: int, start: float) -> str:
    if not done:
        return ""
    seconds = (time.monotonic() - start) * (total - done) / done
    return (
        f", about {seconds / 60:.0f} min left" if seconds > 90 else f", about {seconds:.0f} s left"
    )


def _warn_of_unreadable(problems: list[str]) -> None:
    if problems:
        more = len(problems) - _NAMED_PICTURES
        listed = "; ".join(problems[:_NAMED_PICTURES]) + f"; and {more:,} more" * (more > 0)
        warn(f"Skipped pictures that cannot be read: {listed}.")


@dataclass(frozen=True)
class PretrainedCoder:
    """Names a model and its revision, and holds no weights."""

    kind: Literal["text", "picture"]
    model: str
    revision: str
    whole: bool = False
    """Whether all of a text is read, by the model's own modules. Older files took the mean over
    its first tokens."""
    bits: int | None = None
    """Of deep grey pictures. Older files scaled each by itself, and laid every picture on white."""

    @classmethod
    def of(cls, kind: Literal["text", "picture"], model: str, cells: Cells) -> Self:
        name = str(Path(model).resolve()) if Path(model).is_dir() else str(model)
        revision = networks.find_revision(name)
        if kind == "text":
            return cls(kind, name, revision, whole=True)
        return cls(kind, name, revision, bits=deepest(filter(None, map(as_picture, cells))))

    def _key(self, content: bytes) -> bytes:
        way = "whole " * self.whole + f"{self.bits} bits " * bool(self.bits) + self.kind
        return hashlib.sha256(f"{way} {self.revision} ".encode() + content).digest()

    def _network(self, device: str | None) -> networks.Network:
        if self.kind == "text":
            return networks.text_network(self.model, self.revision, device, self.whole)
        return networks.picture_network(self.model, self.revision, device)

    def _vectors(
        self, items: Mapping[bytes, Any], prepare: Callable[[Any], Any], device: str | None
    ) -> dict[bytes, Floats]:
        """A vector for each of ``items``, by key, unless ``prepare`` gives None for it."""
        with open_cache() as cache:
            found = {key: vector for key in items if (vector := cache.get(key)) is not None}
            if not (wanted := [key for key in items if key not in found]):
                return found
            _log.info("Loading %s", self.model)
            network, start = self._network(device), time.monotonic()
            for done in range(0, len(wanted), BATCH):
                left = time_left(done, len(wanted), start)
                _log.info("Embedding %ss: %s of %s%s", self.kind, done, len(wanted), left)
                ready = {key: prepare(items[key]) for key in wanted[done : done + BATCH]}
                if ready := {key: item for key, item in ready.items() if item is not None}:
                    batch = dict(zip(ready, network(list(ready.values())), strict=True))
                    cache.put(batch)
                    found |= batch
        return found

    def _of_texts(self, cells: Cells, device: str | None) -> list[Floats | None]:
        texts, codes = checked_text(cells)
        texts = [text.strip() if self.whole else " ".join(text.split()) for text in texts]
        texts = [text.encode(errors="replace").decode() for text in texts]
        keys = [self._key(text.encode()) for text in texts]
        # A batch of texts that are alike in length needs little padding.
        order = sorted(range(len(texts)), key=lambda at: -len(texts[at]))
        found = self._vectors({keys[at]: texts[at] for at in order if texts[at]}, str, device)
        return [found.get(keys[code]) for code in codes]

    def _of_pictures(self, cells: Cells, device: str | None) -> list[Floats | None]:
        problems: list[str] = []

        def attempt(read: Callable[[Any], Any], picture: Any) -> Any:
            try:
                return read(picture)
            except (TooLargeError, MemoryError):
                raise
            except Exception as error:  # each decoder and archive format fails in its own way
                problems.append(f"{picture} ({error})")
                return None

        keys, pictures = {}, {}
        for row, picture in enumerate(map(as_picture, cells)):
            try:
                if picture and (content := attempt(picture_bytes, picture)):
                    keys[row] = self._key(content)
                    pictures[keys[row]] = picture
            except TooLargeError as error:
                raise CellError(row, str(error)) from error
        opened = partial(open_picture, least=_LEAST_SIDE, bits=self.bits, on_white=not self.bits)
        found = self._vectors(pictures, partial(attempt, opened), device)
        _warn_of_unreadable(problems)
        return [found.get(keys.get(row, b"")) for row in range(len(cells))]

    def __call__(self, cells: Cells, device: str | None = None) -> Floats:
        """One column of NaN if no cell has a vector."""
        vectors = (self._of_texts if self.kind == "text" else self._of_pictures)(cells, device)
        gap = np.full(max((len(v) for v in vectors if v is not None), default=1), np.nan, "f4")
        return np.array([gap if vector is None else vector for vector in vectors])
