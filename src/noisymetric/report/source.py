"""Where the audited rows came from, and what to show of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from noisymetric.columns.excerpt import Excerpt
from noisymetric.core.arrays import Ints
from noisymetric.decisions.file import Decision
from noisymetric.decisions.matching import Cases


@dataclass(frozen=True)
class Source:
    title: str
    id_heading: str
    ids: Any
    """A name for each row of ``X``, like ``pictures``."""
    cases: Cases
    """Each label or mark of the audit, as a decision names it."""
    scope: str = ""
    """What is being audited, such as a path and a column. A browser keeps decisions under it."""
    lines: Ints | None = None
    """The number that a spreadsheet shows beside each of ``cases``."""
    pictures: Sequence[Any] | None = None
    full_list: str | None = None
    """The name of the file that lists every row."""
    notices: Sequence[str] = ()
    shown: Excerpt | None = None
    n_features: int = 0
    """The columns that were encoded as ``X``, if any were."""
    decided: Sequence[Decision] = ()
    """What the audit was told."""
    every_case: Cases | None = None
    """Also those that the audit left out, if ``cases`` lacks any."""
    commands: Sequence[tuple[str, str]] = ()
    """What to do next: a purpose and a command."""
    guessed: bool = False
    """The marks are the matcher's own guesses."""
