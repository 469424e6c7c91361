"""What is to differ in a copy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Change:
    label: str
    like: int | None
    """A row that has this label, whose cell is copied for its type and spelling. A new class has
    none."""


Edits: TypeAlias = Mapping[int, Change | None]
"""By position from 0. None removes the row."""
