"""Flags that several commands have, besides those of `noisymetric.options`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from noisymetric.options import RecordOptions

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
OptionalOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Json = Annotated[bool, Parameter(help="Print the summary as JSON.", show_default=False)]
Decisions = Annotated[
    list[Path] | None,
    Parameter(help="A file of decisions to learn from. Repeat it for several."),
]


def with_second(options: RecordOptions, second: Path | None) -> dict[str, Any]:
    """As keywords, with a second file of records that came as an argument."""
    if second and options.other:
        raise ValueError("Name the second file once: as an argument, or with --other.")
    return vars(options) | {"other": second or options.other}
