"""Flags that several commands have, besides those of `noisymetric.options`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
OptionalOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Json = Annotated[bool, Parameter(help="Print the summary as JSON.", show_default=False)]
Decisions = Annotated[
    list[Path] | None,
    Parameter(help="A file of decisions to learn from. Repeat it for several."),
]
